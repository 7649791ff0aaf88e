#include "dialects/nn/Build.h"
#include "dialects/nn/Constants.h"
#include "passes/Passes.h"
#include "passes/Rewriting.h"

using namespace mlir;

namespace eddy {

#define GEN_PASS_DEF_FOLDWEIGHTSPASS
#include "passes/Passes.h.inc"

namespace {

LogicalResult replaceByConstant(Operation *op, TypedAttr value, PatternRewriter &rewriter) {
  if (value)
    rewriter.replaceOpWithNewOp<arith::ConstantOp>(op, value);
  return success(value != nullptr);
}

LogicalResult foldView(nn::ViewOp view, PatternRewriter &rewriter) {
  TypedAttr source = nn::constantOf(view.getSource());
  if (!source || !view.getType().hasStaticShape() ||
      view.getType().getNumElements() > view.getSource().getType().getNumElements())
    return failure();
  return replaceByConstant(view, nn::evaluate(view, source), rewriter);
}

LogicalResult foldConcat(nn::ConcatOp concat, PatternRewriter &rewriter) {
  SmallVector<Attribute> pieces(llvm::map_range(concat.getPieces(), nn::constantOf));
  if (!concat.getType().hasStaticShape() || llvm::is_contained(pieces, Attribute()))
    return failure();
  auto axis = static_cast<int64_t>(concat.getAxis());
  return replaceByConstant(concat, nn::concatenate(pieces, axis, concat.getType()), rewriter);
}

struct FoldWeights : impl::FoldWeightsPassBase<FoldWeights> {
  void runOnOperation() override {
    RewritePatternSet patterns(&getContext());
    patterns.add(foldView).add(foldConcat);
    simplify(getOperation(), std::move(patterns));
  }
};

} // namespace
} // namespace eddy
