#include "compiler/codegen/gpu/kernels/Kernels.h"

#include "compiler/codegen/gpu/kernels/Thread.h"

using namespace mlir;

namespace eddy::codegen::gpu {
namespace {

Grid emitNest(Thread &thread) {
  const LoopNest &nest = thread.nest;
  if (nest.hasNoResults())
    return {1};
  if (nest.attention)
    return emitAttention(thread);
  if (nest.firstParallel > 0)
    return emitOrdered(thread);
  if (!nest.reduction)
    return emitMap(thread);
  return nest.contraction ? emitProduct(thread) : emitReduction(thread);
}

Grid mapKernel(func::FuncOp kernel, const Options &options) {
  Emitter emitter(kernel.getLoc(), kernel.front().getTerminator());
  kernel->removeAttr(kernel::kParallel);
  for (BlockArgument buffer : kernel.getArguments())
    if (kernel.removeArgAttr(buffer.getArgNumber(), kernel::kHalved))
      buffer.setType(emitter.getType<kernel::BufferType>(emitter.getF16Type()));
  LoopNest nest(kernel::formOf(kernel), emitter);
  for (Index &size : nest.sizes)
    size = max(size, 0);
  Thread thread(nest, emitter, kernel, options);
  Grid grid = emitNest(thread);
  usePointers(kernel, emitter);
  // Otherwise LLVM would move accesses to the destination across barriers.
  if (nest.firstParallel > 0)
    kernel.removeArgAttr(0, LLVM::LLVMDialect::getNoAliasAttrName());
  return grid;
}

} // namespace

llvm::StringMap<Grid> mapToThreads(ModuleOp kernels, const Options &options) {
  loadGpuDialects(*kernels.getContext());
  llvm::StringMap<Grid> grids;
  for (func::FuncOp kernel : llvm::to_vector(kernels.getOps<func::FuncOp>()))
    grids[kernel.getName()] = mapKernel(kernel, options);
  convertToNVVM(kernels);
  return grids;
}

} // namespace eddy::codegen::gpu
