// The two ways in which a block multiplies slices of the factors that lie in shared memory.
#pragma once

#include "compiler/codegen/gpu/kernels/Thread.h"

namespace eddy::codegen::gpu {

/// The rows and the columns of the result that a block computes at a time.
inline constexpr int64_t kTile = 64;
inline constexpr int64_t kSumsPerThread = kTile * kTile / kBlockThreads;

/// A slice holds `depth` terms for each of a tile's rows, or of its columns.
class Multiplier {
public:
  Multiplier(Thread &thread, mlir::Type element, int64_t depth, int64_t sliceElements)
      : element(element), depth(depth), sliceElements(sliceElements), thread(thread) {}
  virtual ~Multiplier() = default;

  virtual Index placeInSlice(Index line, Index term) const = 0;
  virtual Values addProducts(Pointer left, Pointer right, Values sums) const = 0;
  /// The row and the column of one of this thread's sums.
  virtual std::pair<Index, Index> placeInTile(int64_t sum) const = 0;

  const mlir::Type element;
  const int64_t depth;
  const int64_t sliceElements;

protected:
  Thread &thread;
};

/// Each thread keeps 4x4 sums of this type in registers.
std::unique_ptr<Multiplier> plainMultiplier(Thread &thread, mlir::Type sumType);
/// Each warp has 16x32 sums in f32, of factors in f16.
std::unique_ptr<Multiplier> tensorCoreMultiplier(Thread &thread);

} // namespace eddy::codegen::gpu
