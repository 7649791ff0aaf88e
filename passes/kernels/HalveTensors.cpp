#include "passes/kernels/KernelVariants.h"
#include "passes/support/Passes.h"
#include "passes/support/Rewriting.h"

using namespace mlir;

namespace eddy {

#define GEN_PASS_DEF_HALVETENSORSPASS
#include "passes/support/Passes.h.inc"

namespace {

enum class Form : uint8_t { Map, Product, Reduction };

Form formOf(func::FuncOp kernel) {
  if (kernel.getOps<linalg::FillOp>().empty())
    return Form::Map;
  linalg::GenericOp loops = *kernel.getOps<linalg::GenericOp>().begin();
  // A weight that has been halved is what tells a layer from a variance or a dot product.
  bool hasHalfFactor = llvm::any_of(loops.getRegionInputArgs(),
                                    [](Value element) { return element.getType().isF16(); });
  return hasHalfFactor && loops.getNumDpsInputs() == 2 ? Form::Product : Form::Reduction;
}

/// A tensor's aliases, and the arguments through which launches read them.
struct Readers {
  SmallVector<Value> names;
  SmallVector<OpOperand *> arguments;

  /// Fails if anything else uses the tensor.
  bool collect(Value tensor) {
    names.push_back(tensor);
    return llvm::all_of(tensor.getUses(), [&](OpOperand &use) {
      if (auto alias = dyn_cast<plan::AliasOp>(use.getOwner()))
        return collect(alias);
      if (isa<nn::DimOp>(use.getOwner()))
        return true;
      arguments.push_back(&use);
      return isa<plan::LaunchOp>(use.getOwner()) && use.getOperandNumber() > 0;
    });
  }
};

bool isHalved(Value value) { return getElementTypeOrSelf(value).isF16(); }

struct HalveTensors : impl::HalveTensorsPassBase<HalveTensors> {
  void runOnOperation() override {
    KernelVariants kernels(getOperation());
    SmallVector<Operation *> launches = collectOps<plan::LaunchOp>(getOperation());
    DenseMap<Operation *, Form> forms;
    for (Operation *launch : launches)
      forms[launch] = formOf(kernels.kernelOf(cast<plan::LaunchOp>(launch)));
    for (Operation *op : launches) {
      auto launch = cast<plan::LaunchOp>(op);
      if (std::optional<Readers> readers = readersIfHalvable(launch, forms))
        halve(launch, *readers);
      markHalvedBuffers(launch, kernels);
    }
    kernels.eraseUnused();
  }

  static std::optional<Readers> readersIfHalvable(plan::LaunchOp launch,
                                                  const DenseMap<Operation *, Form> &forms) {
    Readers readers;
    if (!launch.getType().getElementType().isF32() || forms.at(launch) == Form::Reduction ||
        !launch.getDestination().getDefiningOp<nn::EmptyOp>() || !readers.collect(launch))
      return std::nullopt;
    auto readBy = [&](Form form) {
      return [&forms, form](OpOperand *use) { return forms.at(use->getOwner()) == form; };
    };
    bool isInGroup = forms.at(launch) == Form::Product ||
                     llvm::any_of(launch.getArguments(), isHalved) ||
                     llvm::all_of(readers.arguments, readBy(Form::Product));
    if (!isInGroup || llvm::any_of(readers.arguments, readBy(Form::Reduction)))
      return std::nullopt;
    return readers;
  }

  void halve(plan::LaunchOp launch, Readers &readers) {
    readers.names.push_back(launch.getDestination());
    for (Value name : readers.names)
      name.setType(cast<RankedTensorType>(name.getType()).clone(Float16Type::get(&getContext())));
  }

  void markHalvedBuffers(plan::LaunchOp launch, KernelVariants &kernels) {
    SmallVector<unsigned> positions;
    for (auto [given, taken] :
         llvm::zip(launch->getOperands(), kernels.kernelOf(launch).getArguments()))
      if (isHalved(given) && !isHalved(taken))
        positions.push_back(taken.getArgNumber());
    if (!positions.empty())
      kernels.change(launch, [&](func::FuncOp kernel) {
        for (unsigned position : positions)
          kernel.setArgAttr(position, plan::kHalved, UnitAttr::get(&getContext()));
      });
  }
};

} // namespace
} // namespace eddy
