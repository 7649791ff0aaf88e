// The constant tensors of a program, laid out as one run of bytes.
#pragma once

#include <llvm/ADT/ArrayRef.h>

#include <cstdint>

namespace eddy::codegen {

using Hash = std::pair<uint64_t, uint64_t>;

/// Constant bytes at an offset from the start of the weights, which is aligned to 64.
struct Weight {
  int64_t offset = 0;
  llvm::ArrayRef<char> bytes;
  /// Of the bytes.
  Hash hash;
};

Hash hashOf(llvm::ArrayRef<char> bytes);
/// Of their hashes and offsets.
Hash hashOf(llvm::ArrayRef<Weight> weights);

uint64_t totalBytes(llvm::ArrayRef<Weight> weights);

} // namespace eddy::codegen
