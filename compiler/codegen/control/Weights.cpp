#include "compiler/codegen/control/Weights.h"

#include "dialects/support/MappedFiles.h"

#include <llvm/Support/xxhash.h>

namespace eddy::codegen {
namespace {

template <typename T>
Hash hashAtOnce(llvm::ArrayRef<T> items) {
  llvm::XXH128_hash_t hash = llvm::xxh3_128bits(
      {reinterpret_cast<const uint8_t *>(items.data()), items.size() * sizeof(T)});
  return {hash.low64, hash.high64};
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

} // namespace eddy::codegen
