#include "compiler/link/Weights.h"

#include "dialects/Error.h"
#include "dialects/MappedFiles.h"

#include <llvm/Support/xxhash.h>

#include <fstream>

namespace eddy::link {
namespace {

namespace fs = std::filesystem;

template <typename T>
Hash hashAtOnce(llvm::ArrayRef<T> items) {
  llvm::XXH128_hash_t hash = llvm::xxh3_128bits(
      {reinterpret_cast<const uint8_t *>(items.data()), items.size() * sizeof(T)});
  return {hash.low64, hash.high64};
}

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

Hash hashOf(llvm::ArrayRef<char> bytes) {
  std::vector<Hash> parts;
  forEachChunk(bytes, [&](llvm::ArrayRef<char> chunk) { parts.push_back(hashAtOnce(chunk)); });
  return hashAtOnce<Hash>(parts);
}

Hash hashOf(llvm::ArrayRef<Weight> weights) {
  std::vector<uint64_t> parts;
  for (const Weight &weight : weights)
    llvm::append_values(parts, static_cast<uint64_t>(weight.offset), weight.hash.first,
                        weight.hash.second);
  return hashAtOnce<uint64_t>(parts);
}

uint64_t totalBytes(llvm::ArrayRef<Weight> weights) {
  return weights.empty() ? 0 : weights.back().offset + weights.back().bytes.size();
}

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

} // namespace eddy::link
