#include "compiler/artifact/WeightFile.h"

#include "dialects/support/Error.h"
#include "dialects/support/MappedFiles.h"

#include <fstream>

namespace eddy::artifact {
namespace {

namespace fs = std::filesystem;

uint64_t checksumOf(llvm::ArrayRef<Weight> weights) {
  constexpr std::array<char, runtime::kChecksumUnitBytes> kZeros{};
  uint64_t sum = 0, end = 0;
  for (const Weight &weight : weights) {
    for (; std::cmp_less(end, weight.offset); end += kZeros.size())
      sum += runtime::checksumOf(kZeros.data(), kZeros.size(), end);
    forEachChunk(weight.bytes, [&](llvm::ArrayRef<char> chunk) {
      sum += runtime::checksumOf(chunk.data(), chunk.size(), end);
      end += llvm::alignTo(chunk.size(), kZeros.size());
    });
  }
  return sum;
}

} // namespace

void writeWeights(llvm::raw_ostream &out, llvm::ArrayRef<Weight> weights) {
  uint64_t start = out.tell();
  for (const Weight &weight : weights) {
    out.write_zeros(start + weight.offset - out.tell());
    forEachChunk(weight.bytes,
                 [&](llvm::ArrayRef<char> chunk) { out.write(chunk.data(), chunk.size()); });
  }
}

void checkWeightPath(const fs::path &path) {
  if (!fs::is_regular_file(path))
    return;
  // A model's external data is an easy thing to name by mistake.
  runtime::WeightHeader header;
  std::string start(std::min<size_t>(sizeof header.magic, fs::file_size(path)), '\0');
  std::ifstream(path).read(start.data(), std::ssize(start));
  if (!llvm::StringRef(header.magic, sizeof header.magic).starts_with(start))
    throw Error("will not overwrite '{}', which is not a weight file", path.string());
}

runtime::ExpectedWeights writeWeightFile(llvm::raw_ostream &out, llvm::ArrayRef<Weight> weights) {
  auto [low, high] = hashOf(weights);
  runtime::WeightHeader header{.bytes = totalBytes(weights), .identifier = {low, high}};
  out.write(reinterpret_cast<const char *>(&header), sizeof header);
  writeWeights(out, weights);
  return {header, checksumOf(weights)};
}

} // namespace eddy::artifact
