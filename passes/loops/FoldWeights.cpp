#include "dialects/analysis/IterationSpace.h"
#include "dialects/nn/Constants.h"
#include "passes/support/Passes.h"
#include "passes/support/Rewriting.h"

using namespace mlir;

namespace eddy {

#define GEN_PASS_DEF_FOLDWEIGHTSPASS
#include "passes/support/Passes.h.inc"

namespace {

/// All results together may have this many elements for each that the model stores, and the spare
/// ones besides. A few concatenations could otherwise double a weight until no memory is left.
constexpr int64_t kLargestGrowth = 8, kSpareElements = int64_t{1} << 22;
/// Biases and the like are too small to matter, and may be part of larger constant expressions.
constexpr int64_t kFewestToKeepNarrow = 4096;

TypedAttr evaluate(nn::ViewOp view) {
  TypedAttr source = nn::constantOf(view.getSource());
  if (!source || view.getType().getNumElements() > view.getSource().getType().getNumElements())
    return {};
  return nn::evaluate(view, source);
}

TypedAttr evaluate(nn::ConcatOp concat) {
  SmallVector<Attribute> pieces(llvm::map_range(concat.getPieces(), nn::constantOf));
  if (llvm::is_contained(pieces, Attribute()))
    return {};
  return nn::concatenate(pieces, static_cast<int64_t>(concat.getAxis()), concat.getType());
}

template <typename Op>
struct Fold : OpRewritePattern<Op> {
  Fold(MLIRContext *context, int64_t &budget) : OpRewritePattern<Op>(context), budget(budget) {}

  LogicalResult matchAndRewrite(Op op, PatternRewriter &rewriter) const override {
    RankedTensorType type = op.getType();
    if (!type.hasStaticShape() ||
        llvm::product_of(type.getShape(), 1.0) > static_cast<double>(budget))
      return failure();
    TypedAttr value = evaluate(op);
    if (!value)
      return failure();
    budget -= type.getNumElements();
    rewriter.replaceOpWithNewOp<arith::ConstantOp>(op, value);
    return success();
  }

  int64_t &budget;
};

/// Stored, the wide weight would take twice the space and the bandwidth.
LogicalResult widenWhereRead(nn::ExtractOp read, PatternRewriter &rewriter) {
  auto map = read.getSource().getDefiningOp<nn::MapOp>();
  if (!map || !read.getType().isF32())
    return failure();
  auto widened = map.getBody().front().back().getOperand(0).getDefiningOp<arith::ExtFOp>();
  auto narrow = widened ? widened.getIn().getDefiningOp<nn::ExtractOp>() : nullptr;
  if (!narrow || !nn::constantOf(narrow.getSource()) ||
      narrow.getSource().getType().getNumElements() < kFewestToKeepNarrow)
    return failure();
  rewriter.replaceOp(read, cloneBody(rewriter, map.getBody(), read.getIndices()));
  return success();
}

struct FoldWeights : impl::FoldWeightsPassBase<FoldWeights> {
  void runOnOperation() override {
    int64_t budget = kSpareElements;
    getOperation().walk([&](arith::ConstantOp constant) {
      if (auto weight = dyn_cast<ElementsAttr>(constant.getValue()))
        budget += kLargestGrowth * weight.getNumElements();
    });
    RewritePatternSet patterns(&getContext());
    patterns.add<Fold<nn::ViewOp>, Fold<nn::ConcatOp>>(&getContext(), budget);
    patterns.add(widenWhereRead);
    simplify(getOperation(), std::move(patterns));
  }
};

} // namespace
} // namespace eddy
