#include "passes/kernels/KernelVariants.h"
#include "passes/support/Passes.h"
#include "passes/support/Rewriting.h"

using namespace mlir;

namespace eddy {

#define GEN_PASS_DEF_HALVETENSORSPASS
#include "passes/support/Passes.h.inc"

namespace {

enum class Form : uint8_t { Map, Product, Reduction };

Form formOf(func::FuncOp function) {
  Operation *form = kernel::formOf(function);
  if (isa<kernel::MapOp, kernel::OrderedOp>(form))
    return Form::Map;
  // A weight that has been halved is what tells a layer from a product of two activations.
  auto product = dyn_cast<kernel::ContractionOp>(form);
  return product && product.getRight().getType().getElementType().isF16() ? Form::Product
                                                                          : Form::Reduction;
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
      auto launch = dyn_cast<plan::LaunchOp>(use.getOwner());
      return launch && !launch.isDpsInit(&use);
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
    Value result = launch.getResult(0);
    if (!getElementTypeOrSelf(result).isF32() || forms.at(launch) == Form::Reduction ||
        !launch.getDestinations()[0].getDefiningOp<nn::EmptyOp>() || !readers.collect(result))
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
    readers.names.push_back(launch.getDestinations()[0]);
    for (Value name : readers.names)
      name.setType(cast<RankedTensorType>(name.getType()).clone(Float16Type::get(&getContext())));
  }

  void markHalvedBuffers(plan::LaunchOp launch, KernelVariants &kernels) {
    Type wide = kernel::BufferType::get(&getContext(), Float32Type::get(&getContext()));
    SmallVector<unsigned> positions;
    for (auto [given, taken] :
         llvm::zip(launch->getOperands(), kernels.kernelOf(launch).getArguments()))
      if (isHalved(given) && taken.getType() == wide)
        positions.push_back(taken.getArgNumber());
    if (!positions.empty())
      kernels.change(launch, [&](func::FuncOp kernel) {
        for (unsigned position : positions)
          kernel.setArgAttr(position, kernel::kHalved, UnitAttr::get(&getContext()));
      });
  }
};

} // namespace
} // namespace eddy
