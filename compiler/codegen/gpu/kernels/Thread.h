// One thread's code in a GPU kernel, and the hardware that it can use.
#pragma once

#include "compiler/codegen/gpu/kernels/Kernels.h"
#include "compiler/codegen/loops/LoopNest.h"

#include <mlir/IR/IRMapping.h>

namespace eddy::codegen::gpu {

using runtime::gpu::kBlockThreads;
using runtime::gpu::kWarpThreads;

/// Emits what one thread of a kernel does.
class Thread {
public:
  Thread(const LoopNest &nest, Emitter &emitter, mlir::func::FuncOp kernel);

  llvm::ArrayRef<Index> parallelSizes() const {
    return llvm::ArrayRef(nest.sizes)
        .slice(nest.firstParallel, nest.firstReduced - nest.firstParallel);
  }

  // Elements.cpp: the nest's own computation.
  Pointer addressOf(const Access &access, llvm::ArrayRef<Index> point);
  /// Adds the values of `body` at `point` to `values`, which may already have some of its inputs.
  void evaluate(const Body &body, llvm::ArrayRef<Index> point, mlir::IRMapping &values);
  /// Runs the nest's body and stores its outputs. `results` are those of its reduction.
  void finish(llvm::ArrayRef<Index> point, mlir::ValueRange results = {});
  Values termsAt(llvm::ArrayRef<Index> point);
  /// Four neighbouring elements, which start at a multiple of their joint size.
  Values loadWide(Pointer first);
  void storeWide(const Values &elements, Pointer first);

  // Hardware.cpp. Every thread of the block, or of the warp, must reach the same call.
  void barrier();
  /// The value of the thread whose number differs from this one's in the bit `distance`.
  mlir::Value exchange(mlir::Value value, int64_t distance);
  /// Memory that the threads of a block share.
  Pointer share(mlir::Type element, int64_t count);
  /// The warp's tensor cores add a 16x16 by 16x8 product of f16 to the four f32 `sums`.
  Values multiplyFragments(const Values &left, const Values &right, const Values &sums);

  static constexpr int64_t kWideElements = 4;

  const LoopNest &nest;
  Emitter &emitter;
  Index inBlock, block, blocks;

private:
  mlir::func::FuncOp kernel;
  int sharedArrays = 0;
};

/// The grid in which each block takes `share` of `work` at a time.
inline Grid gridFor(Index work, Index share) {
  return {ceilDiv(work, share).constant().value_or(0)};
}

Grid emitMap(Thread &thread);
Grid emitOrdered(Thread &thread);
Grid emitReduction(Thread &thread);
Grid emitProduct(Thread &thread, bool mayRound);

void loadGpuDialects(mlir::MLIRContext &context);
void convertToNVVM(mlir::ModuleOp kernels);

} // namespace eddy::codegen::gpu
