#include "compiler/codegen/gpu/kernels/Kernels.h"

#include "compiler/codegen/gpu/kernels/Thread.h"

using namespace mlir;

namespace eddy::codegen::gpu {
namespace {

Grid emitNest(Thread &thread, bool mayRound) {
  const LoopNest &nest = thread.nest;
  if (nest.hasNoResults())
    return {1, 1};
  if (nest.firstParallel > 0)
    return emitOrdered(thread);
  if (!nest.reduction)
    return emitMap(thread);
  return nest.contraction ? emitProduct(thread, mayRound) : emitReduction(thread);
}

Grid mapKernel(func::FuncOp kernel, bool mayRound) {
  Emitter emitter(kernel.getLoc(), kernel.front().getTerminator());
  kernel->removeAttr(kernel::kParallel);
  for (BlockArgument buffer : kernel.getArguments())
    if (kernel.removeArgAttr(buffer.getArgNumber(), kernel::kHalved))
      buffer.setType(emitter.getType<kernel::BufferType>(emitter.getF16Type()));
  LoopNest nest(kernel::formOf(kernel), emitter);
  for (Index &size : nest.sizes)
    size = max(size, 0);
  Thread thread(nest, emitter, kernel);
  Grid grid = emitNest(thread, mayRound);
  usePointers(kernel, emitter);
  return grid;
}

} // namespace

llvm::StringMap<Grid> mapToThreads(ModuleOp kernels, bool mayRound) {
  loadGpuDialects(*kernels.getContext());
  llvm::StringMap<Grid> grids;
  for (func::FuncOp kernel : llvm::to_vector(kernels.getOps<func::FuncOp>()))
    grids[kernel.getName()] = mapKernel(kernel, mayRound);
  convertToNVVM(kernels);
  return grids;
}

} // namespace eddy::codegen::gpu
