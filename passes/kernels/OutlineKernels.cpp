#include "dialects/analysis/IterationSpace.h"
#include "dialects/analysis/Siblings.h"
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
  if (auto attention = dyn_cast<nn::AttentionOp>(op))
    return nn::productOf(nn::sizesOf(attention)) * nn::Polynomial::of(attention.getKeys()) * 2;
  nn::Polynomial work;
  for (Region &region : op->getRegions())
    if (!region.empty()) {
      IterationSpace space(region);
      // The reads of a product are shared within a register tile.
      work = work + nn::productOf(space.extents) * (space.summedProduct() ? 1 : space.cost() + 1);
    }
  return work;
}

Location originsOf(ArrayRef<Operation *> ops) {
  SetVector<Location> origins;
  for (Operation *op : ops)
    op->walk<WalkOrder::PreOrder>([&](Operation *inner) { origins.insert(inner->getLoc()); });
  return FusedLoc::get(ops.front()->getContext(), origins.getArrayRef());
}

/// The ops that become one step each, or with their siblings one together, in order.
SmallVector<SmallVector<Operation *>> collectSteps(ModuleOp module) {
  SetVector<Block *> blocks;
  for (Operation *reduce : collectOps<nn::ReduceOp>(module))
    blocks.insert(reduce->getBlock());
  DenseMap<Operation *, SmallVector<Operation *>> byLast;
  for (Block *block : blocks)
    for (SmallVector<Operation *> &siblings : gatherSiblings(*block))
      byLast[siblings.back()] = siblings;
  SmallVector<SmallVector<Operation *>> steps;
  for (Operation *op : collectOps<nn::MapOp, nn::ReduceOp, nn::ScatterOp, nn::ViewOp, nn::ReshapeOp,
                                  nn::FromScalarsOp, nn::RoutineOp, nn::AttentionOp>(module))
    if (!isa<nn::ReduceOp>(op))
      steps.push_back({op});
    else if (byLast.contains(op))
      steps.push_back(byLast[op]);
  return steps;
}

struct OutlineKernels : impl::OutlineKernelsPassBase<OutlineKernels> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    auto builder = OpBuilder::atBlockEnd(module.getBody());
    kernels = ModuleOp::create(builder, module.getLoc(), plan::kKernelModule);
    SmallVector<SmallVector<Operation *>> steps = collectSteps(module);
    // Going backwards, each op still sees the sizes that its operands' producers list.
    for (ArrayRef<Operation *> ops : llvm::reverse(steps)) {
      builder.setInsertionPoint(ops.back());
      ValueRange results = createStep(builder, ops)->getResults();
      for (Operation *op : ops) {
        op->replaceAllUsesWith(results.take_front(op->getNumResults()));
        results = results.drop_front(op->getNumResults());
        op->erase();
      }
    }
    byText.clear();
    simplify(module);
  }

  Operation *createStep(OpBuilder &builder, ArrayRef<Operation *> ops) {
    Operation *op = ops.front();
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
        .Default([&](Operation *) { return createLaunch(builder, ops); });
  }

  plan::LaunchOp createLaunch(OpBuilder &builder, ArrayRef<Operation *> ops) {
    Location loc = originsOf(ops);
    nn::Polynomial work;
    for (Operation *op : ops) {
      hoistInvariantScalars(op);
      work = work + workOf(op);
    }
    Kernel built = buildKernel(ops);
    bool isParallel =
        built.isDivisible && work.asConstant().value_or(plan::kParallelWork) >= plan::kParallelWork;
    if (isParallel)
      built.function.get()->setAttr(kernel::kParallel, builder.getUnitAttr());
    auto name = SymbolRefAttr::get(kernels.getSymNameAttr(), add(std::move(built.function)));

    Value workValue = work.build(builder, loc);
    SmallVector<Value> destinations;
    for (Operation *op : ops) {
      auto scatter = dyn_cast<nn::ScatterOp>(op);
      destinations.push_back(scatter ? createUnique(builder, scatter)
                                     : createDestinations(builder, op)[0]);
    }
    bool isLarge = isParallel && !work.asConstant() && work.estimate(1) >= plan::kParallelWork;
    return plan::LaunchOp::create(builder, loc, ValueRange(destinations).getTypes(), name,
                                  destinations, built.arguments, workValue, isParallel, isLarge);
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
