// One thread's code in a GPU kernel, and the hardware that it can use.
#pragma once

#include "compiler/codegen/gpu/kernels/Kernels.h"
#include "compiler/codegen/loops/LoopNest.h"

#include <mlir/Dialect/LLVMIR/LLVMDialect.h>
#include <mlir/IR/IRMapping.h>

namespace eddy::codegen::gpu {

using runtime::gpu::kBlockThreads;
using runtime::gpu::kWarpThreads;
inline constexpr int64_t kWarps = kBlockThreads / kWarpThreads;
/// What one thread can load with one instruction.
inline constexpr int64_t kChunkBytes = 16;
/// What a kernel may have without asking the driver.
inline constexpr int64_t kMostSharedBytes = 48 << 10;

/// Emits what one thread of a kernel does.
class Thread {
public:
  using Combine = llvm::function_ref<mlir::Value(mlir::Value, mlir::Value)>;

  Thread(const LoopNest &nest, Emitter &emitter, mlir::func::FuncOp kernel, const Options &options);

  llvm::ArrayRef<Index> parallelSizes() const {
    return llvm::ArrayRef(nest.sizes)
        .slice(nest.firstParallel, nest.firstReduced - nest.firstParallel);
  }

  // Elements.cpp: the nest's own computation.
  Pointer addressOf(const Access &access, llvm::ArrayRef<Index> point);
  /// Decodes it, if it is a packed weight's.
  mlir::Value elementAt(const Access &access, llvm::ArrayRef<Index> point);
  /// Adds the values of `body` at `point` to `values`, which may already have some of its inputs.
  void evaluate(const Body &body, llvm::ArrayRef<Index> point, mlir::IRMapping &values);
  /// What `body` yields there.
  Values yieldAt(const Body &body, llvm::ArrayRef<Index> point, mlir::ValueRange given = {});
  /// Runs the nest's body and stores its outputs. `results` are those of its reduction.
  void finish(llvm::ArrayRef<Index> point, mlir::ValueRange results = {});
  /// Four neighbouring elements, which start at a multiple of their joint size.
  Values loadWide(Pointer first);
  void storeWide(const Values &elements, Pointer first);
  mlir::Value toVector(const Values &elements);
  /// Visits the numbers below `count` that fall to this thread of the block.
  void forOwn(Index count, llvm::function_ref<void(Index)> body);

  // Hardware.cpp. Every thread of the block, or of the warp, must reach the same call.
  void barrier();
  /// The value of the thread whose number differs from this one's in the bit `distance`.
  mlir::Value exchange(mlir::Value value, int64_t distance);
  /// Combines the values of the warp's threads whose numbers differ by multiples of `distance`.
  mlir::Value acrossWarp(mlir::Value value, Combine combine, int64_t distance = 1);
  mlir::Value acrossBlock(mlir::Value value, Combine combine);
  /// Memory that the threads of a block share.
  Pointer share(mlir::Type element, int64_t count);
  /// What is shared from here on takes the place of all that was so far.
  void reuseShared() { sharedBytes = 0; }
  /// Device memory that lasts from one run of the kernel to the next, and starts as zeros.
  Pointer reserve(mlir::Type element, int64_t count);
  /// Counts this block in `counter`. Whether it is the last of `count`, which then sees what the
  /// others stored before, and sets the counter back to zero.
  mlir::Value arrivesLast(Pointer counter, Index count);
  /// Calls the intrinsic `llvm.nvvm.NAME`.
  Values call(llvm::StringRef name, mlir::TypeRange results, mlir::ValueRange arguments);
  mlir::Value inSpace(Pointer pointer, unsigned space);

  static constexpr int64_t kWideElements = 4;

  const LoopNest &nest;
  Emitter &emitter;
  const Options &options;
  Index inBlock, inWarp, warp, block, blocks;

private:
  mlir::LLVM::GlobalOp addVariable(int64_t bytes, unsigned space);
  mlir::Value addressOf(mlir::LLVM::GlobalOp variable);

  mlir::func::FuncOp kernel;
  /// A kernel has one array, so that the resident kernel can give all of them the same.
  mlir::LLVM::GlobalOp shared;
  int64_t sharedBytes = 0, mostSharedBytes = 0, variables = 0;
};

/// The grid in which each block takes `share` of `work` at a time.
inline Grid gridFor(Index work, Index share) {
  return {ceilDiv(work, share).constant().value_or(0)};
}

Grid emitMap(Thread &thread);
Grid emitOrdered(Thread &thread);
Grid emitReduction(Thread &thread);
Grid emitProduct(Thread &thread);
Grid emitAttention(Thread &thread);

void loadGpuDialects(mlir::MLIRContext &context);
void convertToNVVM(mlir::ModuleOp kernels);

} // namespace eddy::codegen::gpu
