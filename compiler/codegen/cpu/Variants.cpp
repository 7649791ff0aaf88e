// One copy of the code for each processor. All read the same weights.

#include "compiler/codegen/control/ControlCode.h"
#include "compiler/codegen/cpu/Codegen.h"
#include "dialects/kernel/Ops.h"

#include <llvm/Transforms/Utils/Cloning.h>

using namespace mlir;

namespace eddy::codegen::cpu {
namespace {

bool multipliesBytes(func::FuncOp kernel) {
  auto product = dyn_cast_if_present<kernel::ContractionOp>(*kernel::formOf(kernel));
  kernel::EncodingAttr encoding = product ? product.getEncodingAttr() : nullptr;
  return encoding && (encoding.hasByteGroups() || encoding.getRounds());
}

/// The number of the plainest one whose other kernels serve `target` too, which may be its own.
size_t plainestLike(const Target &target, ArrayRef<Target> all) {
  auto last =
      llvm::find_if(llvm::reverse(all), std::bind_front(&Target::addsOnlyByteProductsTo, &target));
  return &*last - all.data();
}

} // namespace

Variants compileVariants(ModuleOp kernels, const llvm::Module &control, const Processors &all) {
  Variants code;
  bool hasBytes = llvm::any_of(kernels.getOps<func::FuncOp>(), multipliesBytes);
  for (auto [number, target] : llvm::enumerate(all))
    if (hasBytes || plainestLike(target, all) == number)
      code.targets.push_back(target);

  ObjectQueue queue;
  for (auto [number, target] : llvm::enumerate(code.targets)) {
    std::unique_ptr<llvm::Module> ownControl = llvm::CloneModule(control);
    auto rename = [&](StringRef name, size_t variant) {
      if (llvm::Function *function = ownControl->getFunction(name))
        function->setName(name + control::variantSuffix(variant));
    };
    rename(control::kEntry, number);
    OwningOpRef<ModuleOp> ownKernels = kernels.clone();
    size_t plainest = plainestLike(target, code.targets);
    for (func::FuncOp kernel : llvm::make_early_inc_range(ownKernels->getOps<func::FuncOp>())) {
      size_t owner = multipliesBytes(kernel) ? number : plainest;
      rename(kernel.getName(), owner);
      if (owner != number)
        kernel.erase();
    }
    queue.addScalarCode(*ownControl, target);
    queueKernels(*ownKernels, target, control::variantSuffix(number), queue);
  }
  code.objects = queue.compile();
  return code;
}

} // namespace eddy::codegen::cpu
