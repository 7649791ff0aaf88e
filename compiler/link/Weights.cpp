#include "compiler/link/Weights.h"

#include "dialects/Error.h"

#include <llvm/Support/xxhash.h>

#include <fstream>

namespace eddy::link {
namespace {

namespace fs = std::filesystem;

template <typename T>
llvm::XXH128_hash_t hashOf(llvm::ArrayRef<T> items) {
  return llvm::xxh3_128bits(
      {reinterpret_cast<const uint8_t *>(items.data()), items.size() * sizeof(T)});
}

} // namespace

uint64_t totalBytes(llvm::ArrayRef<Weight> weights) {
  return weights.empty() ? 0 : weights.back().offset + weights.back().bytes.size();
}

void writeWeights(llvm::raw_ostream &out, llvm::ArrayRef<Weight> weights) {
  uint64_t start = out.tell();
  for (const Weight &weight : weights) {
    out.write_zeros(start + weight.offset - out.tell());
    out.write(weight.bytes.data(), weight.bytes.size());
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

runtime::WeightHeader writeWeightFile(llvm::raw_ostream &out, llvm::ArrayRef<Weight> weights) {
  llvm::SmallVector<uint64_t> parts;
  for (const Weight &weight : weights) {
    llvm::XXH128_hash_t hash = hashOf(weight.bytes);
    parts.append({static_cast<uint64_t>(weight.offset), hash.low64, hash.high64});
  }
  llvm::XXH128_hash_t whole = hashOf<uint64_t>(parts);
  runtime::WeightHeader header{.bytes = totalBytes(weights),
                               .identifier = {whole.low64, whole.high64}};
  out.write(reinterpret_cast<const char *>(&header), sizeof header);
  writeWeights(out, weights);
  return header;
}

} // namespace eddy::link
