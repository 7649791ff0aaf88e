#include "compiler/artifact/PlanDescription.h"

#include "compiler/codegen/control/Weights.h"
#include "dialects/nn/Constants.h"
#include "dialects/plan/Buffers.h"
#include "dialects/support/Locations.h"
#include "dialects/support/Text.h"

#include <fmt/format.h>
#include <llvm/ADT/TypeSwitch.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/JSON.h>

#include <set>

using namespace mlir;
namespace json = llvm::json;

namespace eddy {
namespace {

SmallVector<StringRef> calleeNames(Operation *op) {
  if (auto gather = dyn_cast<plan::GatherOp>(op))
    return {gather.getCallee()};
  if (auto call = dyn_cast<plan::CallOp>(op))
    return llvm::map_to_vector(plan::calleesOf(call),
                               [](plan::Callee callee) { return callee.name.getValue(); });
  return {};
}

/// An actor of a program on a GPU holds only one kind of work.
std::pair<StringRef, std::string> placementOf(plan::KernelOp kernel) {
  for (Operation &step : kernel.getOps()) {
    if (auto copy = dyn_cast<plan::CopyOp>(step))
      return {"copy", copy.getToHost() ? "to the CPU" : "to the GPU"};
    if (auto reason = step.getAttrOfType<StringAttr>(plan::kOnCpu))
      return {"kernel", "on the CPU, as " + validText(reason)};
  }
  return {"kernel", "on the GPU"};
}

std::pair<StringRef, std::string> kindAndLabel(Operation *op) {
  using Result = std::pair<StringRef, std::string>;
  return llvm::TypeSwitch<Operation *, Result>(op)
      .Case([](plan::KernelOp kernel) {
        if (kernel->getParentOfType<ModuleOp>()->hasAttr(plan::kOnGpu))
          return placementOf(kernel);
        std::optional<uint64_t> first = kernel.getBeside();
        return Result{"kernel", first ? fmt::format("beside actor {}", *first) : ""};
      })
      .Case([](plan::GatherOp gather) {
        return Result{"gather", "partial @" + validText(gather.getCallee())};
      })
      .Case([](plan::CallOp call) {
        std::string label = call.getLabel() ? "call" : "tail call";
        return Result{"gather",
                      call.getCallee() ? label + " @" + validText(*call.getCallee()) : label};
      })
      .Case([](plan::StackOp stack) {
        return Result{"stack", fmt::format("keeps {}", stack.getValues().size())};
      })
      .Case([](plan::ExitOp exit) {
        return Result{"exit", exit.getUnreachable() ? "unreachable" : ""};
      })
      .Default([](Operation *other) { return Result{other->getName().stripDialect(), ""}; });
}

class FunctionDescriber {
public:
  json::Object run(plan::FuncOp function) && {
    visit(function.getBody().front());
    json::Array list;
    for (auto [from, to, kind] : arrows)
      list.push_back(json::Object{{"from", from}, {"to", to}, {"kind", kind}});
    return json::Object{{"name", validText(function.getSymName())},
                        {"node", function.isPublic() ? "" : validText(describe(function.getLoc()))},
                        {"actors", std::move(actors)},
                        {"arrows", std::move(list)}};
  }

private:
  void visit(Block &block) {
    auto guard = dyn_cast<plan::MergeOp>(block.getParentOp());
    for (plan::Actor actor : block.getOps<plan::Actor>()) {
      auto merge = dyn_cast<plan::MergeOp>(*actor);
      // A segment's exit is drawn as its merge.
      bool joins = guard && isa<plan::ExitOp>(actor);
      uint64_t target = joins ? guard.getId() : merge ? merge.getSwitchId() : actor.getId();
      addArrowsTo(target, actor);
      if (merge) {
        addActor(merge, target, {"switch", "guards segments"});
        for (Region &segment : merge.getSegments())
          visit(segment.front());
      }
      if (!joins)
        addActor(actor, actor.getId(), kindAndLabel(actor));
    }
  }

  void addArrowsTo(uint64_t target, plan::Actor actor) {
    for (Value input : actor->getOperands())
      arrows.emplace(input.getDefiningOp<plan::Actor>().getId(), target,
                     isa<ctl::PartialType>(input.getType()) ? "partial" : "data");
    auto stack = dyn_cast<plan::StackOp>(*actor);
    for (int64_t id : actor.getAfter())
      if (!stack)
        arrows.emplace(id, target, "control");
    if (stack)
      arrows.emplace(cast<plan::Actor>(stack->getPrevNode()).getId(), target, "branch_id");
  }

  void addActor(Operation *op, uint64_t id, const std::pair<StringRef, std::string> &what) {
    SmallVector<std::string> nodes;
    json::Array kernels;
    if (auto kernel = dyn_cast<plan::KernelOp>(op)) {
      nodes = describeOrigins(op);
      for (plan::LaunchOp launch : kernel.getOps<plan::LaunchOp>())
        kernels.push_back(launch.getKernel().getLeafReference().str());
    } else if (isa<plan::MergeOp, plan::SwitchOp, plan::CallOp>(op)) {
      nodes.push_back(describe(op->getLoc()));
    }
    json::Value segment = nullptr;
    if (auto guard = dyn_cast<plan::MergeOp>(op->getParentOp()))
      segment = json::Object{{"switch", guard.getSwitchId()},
                             {"index", op->getParentRegion()->getRegionNumber()}};
    actors.push_back(
        json::Object{{"id", id},
                     {"kind", what.first.str()},
                     {"label", what.second},
                     {"nodes", json::Array(llvm::map_range(nodes, validText))},
                     {"kernels", std::move(kernels)},
                     {"callees", json::Array(llvm::map_range(calleeNames(op), validText))},
                     {"segment", std::move(segment)}});
  }

  json::Array actors;
  std::set<std::tuple<uint64_t, uint64_t, StringRef>> arrows;
};

/// Equal weights are stored once, such as those of a graph that was imported twice.
int64_t weightBytes(ModuleOp module) {
  DenseSet<Attribute> seen;
  std::set<codegen::Hash> contents;
  int64_t bytes = 0;
  module.walk([&](arith::ConstantOp constant) {
    if (isa<RankedTensorType>(constant.getType()) && seen.insert(constant.getValue()).second &&
        contents.insert(codegen::hashOf(nn::constantBytes(constant.getValue()))).second)
      bytes += plan::staticBytes(constant);
  });
  return bytes;
}

json::Array describeCulled(ModuleOp module) {
  json::Array culled;
  if (auto decisions = module->getAttrOfType<ArrayAttr>(ctl::kCulled))
    for (ArrayAttr decision : decisions.getAsRange<ArrayAttr>())
      culled.push_back(json::Object{{"node", validText(cast<StringAttr>(decision[0]))},
                                    {"reason", validText(cast<StringAttr>(decision[1]))}});
  return culled;
}

} // namespace

std::string describePlan(ModuleOp plan) {
  json::Array functions;
  for (plan::FuncOp function : plan.getOps<plan::FuncOp>())
    functions.push_back(FunctionDescriber().run(function));
  auto kernels = plan.lookupSymbol<ModuleOp>(plan::kKernelModule);
  json::Value description =
      json::Object{{"arena_bytes", plan->getAttrOfType<IntegerAttr>(plan::kArenaBytes).getInt()},
                   {"device", plan->hasAttr(plan::kOnGpu) ? "cuda" : "cpu"},
                   {"weight_bytes", weightBytes(plan)},
                   {"kernel_count", kernels.getBody()->getOperations().size()},
                   {"culled", describeCulled(plan)},
                   {"functions", std::move(functions)}};
  return llvm::formatv("{0}", description);
}

} // namespace eddy
