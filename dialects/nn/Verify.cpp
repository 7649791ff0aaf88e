#include "dialects/nn/Ops.h"

using namespace mlir;

namespace eddy::nn {
namespace {

LogicalResult verifyAxis(Operation *op, uint64_t axis, RankedTensorType type) {
  if (axis >= static_cast<uint64_t>(type.getRank()))
    return op->emitOpError() << "has axis " << static_cast<int64_t>(axis) << ", but " << type
                             << " has no such axis";
  return success();
}

LogicalResult verifyIndices(Operation *op, ValueRange indices, RankedTensorType type) {
  if (std::ssize(indices) != type.getRank())
    return op->emitOpError() << "has " << indices.size() << " indices for " << type;
  return success();
}

LogicalResult verifyAccess(Operation *op, ValueRange indices, Type element) {
  auto scatter = op->getParentOfType<ScatterOp>();
  if (!scatter)
    return op->emitOpError("must be inside nn.scatter");
  if (element != scatter.getType().getElementType())
    return op->emitOpError() << "has type " << element << " in a scatter of " << scatter.getType();
  return verifyIndices(op, indices, scatter.getType());
}

bool isScalarWork(Operation *op) {
  return isa<ExtractOp, DimOp, LoadOp, StoreOp, YieldOp>(op) ||
         llvm::is_contained({"arith", "math", "scf"}, op->getName().getDialectNamespace());
}

/// A body takes `indices` indices and maybe one more value, and yields an `element` or nothing.
LogicalResult verifyBody(Operation *op, Region &body, size_t indices, Type element,
                         Type extra = {}) {
  SmallVector<Type> expected(indices, IntegerType::get(op->getContext(), 64));
  if (extra)
    expected.push_back(extra);
  if (!llvm::equal(body.getArgumentTypes(), expected))
    return op->emitOpError() << "needs a region that takes (" << expected << ")";
  auto yield = dyn_cast<YieldOp>(body.front().getTerminator());
  if (!yield || (yield.getValue() ? yield.getValue().getType() : Type()) != element) {
    if (element)
      return op->emitOpError() << "needs a region that yields " << element;
    return op->emitOpError("needs a region that yields nothing");
  }
  WalkResult result = body.walk([&](Operation *inner) -> WalkResult {
    if (isScalarWork(inner))
      return WalkResult::advance();
    return inner->emitOpError() << "is not scalar work, so it cannot be inside " << op->getName();
  });
  return failure(result.wasInterrupted());
}

bool isLinear(AffineExpr expr) {
  auto binary = dyn_cast<AffineBinaryOpExpr>(expr);
  if (!binary)
    return true;
  AffineExpr lhs = binary.getLHS();
  AffineExpr rhs = binary.getRHS();
  bool scales = expr.getKind() == AffineExprKind::Mul &&
                (lhs.isSymbolicOrConstant() || rhs.isSymbolicOrConstant());
  return (scales || expr.getKind() == AffineExprKind::Add) && isLinear(lhs) && isLinear(rhs);
}

} // namespace

LogicalResult verifySizeCount(Operation *op) {
  size_t dynamic = 0;
  for (Type type : op->getResultTypes())
    dynamic += cast<RankedTensorType>(type).getNumDynamicDims();
  size_t listed = cast<SizedOp>(op).getSizes().size();
  if (listed != dynamic)
    return op->emitOpError() << "lists " << listed << " sizes for " << dynamic << " dynamic axes";
  return success();
}

LogicalResult DimOp::verify() { return verifyAxis(*this, getAxis(), getSource().getType()); }

LogicalResult ExtractOp::verify() {
  return verifyIndices(*this, getIndices(), getSource().getType());
}

LogicalResult LoadOp::verify() { return verifyAccess(*this, getIndices(), getType()); }

LogicalResult StoreOp::verify() { return verifyAccess(*this, getIndices(), getValue().getType()); }

LogicalResult ViewOp::verify() {
  AffineMap map = getMap();
  if (map.getNumDims() != getType().getRank() ||
      map.getNumResults() != getSource().getType().getRank())
    return emitOpError("needs a map from the result's indices to the source's");
  if (map.getNumSymbols() != getSymbols().size())
    return emitOpError() << "has " << getSymbols().size() << " values for " << map.getNumSymbols()
                         << " symbols";
  if (!llvm::all_of(map.getResults(), isLinear))
    return emitOpError("needs a map that is linear in its dimensions");
  return success();
}

LogicalResult ReshapeOp::verify() {
  RankedTensorType source = getSource().getType();
  if (source.hasStaticShape() && getType().hasStaticShape() &&
      source.getNumElements() != getType().getNumElements())
    return emitOpError() << "changes the number of elements from " << source << " to " << getType();
  return success();
}

LogicalResult ConcatOp::verify() {
  if (getPieces().empty())
    return emitOpError("needs a piece");
  for (Type piece : getPieces().getTypes())
    if (cast<RankedTensorType>(piece).getRank() != getType().getRank() ||
        getElementTypeOrSelf(piece) != getType().getElementType())
      return emitOpError() << "joins " << piece << " into " << getType();
  return verifyAxis(*this, getAxis(), getType());
}

LogicalResult MapOp::verifyRegions() {
  return verifyBody(*this, getBody(), getType().getRank(), getType().getElementType());
}

LogicalResult verifyTerms(Operation *op, Combiner combiner, Type type, size_t axes) {
  if (locates(combiner) ? type.isInteger(1) : isa<FloatType>(type) && combiner > Combiner::Min)
    return op->emitOpError() << "cannot combine " << type << " by " << stringifyEnum(combiner);
  if (locates(combiner) && axes > 1)
    return op->emitOpError() << "cannot take " << stringifyEnum(combiner) << " over several axes";
  return success();
}

LogicalResult ReduceOp::verifyRegions() {
  if (!getEpilogue().empty() && getEpilogue().getNumArguments() == 0)
    return emitOpError("needs an epilogue that takes the combined value");
  Type combined = getCombinedType(), term = combined;
  if (locates(getCombiner()) && !combined.isInteger(64))
    return emitOpError("gives indices, which are i64");
  if (Operation &yield = getBody().front().back(); locates(getCombiner()) && yield.getNumOperands())
    term = yield.getOperand(0).getType();
  size_t rank = getType().getRank();
  if (failed(verifyTerms(*this, getCombiner(), term, getExtents().size())) ||
      (!getEpilogue().empty() &&
       failed(verifyBody(*this, getEpilogue(), rank, getType().getElementType(), combined))))
    return failure();
  return verifyBody(*this, getBody(), rank + getExtents().size(), term);
}

LogicalResult verifyAttention(Operation *op, ArrayRef<int64_t> shape, uint64_t batch,
                              uint64_t features, TypeRange result) {
  if (shape.size() < 2 || batch > shape.size() - 2)
    return op->emitOpError("needs axes of rows and columns after its batch");
  if (shape.back() < 1 || shape.back() > kMostAttentionFeatures || features < 1 ||
      features > static_cast<uint64_t>(kMostAttentionFeatures - shape.back()))
    return op->emitOpError() << "needs fixed numbers of features and columns, at most "
                             << kMostAttentionFeatures << " together";
  Builder types(op);
  Type real = types.getF32Type();
  // For each region, the indices and then the floats that it takes.
  std::array<std::pair<size_t, size_t>, 5> counts{
      {{shape.size(), 0}, {batch + 2, 0}, {shape.size(), 1}, {batch + 2, 0}, {shape.size(), 2}}};
  for (auto [region, count] : llvm::zip_equal(op->getRegions(), counts)) {
    SmallVector<Type> taken(count.first, types.getI64Type());
    taken.append(count.second, real);
    TypeRange yielded = &region == &op->getRegions().back() ? result : TypeRange(real);
    if (!llvm::equal(region.getArgumentTypes(), taken) ||
        !llvm::equal(region.front().back().getOperandTypes(), yielded))
      return op->emitOpError() << "needs a region that takes (" << taken << ") and yields ("
                               << yielded << ")";
  }
  return success();
}

LogicalResult AttentionOp::verifyRegions() {
  return verifyAttention(*this, getType().getShape(), getBatch(), getFeatures(),
                         getType().getElementType());
}

LogicalResult ScatterOp::verifyRegions() {
  if (getIndependent() > getExtents().size())
    return emitOpError("has more independent indices than extents");
  return verifyBody(*this, getBody(), getExtents().size(), Type());
}

LogicalResult SequenceJoinOp::verify() { return verifyAxis(*this, getAxis(), getType()); }

} // namespace eddy::nn
