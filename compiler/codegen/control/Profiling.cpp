#include "compiler/codegen/control/Profiling.h"

#include "dialects/nn/Build.h"
#include "dialects/plan/Arrows.h"
#include "dialects/support/Locations.h"
#include "dialects/support/Text.h"
#include "runtime/os/linux/Profile.h"

#include <fmt/ranges.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/JSON.h>

#include <set>

using namespace mlir;
namespace json = llvm::json;

namespace eddy::codegen::control {
namespace {

constexpr llvm::StringLiteral kBegin = "profile_begin";
constexpr llvm::StringLiteral kEnd = "profile_end";
constexpr llvm::StringLiteral kCount = "profile_count";

Value integer(ImplicitLocOpBuilder &builder, int64_t value) {
  return arith::ConstantIntOp::create(builder, value, 64);
}

void invoke(ImplicitLocOpBuilder &builder, StringRef routine, ValueRange arguments) {
  plan::InvokeOp::create(builder, TypeRange(), routine, arguments, ValueRange());
}

void markStep(Operation *before, StringRef routine, int64_t site) {
  ImplicitLocOpBuilder builder(before->getLoc(), before);
  invoke(builder, routine, integer(builder, site));
}

/// A mark among actors is an actor of its own, which keeps it out of any fork.
void markActor(Operation *before, StringRef routine, int64_t site) {
  ImplicitLocOpBuilder builder(before->getLoc(), before);
  auto actor =
      plan::KernelOp::create(builder, TypeRange(), /*id=*/0, ValueRange(), /*beside=*/nullptr);
  builder.createBlock(&actor.getBody());
  markStep(plan::YieldOp::create(builder, ValueRange()), routine, site);
}

/// Marks have no arrows of their own, so every actor is made to wait for those listed before it.
void keepListedOrder(plan::FuncOp function) {
  uint64_t nextId = cast<plan::Actor>(function.getBody().front().back()).getId() + 1;
  for (Block *block : plan::actorBlocksOf(function)) {
    auto actors = llvm::to_vector(block->getOps<plan::Actor>());
    SmallVector<int64_t> previous;
    for (const plan::Unit &unit : plan::unitsOf(actors)) {
      SmallVector<int64_t> ids;
      for (size_t member : unit) {
        plan::Actor actor = actors[member];
        if (actor.getId() == 0 && !isa<plan::EntranceOp>(actor))
          actor.setId(nextId++);
        actor.setAfter(previous);
        ids.push_back(static_cast<int64_t>(actor.getId()));
      }
      previous = ids;
    }
  }
}

/// The `work` of such a kernel counts a multiplication and its addition as one.
bool sumsProducts(kernel::Form form) {
  if (isa<kernel::ContractionOp, kernel::AttentionOp>(*form))
    return true;
  auto combiners = form->getAttrOfType<DenseI32ArrayAttr>("combiners");
  return combiners && static_cast<nn::Combiner>(combiners[0]) == nn::Combiner::Add &&
         form->getRegion(0).front().back().getOperand(0).getDefiningOp<arith::MulFOp>();
}

/// The bytes of a step's tensors, counting at most `limit` elements of each if there is a limit.
Value bytesOf(ImplicitLocOpBuilder &builder, Operation *step, Value limit) {
  Value bytes = integer(builder, 0);
  for (Value operand : step->getOperands()) {
    auto type = dyn_cast<RankedTensorType>(operand.getType());
    if (!type)
      continue;
    Value count = integer(builder, 1);
    for (int64_t axis : llvm::seq(type.getRank()))
      count = builder.createOrFold<arith::MulIOp>(
          count, nn::createDim(builder, step->getLoc(), operand, axis));
    if (limit)
      count = builder.createOrFold<arith::MinSIOp>(count, limit);
    Value width = integer(builder, llvm::divideCeil(type.getElementTypeBitWidth(), 8));
    bytes = builder.createOrFold<arith::AddIOp>(bytes,
                                                builder.createOrFold<arith::MulIOp>(count, width));
  }
  return bytes;
}

plan::CallOp tailCallOf(plan::FuncOp function) {
  auto call = dyn_cast<plan::CallOp>(function.getBody().front().back().getPrevNode());
  return call && !call.getLabel() ? call : nullptr;
}

class Instrumenter {
public:
  explicit Instrumenter(ModuleOp module)
      : module(module), functions(module), kernels(functions.lookup(plan::kKernelModule)) {}

  json::Array run() && {
    static_assert(runtime::Profile::kRunSite == 0);
    addSite("run", "", {});
    for (plan::FuncOp function : module.getOps<plan::FuncOp>()) {
      SmallVector<SmallVector<Operation *>> groups;
      function.walk([&](plan::KernelOp actor) {
        (actor.getBeside() ? groups.back() : groups.emplace_back()).push_back(actor);
      });
      for (ArrayRef<Operation *> actors : groups)
        timeActors(function, actors);
    }
    for (plan::FuncOp function : module.getOps<plan::FuncOp>())
      timeLoop(function);
    llvm::for_each(module.getOps<plan::FuncOp>(), keepListedOrder);
    reserveArena();
    return std::move(sites);
  }

private:
  int64_t addSite(StringRef kind, StringRef place, ArrayRef<std::string> nodes) {
    sites.push_back(json::Object{{"kind", kind},
                                 {"place", validText(place)},
                                 {"nodes", json::Array(llvm::map_range(nodes, validText))}});
    return std::ssize(sites) - 1;
  }

  int64_t addSiteFor(StringRef kind, StringRef place, ArrayRef<Operation *> ops) {
    SetVector<std::string, std::vector<std::string>, std::set<std::string>> nodes;
    for (Operation *op : ops)
      nodes.insert_range(describeOrigins(op));
    return addSite(kind, place, nodes.getArrayRef());
  }

  /// Several actors are those that run side by side. They are timed as one, and so are their steps.
  void timeActors(plan::FuncOp function, ArrayRef<Operation *> actors) {
    SmallVector<uint64_t> ids;
    SmallVector<Operation *> steps;
    for (Operation *actor : actors) {
      ids.push_back(cast<plan::KernelOp>(actor).getId());
      for (Operation &step : actor->getRegion(0).front())
        if (isa<plan::LaunchOp, plan::InvokeOp>(step))
          steps.push_back(&step);
    }
    auto bracket = [&](int64_t site) {
      markActor(actors.front(), kBegin, site);
      markActor(actors.back()->getNextNode(), kEnd, site);
    };
    std::string place = fmt::format("{}:{}", function.getSymName().str(), fmt::join(ids, "+"));
    bracket(addSiteFor("actor", place, steps.empty() ? actors : ArrayRef(steps)));
    if (actors.size() > 1)
      bracket(addSiteFor("step", place, steps));
    for (Operation *step : steps) {
      if (actors.size() == 1)
        timeStep(step);
      countWork(step);
    }
  }

  void timeStep(Operation *step) {
    auto launch = dyn_cast<plan::LaunchOp>(step);
    StringRef symbol = launch ? launch.getKernel().getLeafReference().getValue()
                              : cast<plan::InvokeOp>(step).getRoutine();
    int64_t site = addSiteFor("step", symbol, step);
    markStep(step, kBegin, site);
    markStep(step->getNextNode(), kEnd, site);
  }

  void countWork(Operation *step) {
    ImplicitLocOpBuilder builder(step->getLoc(), step);
    auto launch = dyn_cast<plan::LaunchOp>(step);
    Value work = launch ? launch.getWork() : Value();
    Value operations = work ? work : integer(builder, 0);
    if (launch &&
        sumsProducts(kernel::formOf(kernels.lookup(launch.getKernel().getLeafReference()))))
      operations = builder.createOrFold<arith::AddIOp>(work, work);
    invoke(builder, kCount, {operations, bytesOf(builder, step, work)});
  }

  /// A loop is a function that ends by choosing between a way out and a body that calls it again.
  void timeLoop(plan::FuncOp header) {
    plan::CallOp choice = tailCallOf(header);
    if (!choice)
      return;
    auto callees = llvm::map_to_vector(plan::calleesOf(choice), [&](plan::Callee callee) {
      return functions.lookup<plan::FuncOp>(callee.name.getAttr());
    });
    plan::CallOp again = callees.size() == 2 ? tailCallOf(callees[1]) : nullptr;
    if (!again || again.getCallee() != header.getSymName())
      return;
    int64_t site = addSite("loop", header.getSymName(), describe(header.getLoc()));
    auto afterEntrance = [](plan::FuncOp function) {
      return function.getBody().front().front().getNextNode();
    };
    markActor(afterEntrance(header), kBegin, site);
    markActor(afterEntrance(callees[0]), kEnd, site);
  }

  void reserveArena() {
    auto bytes = static_cast<int64_t>(
        llvm::alignTo(runtime::Profile::bytesFor(std::ssize(sites)), runtime::kBlockHeaderBytes));
    module.walk([&](plan::SlotOp slot) { slot.setOffset(slot.getOffset() + bytes); });
    bytes += module->getAttrOfType<IntegerAttr>(plan::kArenaBytes).getInt();
    module->setAttr(plan::kArenaBytes, Builder(module).getI64IntegerAttr(bytes));
  }

  ModuleOp module;
  SymbolTable functions;
  SymbolTable kernels;
  json::Array sites;
};

} // namespace

std::string addProfiling(ModuleOp plan) {
  return llvm::formatv("{0}", json::Value(json::Object{{"sites", Instrumenter(plan).run()}}));
}

} // namespace eddy::codegen::control
