#include "dialects/analysis/CallGroups.h"
#include "dialects/plan/Arrows.h"
#include "passes/link/ActorSteps.h"
#include "passes/support/Passes.h"
#include "passes/support/Rewriting.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/TypeSwitch.h>
#include <mlir/IR/IRMapping.h>
#include <mlir/Transforms/RegionUtils.h>

using namespace mlir;

namespace eddy {

#define GEN_PASS_DEF_LINKLABELSPASS
#include "passes/support/Passes.h.inc"

namespace {

struct Program {
  CallGroups groups;
  /// The functions that stay functions, in the order in which they are first called.
  SetVector<Operation *> roots;
  /// Chooses among the actors that may run next, or is null.
  std::mt19937_64 *random;
};

Block *newLabel(Region &region, TypeRange arguments = {}) {
  OpBuilder builder(region.getContext());
  return addBlock(builder, region, arguments);
}

/// Lays out one group of functions that call each other, as entered at one place.
class GroupLinker {
public:
  GroupLinker(Program &program, Block *continuation)
      : program(program), groups(program.groups), continuation(continuation),
        region(*continuation->getParent()), builder(region.getContext()) {}

  /// Ends `from` with a jump into the group, whose results then arrive at the continuation.
  void link(Block *from, plan::FuncOp entry, ValueRange arguments) {
    group = groups.groupOf(entry);
    builder.setInsertionPointToEnd(from);
    if (llvm::any_of(groups.callersFirst()[group], [](Operation *function) {
          return !cast<plan::FuncOp>(function).getOps<plan::StackOp>().empty();
        }))
      baseDepth = plan::DepthOp::create(builder, entry.getLoc());
    cf::BranchOp::create(builder, entry.getLoc(), labelOf(entry), arguments);
    // Laying out a function adds the labels of those that it calls.
    for (current = 0; current < labels.size(); ++current) {
      auto [function, label] = labels.begin()[current];
      builder.setInsertionPointToEnd(label);
      Block &body = function->getRegion(0).front();
      mapping.map(body.front().getResults(), label->getArguments());
      layOut(body, returnLabel(cast<plan::FuncOp>(function).getSignature().getResults()));
    }
    for (auto &[types, dispatch] : returns)
      layOutDispatch(dispatch);
  }

private:
  /// Where the exits with one list of result types go, and the calls that they may return to.
  struct Dispatch {
    Block *label = nullptr;
    SmallVector<APInt> branchIds;
    SmallVector<Block *> targets;
  };

  Block *labelOf(plan::FuncOp function) {
    Block *&label = labels[function];
    return label = label ? label : newLabel(region, function.getSignature().getInputs());
  }

  Dispatch &dispatchOf(TypeRange results) {
    Dispatch &dispatch = returns[builder.getTupleType(results)];
    if (!dispatch.label)
      dispatch.label = newLabel(region, results);
    return dispatch;
  }

  Block *returnLabel(TypeRange results) {
    return baseDepth ? dispatchOf(results).label : continuation;
  }

  SmallVector<Value> lookup(ValueRange values) const {
    return llvm::map_to_vector(values, [&](Value value) { return mapping.lookup(value); });
  }

  void layOut(Block &actors, Block *exitLabel) {
    for (ArrayRef<plan::Actor> together : plan::runOrder(actors, program.random)) {
      Operation *actor = together.front();
      if (auto call = dyn_cast<plan::CallOp>(actor); call && !call.getLabel())
        return enterCallees(call, exitLabel);
      llvm::TypeSwitch<Operation *>(actor)
          .Case([&](plan::KernelOp) { layOutSteps(builder, mapping, together); })
          .Case<plan::MergeOp, plan::CallOp>([&](auto typed) { layOut(typed); })
          .Case([&](plan::ExitOp exit) {
            if (exit.getUnreachable())
              ctl::FailOp::create(builder, exit.getLoc(), "unreachable", ValueRange());
            else
              cf::BranchOp::create(builder, exit.getLoc(), exitLabel, lookup(exit.getValues()));
          });
    }
  }

  /// Ends the current block with a jump to one of `count` new labels.
  SmallVector<Block *> branch(Location loc, Value selector, size_t count) {
    auto arms = llvm::map_to_vector(llvm::seq(count), [&](size_t) { return newLabel(region); });
    if (selector.getType().isInteger(1)) {
      cf::CondBranchOp::create(builder, loc, selector, arms[1], arms[0]);
      return arms;
    }
    auto indices = llvm::map_to_vector(llvm::seq(count), [](size_t arm) { return APInt(64, arm); });
    builder.setInsertionPointToEnd(jumpByIndex(loc, selector, indices, arms));
    ctl::FailOp::create(builder, loc, ctl::kNoSuchChoice, selector);
    return arms;
  }

  /// Returns the label for every other index.
  Block *jumpByIndex(Location loc, Value index, ArrayRef<APInt> cases, ArrayRef<Block *> targets) {
    Block *otherwise = newLabel(region);
    cf::SwitchOp::create(builder, loc, index, otherwise, ValueRange(), cases, targets,
                         SmallVector<ValueRange>(cases.size()));
    return otherwise;
  }

  void resumeAt(Block *label, Operation *actor) {
    builder.setInsertionPointToEnd(label);
    mapping.map(actor->getResults(), label->getArguments());
  }

  void layOut(plan::MergeOp merge) {
    SmallVector<Block *> arms =
        branch(merge.getLoc(), mapping.lookup(merge.getSelector()), merge.getNumRegions());
    Block *joined = newLabel(region, merge.getResultTypes());
    for (auto [arm, segment] : llvm::zip_equal(arms, merge.getSegments())) {
      builder.setInsertionPointToEnd(arm);
      layOut(segment.front(), joined);
    }
    resumeAt(joined, merge);
  }

  void layOut(plan::CallOp call) {
    plan::StackOp stack = plan::stackOf(call);
    if (!stack) {
      Block *after = newLabel(region, call.getResultTypes());
      enterCallees(call, after);
      return resumeAt(after, call);
    }
    // Labels are numbered per function, and branch ids per group.
    Dispatch &dispatch = dispatchOf(call.getResultTypes());
    Block *returned = dispatch.label;
    Block *after = dispatch.targets.emplace_back(newLabel(region));
    dispatch.branchIds.emplace_back(64, ++lastBranchId);
    plan::PushOp::create(builder, call.getLoc(), lastBranchId, lookup(stack.getValues()));
    enterCallees(call, returned);
    builder.setInsertionPointToEnd(after);
    mapping.map(call.getResults(), returned->getArguments());
    mapping.map(stack.getKept(),
                plan::PopOp::create(builder, call.getLoc(), stack.getResultTypes()).getValues());
  }

  void enterCallees(plan::CallOp call, Block *returnTo) {
    SmallVector<plan::Callee> callees = plan::calleesOf(call);
    SmallVector<Block *> arms{builder.getBlock()};
    if (plan::SwitchOp choice = plan::switchOf(call))
      arms = branch(choice.getLoc(), mapping.lookup(choice.getSelector()), callees.size());
    for (auto [arm, callee] : llvm::zip_equal(arms, callees)) {
      builder.setInsertionPointToEnd(arm);
      enter(call.getLoc(), cast<plan::FuncOp>(groups.lookup(callee.name)), lookup(callee.arguments),
            returnTo);
    }
  }

  void enter(Location loc, plan::FuncOp callee, ValueRange arguments, Block *returnTo) {
    if (groups.groupOf(callee) == group) {
      Block *label = labelOf(callee);
      // Every cycle has a jump to a function that was laid out no later.
      if (std::cmp_less_equal(labels.find(callee) - labels.begin(), current))
        plan::TickOp::create(builder, loc);
      cf::BranchOp::create(builder, loc, label, arguments);
    } else if (groups.entryCount(callee) == 1) {
      GroupLinker(program, returnTo).link(builder.getBlock(), callee, arguments);
    } else {
      program.roots.insert(callee);
      auto call = func::CallOp::create(builder, loc, callee.getSymName(),
                                       callee.getSignature().getResults(), arguments);
      cf::BranchOp::create(builder, loc, returnTo, call.getResults());
    }
  }

  void layOutDispatch(const Dispatch &dispatch) {
    Location loc = region.getLoc();
    builder.setInsertionPointToEnd(dispatch.label);
    if (!dispatch.targets.empty()) {
      Value branchId = plan::BranchIdOp::create(builder, loc, baseDepth);
      builder.setInsertionPointToEnd(
          jumpByIndex(loc, branchId, dispatch.branchIds, dispatch.targets));
    }
    if (llvm::equal(dispatch.label->getArgumentTypes(), continuation->getArgumentTypes()))
      cf::BranchOp::create(builder, loc, continuation, dispatch.label->getArguments());
    else
      ctl::FailOp::create(builder, loc, "unreachable", ValueRange());
  }

  Program &program;
  const CallGroups &groups;
  Block *continuation;
  Region &region;
  OpBuilder builder;
  IRMapping mapping;

  size_t group = 0;
  llvm::MapVector<Operation *, Block *> labels;
  size_t current = 0;
  /// The depth at which the group was entered, if it has calls that re-enter it.
  Value baseDepth;
  llvm::MapVector<Type, Dispatch> returns;
  uint64_t lastBranchId = 0;
};

func::FuncOp linkRoot(plan::FuncOp entry, Program &program) {
  auto function = func::FuncOp::create(entry.getLoc(), entry.getSymName(), entry.getSignature());
  function.setVisibility(SymbolTable::getSymbolVisibility(entry));
  Block *start = function.addEntryBlock();
  IRRewriter rewriter(entry.getContext());
  Block *end = addBlock(rewriter, function.getBody(), function.getResultTypes());
  func::ReturnOp::create(rewriter, entry.getLoc(), end->getArguments());
  GroupLinker(program, end).link(start, entry, start->getArguments());
  end->moveBefore(&function.getBody(), function.getBody().end());
  std::ignore = eraseUnreachableBlocks(rewriter, function.getBody());
  return function;
}

struct LinkLabels : impl::LinkLabelsPassBase<LinkLabels> {
  using LinkLabelsPassBase::LinkLabelsPassBase;

  void runOnOperation() override {
    ModuleOp module = getOperation();
    std::mt19937_64 random(seed);
    Program program{CallGroups(module), {}, shuffle ? &random : nullptr};
    for (plan::FuncOp function : module.getOps<plan::FuncOp>()) {
      if (!function.getScheduled()) {
        function.emitError("cannot link a function whose control arrows are not scheduled");
        return signalPassFailure();
      }
      if (function.isPublic())
        program.roots.insert(function);
    }
    SmallVector<func::FuncOp> linked;
    while (linked.size() < program.roots.size())
      linked.push_back(linkRoot(cast<plan::FuncOp>(program.roots[linked.size()]), program));

    for (plan::FuncOp function : llvm::make_early_inc_range(module.getOps<plan::FuncOp>()))
      function.erase();
    for (func::FuncOp function : llvm::reverse(linked))
      module.insert(module.begin(), function);
  }
};

} // namespace
} // namespace eddy
