#include "passes/kernels/KernelVariants.h"

using namespace mlir;

namespace eddy {

void KernelVariants::change(plan::LaunchOp launch, function_ref<void(func::FuncOp)> edit) {
  OwningOpRef<func::FuncOp> copy = kernelOf(launch).clone();
  edit(*copy);
  std::string text;
  llvm::raw_string_ostream stream(text);
  copy->print(stream, OpPrintingFlags().printGenericOpForm().useLocalScope());
  StringAttr &name = byText[text];
  if (!name)
    name = kernels.insert(copy.release());
  launch.setKernelAttr(
      SymbolRefAttr::get(launch.getKernel().getRootReference(), FlatSymbolRefAttr::get(name)));
}

void KernelVariants::eraseUnused() {
  DenseSet<Operation *> used;
  program.walk([&](plan::LaunchOp launch) { used.insert(kernelOf(launch)); });
  for (Operation &kernel : llvm::make_early_inc_range(kernels.getOp()->getRegion(0).front()))
    if (!used.contains(&kernel))
      kernels.erase(&kernel);
}

} // namespace eddy
