#include "dialects/analysis/Speculation.h"
#include "passes/cull-branches/Cull.h"
#include "passes/support/Rewriting.h"

#include <mlir/Dialect/Utils/StaticValueUtils.h>
#include <mlir/IR/Matchers.h>

using namespace mlir;

namespace eddy {
namespace {

/// Running more scalar ops than this for nothing costs more than a mispredicted branch.
constexpr size_t kSelectBudget = 12;

bool fails(Region &arm) { return isa<ctl::FailOp>(arm.front().back()); }

StringRef takeKnownArm(ctl::CaseOp op, PatternRewriter &rewriter) {
  Attribute selector;
  matchPattern(op.getSelector(), m_Constant(&selector));
  std::optional<size_t> arm = ctl::selectedBy(selector, op.getNumRegions());
  if (!arm)
    return {};
  replaceByBlock(rewriter, op, op.getArms()[*arm].front());
  return "its condition is known";
}

StringRef takeEqualArms(ctl::CaseOp op, PatternRewriter &rewriter) {
  Region &first = op.getArms().front();
  for (Region &arm : op.getArms().drop_front())
    if (!OperationEquivalence::isRegionEquivalentTo(&first, &arm,
                                                    OperationEquivalence::IgnoreLocations))
      return {};
  // A failure must name the node that was reached.
  if (!llvm::all_of(first.front(), [](Operation &inner) { return isMemoryEffectFree(&inner); }))
    return {};
  ctl::checkSelector(rewriter, op.getLoc(), op.getSelector(), op.getNumRegions());
  replaceByBlock(rewriter, op, first.front());
  return "its arms are equal";
}

/// The arm that does not fail runs after the branch, where it can be fused with what follows.
StringRef takeSurvivingArm(ctl::CaseOp op, PatternRewriter &rewriter) {
  auto survivors = llvm::to_vector(
      llvm::make_pointer_range(llvm::make_filter_range(op.getArms(), std::not_fn(fails))));
  if (survivors.size() != 1)
    return {};
  Block &survivor = survivors.front()->front();
  if (llvm::hasSingleElement(survivor) && op.getNumResults() == 0)
    return {};
  auto guard =
      ctl::CaseOp::create(rewriter, op.getLoc(), TypeRange(), op.getSelector(), op.getNumRegions());
  for (auto [from, to] : llvm::zip_equal(op.getArms(), guard.getArms())) {
    if (fails(from)) {
      rewriter.inlineRegionBefore(from, to, to.end());
      continue;
    }
    addBlock(rewriter, to);
    ctl::YieldOp::create(rewriter, op.getLoc(), ValueRange());
  }
  replaceByBlock(rewriter, op, survivor);
  return "its other arms always fail";
}

bool isCheapScalarWork(Operation &op) {
  if (isa<ctl::YieldOp>(op))
    return llvm::all_of(op.getOperandTypes(), [](Type type) { return type.isIntOrFloat(); });
  return canRunAnywhere(&op) && (isa<arith::ArithDialect>(op.getDialect()) || isa<nn::DimOp>(op));
}

StringRef selectResults(ctl::CaseOp op, PatternRewriter &rewriter) {
  size_t cost = 0;
  for (Region &arm : op.getArms())
    for (Operation &inner : arm.front())
      if (!isCheapScalarWork(inner) || ++cost > kSelectBudget)
        return {};
  if (!op.getSelector().getType().isInteger(1))
    return {};
  SmallVector<SmallVector<Value>, 2> yielded;
  for (Region &arm : op.getArms()) {
    Operation *yield = arm.front().getTerminator();
    yielded.emplace_back(yield->getOperands());
    rewriter.eraseOp(yield);
    rewriter.inlineBlockBefore(&arm.front(), op);
  }
  SmallVector<Value> results;
  for (auto [otherwise, then] : llvm::zip_equal(yielded[0], yielded[1]))
    results.push_back(
        arith::SelectOp::create(rewriter, op.getLoc(), op.getSelector(), then, otherwise));
  rewriter.replaceOp(op, results);
  return "it is cheap enough to be a select";
}

bool makesNoTrips(ctl::ForOp op) {
  std::optional<int64_t> delta = getConstantIntValue(op.getDelta());
  if (delta.value_or(0) == 0)
    return false;
  if (op.getStart() == op.getLimit() ||
      (op.getCondition() && matchPattern(op.getCondition(), m_Zero())))
    return true;
  std::optional<int64_t> start = getConstantIntValue(op.getStart());
  std::optional<int64_t> limit = getConstantIntValue(op.getLimit());
  return start && limit && (*delta > 0 ? *start >= *limit : *start <= *limit);
}

bool makesNoTrips(ctl::WhileOp op) {
  Block &condition = op.getCondition().front();
  return llvm::hasSingleElement(condition) && !fails(op.getCondition()) &&
         matchPattern(condition.back().getOperand(0), m_Zero());
}

template <typename Loop>
StringRef skipLoop(Loop op, PatternRewriter &rewriter) {
  if (!makesNoTrips(op))
    return {};
  rewriter.replaceOp(op, op.getInits());
  return "it makes no trips";
}

/// A rewrite that gives its reason, or nothing if it does not apply.
template <typename Op>
struct Cull : OpRewritePattern<Op> {
  using Rewrite = StringRef (*)(Op, PatternRewriter &);
  Cull(MLIRContext *context, Rewrite rewrite, CullLog log)
      : OpRewritePattern<Op>(context), rewrite(rewrite), log(log) {}

  LogicalResult matchAndRewrite(Op op, PatternRewriter &rewriter) const override {
    Location loc = op.getLoc();
    StringRef reason = rewrite(op, rewriter);
    if (!reason.empty())
      log(loc, reason);
    return success(!reason.empty());
  }

  Rewrite rewrite;
  CullLog log;
};

/// Replaces a result or a carried value that can only ever be one value from outside. MLIR's own
/// pattern for this visits them in the order of their addresses, so its output varies between runs.
struct ForwardOnlyValues : OpInterfaceRewritePattern<RegionBranchOpInterface> {
  using OpInterfaceRewritePattern::OpInterfaceRewritePattern;

  LogicalResult matchAndRewrite(RegionBranchOpInterface op,
                                PatternRewriter &rewriter) const override {
    if (!isa<ctl::CtlDialect>(op->getDialect()))
      return failure();
    RegionBranchInverseSuccessorMapping sources;
    op.getSuccessorInputOperandMapping(sources);
    SmallVector<Value> inputs(op->getResults());
    for (Region &region : op->getRegions())
      llvm::append_range(inputs, region.getArguments());
    bool changed = false;
    for (Value input : inputs) {
      Value only = input.use_empty() ? Value() : onlyValueOf(input, sources);
      if (only && only != input && !op->isAncestor(only.getParentRegion()->getParentOp())) {
        rewriter.replaceAllUsesWith(input, only);
        changed = true;
      }
    }
    return success(changed);
  }

  static Value onlyValueOf(Value input, const RegionBranchInverseSuccessorMapping &sources) {
    llvm::SmallSetVector<Value, 4> reached;
    reached.insert(input);
    Value only;
    for (size_t next = 0; next < reached.size(); ++next) {
      auto found = sources.find(reached[next]);
      if (found != sources.end())
        for (OpOperand *source : found->second)
          reached.insert(source->get());
      else if (std::exchange(only, reached[next]))
        return {};
    }
    return only;
  }
};

template <typename Op>
LogicalResult dropTrueCondition(Op op, PatternRewriter &rewriter) {
  if (!op.getCondition() || !matchPattern(op.getCondition(), m_One()))
    return failure();
  rewriter.modifyOpInPlace(op, [&] { op.getConditionMutable().clear(); });
  return success();
}

LogicalResult guardToCheck(ctl::CaseOp op, PatternRewriter &rewriter) {
  if (op.getNumResults() != 0 || !op.getSelector().getType().isInteger(1) ||
      !llvm::all_of(op.getArms(),
                    [](Region &arm) { return llvm::hasSingleElement(arm.front()); }) ||
      fails(op.getArms()[0]) == fails(op.getArms()[1]))
    return failure();
  bool failsIfTrue = fails(op.getArms()[1]);
  auto fail = cast<ctl::FailOp>(op.getArms()[failsIfTrue].front().back());
  Value flip = arith::ConstantIntOp::create(rewriter, op.getLoc(), failsIfTrue, 1);
  Value holds = rewriter.createOrFold<arith::XOrIOp>(op.getLoc(), op.getSelector(), flip);
  ctl::CheckOp::create(rewriter, fail.getLoc(), holds, fail.getMessage(), fail.getValues());
  rewriter.eraseOp(op);
  return success();
}

LogicalResult failAtFalseCheck(ctl::CheckOp op, PatternRewriter &rewriter) {
  if (!matchPattern(op.getCondition(), m_Zero()) ||
      !isa<func::FuncOp, ctl::CaseOp, ctl::ForOp, ctl::WhileOp>(op->getParentOp()))
    return failure();
  endInFailure(rewriter, op,
               ctl::FailOp::create(rewriter, op.getLoc(), op.getMessage(), op.getValues()));
  rewriter.eraseOp(op);
  return success();
}

} // namespace

void addCullPatterns(RewritePatternSet &patterns, CullLog log) {
  MLIRContext *context = patterns.getContext();
  for (auto rewrite : {takeKnownArm, takeEqualArms, takeSurvivingArm, selectResults})
    patterns.add<Cull<ctl::CaseOp>>(context, rewrite, log);
  patterns.add<Cull<ctl::ForOp>>(context, skipLoop<ctl::ForOp>, log);
  patterns.add<Cull<ctl::WhileOp>>(context, skipLoop<ctl::WhileOp>, log);
  patterns.add<ForwardOnlyValues>(context).add(guardToCheck).add(failAtFalseCheck);
  patterns.add(dropTrueCondition<ctl::ForOp>).add(dropTrueCondition<ctl::ContinueOp>);
}

} // namespace eddy
