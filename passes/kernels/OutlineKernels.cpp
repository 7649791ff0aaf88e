#include "dialects/analysis/IterationSpace.h"
#include "dialects/plan/Buffers.h"
#include "dialects/support/Locations.h"
#include "passes/kernels/KernelBuilder.h"
#include "passes/support/Passes.h"
#include "passes/support/Rewriting.h"

#include <fmt/format.h>
#include <llvm/ADT/TypeSwitch.h>

using namespace mlir;

namespace eddy {

#define GEN_PASS_DEF_OUTLINEKERNELSPASS
#include "passes/support/Passes.h.inc"

namespace {

SmallVector<Value> createDestinations(OpBuilder &builder, Operation *op) {
  auto sized = dyn_cast<nn::SizedOp>(op);
  ValueRange sizes = sized ? ValueRange(sized.getSizes()) : ValueRange();
  return llvm::map_to_vector(op->getResultTypes(), [&](Type type) -> Value {
    size_t dynamic = cast<RankedTensorType>(type).getNumDynamicDims();
    ValueRange own = sizes.take_front(dynamic);
    sizes = sizes.drop_front(dynamic);
    return nn::EmptyOp::create(builder, op->getLoc(), type, own);
  });
}

/// The destination of a scatter, as a tensor in which nothing else sees its stores.
Value createUnique(OpBuilder &builder, nn::ScatterOp scatter) {
  Value tensor = scatter.getDestination();
  Operation *producer = tensor.getDefiningOp();
  if (isa_and_present<nn::EmptyOp, nn::GrowOp, nn::MapOp, nn::ReduceOp, nn::ScatterOp>(producer) &&
      tensor.hasOneUse() && producer->getBlock() == scatter->getBlock() &&
      (!producer->hasAttr(plan::kAppends) || scatter->hasAttr(plan::kAppends)))
    return tensor;
  SmallVector<Value> sizes =
      nn::createDynamicSizes(builder, scatter.getLoc(), tensor, scatter.getType());
  return nn::GrowOp::create(builder, scatter.getLoc(), scatter.getType(), tensor, sizes);
}

nn::Polynomial workOf(Operation *op) {
  nn::Polynomial work;
  for (Region &region : op->getRegions())
    if (!region.empty()) {
      IterationSpace space(region);
      // The reads of a product are shared within a register tile.
      work = work + nn::productOf(space.extents) * (space.summedProduct() ? 1 : space.cost() + 1);
    }
  return work;
}

Location originsOf(Operation *op) {
  SetVector<Location> origins;
  op->walk<WalkOrder::PreOrder>([&](Operation *inner) { origins.insert(inner->getLoc()); });
  return FusedLoc::get(op->getContext(), origins.getArrayRef());
}

struct OutlineKernels : impl::OutlineKernelsPassBase<OutlineKernels> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    auto builder = OpBuilder::atBlockEnd(module.getBody());
    kernels = ModuleOp::create(builder, module.getLoc(), plan::kKernelModule);
    SmallVector<Operation *> ops =
        collectOps<nn::MapOp, nn::ReduceOp, nn::ScatterOp, nn::ViewOp, nn::ReshapeOp,
                   nn::FromScalarsOp, nn::RoutineOp>(module);
    // Going backwards, each op still sees the sizes that its operands' producers list.
    for (Operation *op : llvm::reverse(ops)) {
      builder.setInsertionPoint(op);
      op->replaceAllUsesWith(createStep(builder, op));
      op->erase();
    }
    byText.clear();
    simplify(module);
  }

  Operation *createStep(OpBuilder &builder, Operation *op) {
    Location loc = op->getLoc();
    auto alias = [&](auto tensor, const nn::Polynomial &offset) {
      return plan::AliasOp::create(builder, loc, tensor.getType(), tensor.getSource(),
                                   offset.build(builder, loc), tensor.getSizes());
    };
    return llvm::TypeSwitch<Operation *, Operation *>(op)
        .Case([&](nn::ViewOp view) { return alias(view, nn::accessOf(view).offset); })
        .Case([&](nn::ReshapeOp reshape) { return alias(reshape, 0); })
        .Case([&](nn::FromScalarsOp scalars) {
          return plan::FillOp::create(builder, loc, scalars.getType(),
                                      createDestinations(builder, op)[0], scalars.getElements());
        })
        .Case([&](nn::RoutineOp routine) {
          return plan::InvokeOp::create(builder, loc, op->getResultTypes(), routine.getRoutine(),
                                        routine.getArguments(), createDestinations(builder, op));
        })
        .Default([&](Operation *) { return createLaunch(builder, op); });
  }

  plan::LaunchOp createLaunch(OpBuilder &builder, Operation *op) {
    Location loc = originsOf(op);
    hoistInvariantScalars(op);
    Kernel kernel = buildKernel(op);
    nn::Polynomial work = workOf(op);
    bool isParallel = kernel.isDivisible &&
                      work.asConstant().value_or(plan::kParallelWork) >= plan::kParallelWork;
    if (isParallel)
      kernel.function.get()->setAttr(plan::kParallel, builder.getUnitAttr());
    if (op->hasAttr(kStreamed))
      kernel.function.get()->setAttr(kStreamed, builder.getUnitAttr());
    auto name = SymbolRefAttr::get(kernels.getSymNameAttr(), add(std::move(kernel.function)));

    Value workValue = work.build(builder, loc);
    auto scatter = dyn_cast<nn::ScatterOp>(op);
    Value destination =
        scatter ? createUnique(builder, scatter) : createDestinations(builder, op)[0];
    return plan::LaunchOp::create(builder, loc, destination.getType(), name, destination,
                                  kernel.arguments, workValue, isParallel);
  }

  FlatSymbolRefAttr add(OwningOpRef<func::FuncOp> function) {
    std::string text;
    llvm::raw_string_ostream stream(text);
    function->print(stream, OpPrintingFlags().printGenericOpForm().useLocalScope());
    FlatSymbolRefAttr &name = byText[text];
    if (name) {
      ++shared;
      return name;
    }
    std::string origin = identifierFor(function->getLoc());
    function->setName(fmt::format("{}_kernel_{}", origin.empty() ? "nn" : origin, byText.size()));
    name = FlatSymbolRefAttr::get(function->getNameAttr());
    kernels.push_back(function.release());
    return name;
  }

  ModuleOp kernels;
  llvm::StringMap<FlatSymbolRefAttr> byText;
};

} // namespace
} // namespace eddy
