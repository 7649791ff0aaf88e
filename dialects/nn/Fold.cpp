#include "dialects/nn/Build.h"
#include "dialects/nn/Constants.h"

#include <mlir/Dialect/Utils/StaticValueUtils.h>
#include <mlir/IR/DialectResourceBlobManager.h>

using namespace mlir;

namespace eddy::nn {
namespace {

bool isSmall(RankedTensorType type) {
  return type.hasStaticShape() && type.getNumElements() <= kSmallConstantElements;
}

/// The row-major position that `indices` name, if it is known and in range.
std::optional<int64_t> constantPosition(RankedTensorType type, ArrayRef<Attribute> indices) {
  if (!type.hasStaticShape())
    return std::nullopt;
  int64_t position = 0;
  for (auto [size, index] : llvm::zip_equal(type.getShape(), indices)) {
    int64_t at = size == 1 ? 0 : -1;
    if (auto known = dyn_cast_if_present<IntegerAttr>(index))
      at = known.getInt();
    if (at < 0 || at >= size)
      return std::nullopt;
    position = position * size + at;
  }
  return position;
}

/// The map of the view that a reshape equals, if it only splits axes and adds or drops unit ones.
AffineMap splittingMap(ReshapeOp reshape, PatternRewriter &rewriter) {
  Polynomials parts = sizesOf(reshape);
  SmallVector<AffineExpr> indices;
  size_t next = 0;
  for (const Polynomial &whole : sizesOf(reshape.getSource())) {
    AffineExpr index = rewriter.getAffineConstantExpr(0);
    for (Polynomial covered = 1; covered != whole; covered = covered * parts[next++]) {
      if (next == parts.size())
        return {};
      std::optional<int64_t> part = parts[next].asConstant();
      if (!part && covered != 1)
        return {};
      if (part != 1)
        index = index * part.value_or(0) + rewriter.getAffineDimExpr(next);
    }
    indices.push_back(index);
  }
  if (productOf(ArrayRef(parts).drop_front(next)) != 1)
    return {};
  return AffineMap::get(parts.size(), 0, indices, rewriter.getContext());
}

/// If a reshape keeps all sizes but one, it keeps that too. As a view it then saves the copy that a
/// strided source would need.
bool restatesSizeOfStridedView(ReshapeOp reshape) {
  auto view = reshape.getSource().getDefiningOp<ViewOp>();
  if (!view || view.getType().getRank() != reshape.getType().getRank())
    return false;
  Polynomials sizes = sizesOf(view);
  size_t differing = 0;
  for (auto [before, after] : llvm::zip_equal(sizes, sizesOf(reshape)))
    differing += before != after;
  return differing <= 1 && !accessOf(view).isDense(sizes);
}

/// Puts constant symbols into the map, and zero for the index along an axis of size 1.
bool simplifyMap(ViewOp view) {
  Builder builder(view.getContext());
  SmallVector<AffineExpr> dims;
  for (auto [axis, size] : llvm::enumerate(view.getType().getShape()))
    dims.push_back(size == 1 ? builder.getAffineConstantExpr(0) : builder.getAffineDimExpr(axis));
  SmallVector<AffineExpr> symbols;
  SmallVector<Value> kept;
  for (Value symbol : view.getSymbols()) {
    std::optional<int64_t> constant = getConstantIntValue(symbol);
    symbols.push_back(constant ? builder.getAffineConstantExpr(*constant)
                               : builder.getAffineSymbolExpr(kept.size()));
    if (!constant)
      kept.push_back(symbol);
  }
  AffineMap map = view.getMap().replaceDimsAndSymbols(dims, symbols, dims.size(), kept.size());
  if (map == view.getMap())
    return false;
  view.setMap(map);
  view.getSymbolsMutable().assign(kept);
  return true;
}

} // namespace

OpFoldResult DimOp::fold(FoldAdaptor) {
  return knownSize(getSource(), static_cast<int64_t>(getAxis()));
}

OpFoldResult ExtractOp::fold(FoldAdaptor adaptor) {
  if (auto splat = dyn_cast_if_present<SplatElementsAttr>(adaptor.getSource()))
    return splat.getSplatValue<Attribute>();
  std::optional<int64_t> position = constantPosition(getSource().getType(), adaptor.getIndices());
  if (!position)
    return {};
  if (adaptor.getSource())
    return constantElement(cast<TypedAttr>(adaptor.getSource()), *position);
  Value source = getSource();
  if (auto reshape = source.getDefiningOp<ReshapeOp>())
    source = reshape.getSource();
  auto scalars = source.getDefiningOp<FromScalarsOp>();
  if (scalars && *position < std::ssize(scalars.getElements()))
    return scalars.getElements()[*position];
  return {};
}

LogicalResult ExtractOp::canonicalize(ExtractOp op, PatternRewriter &rewriter) {
  if (!op.getSource().getDefiningOp<ViewOp>())
    return failure();
  rewriter.replaceOp(op, createExtract(rewriter, op.getLoc(), op.getSource(), op.getIndices()));
  return success();
}

OpFoldResult FromScalarsOp::fold(FoldAdaptor adaptor) {
  if (!llvm::all_of(adaptor.getElements(), llvm::IsaAndPresentPred<IntegerAttr, FloatAttr>))
    return {};
  return DenseElementsAttr::get(getType(), adaptor.getElements());
}

OpFoldResult ViewOp::fold(FoldAdaptor adaptor) {
  bool changed = false;
  if (auto inner = getSource().getDefiningOp<ViewOp>()) {
    auto symbols = llvm::to_vector(inner.getSymbols());
    llvm::append_range(symbols, getSymbols());
    setMap(inner.getMap().compose(getMap()));
    getSymbolsMutable().assign(symbols);
    getSourceMutable().set(inner.getSource());
    changed = true;
  }
  changed |= simplifyMap(*this);

  if (getType() == getSource().getType()) {
    Polynomials sizes = sizesOf(*this);
    StridedAccess access = accessOf(*this);
    if (sizes == sizesOf(getSource()) && access.offset == 0 && access.isDense(sizes))
      return getSource();
  }
  if (TypedAttr constant = constantOf(getSource()); constant && isSmall(getType()))
    if (TypedAttr value = evaluate(*this, constant))
      return value;
  return changed ? getResult() : OpFoldResult();
}

OpFoldResult ReshapeOp::fold(FoldAdaptor adaptor) {
  auto source = cast_if_present<ElementsAttr>(adaptor.getSource());
  if (source && getType().hasStaticShape() &&
      getType().getNumElements() == source.getNumElements()) {
    if (auto resource = dyn_cast<DenseResourceElementsAttr>(source))
      return DenseResourceElementsAttr::get(getType(), resource.getRawHandle());
    return cast<DenseElementsAttr>(source).reshape(getType());
  }
  if (getType() == getSource().getType() && sizesOf(*this) == sizesOf(getSource()))
    return getSource();
  auto inner = getSource().getDefiningOp<ReshapeOp>();
  // A reshape that cannot succeed stands behind a check that fails, and must stay well typed.
  if (!inner || (getType().hasStaticShape() && inner.getSource().getType().hasStaticShape() &&
                 getType().getNumElements() != inner.getSource().getType().getNumElements()))
    return {};
  getSourceMutable().set(inner.getSource());
  return getResult();
}

LogicalResult ReshapeOp::canonicalize(ReshapeOp op, PatternRewriter &rewriter) {
  AffineMap map = restatesSizeOfStridedView(op)
                      ? rewriter.getMultiDimIdentityMap(op.getType().getRank())
                      : splittingMap(op, rewriter);
  if (!map)
    return failure();
  rewriter.replaceOpWithNewOp<ViewOp>(op, op.getType(), op.getSource(), map, ValueRange(),
                                      op.getSizes());
  return success();
}

OpFoldResult ConcatOp::fold(FoldAdaptor adaptor) {
  if (getPieces().size() == 1 && getPieces()[0].getType() == getType())
    return getPieces()[0];
  if (!isSmall(getType()) || llvm::is_contained(adaptor.getPieces(), Attribute()))
    return {};
  return concatenate(adaptor.getPieces(), static_cast<int64_t>(getAxis()), getType());
}

OpFoldResult SequenceLengthOp::fold(FoldAdaptor) {
  // A bound keeps a long chain of insertions from costing quadratic time.
  constexpr int64_t kLongestChain = 256;
  Value sequence = getSequence();
  for (int64_t length = 0; length <= kLongestChain; ++length) {
    if (sequence.getDefiningOp<SequenceEmptyOp>())
      return IntegerAttr::get(getType(), length);
    auto insert = sequence.getDefiningOp<SequenceInsertOp>();
    if (!insert)
      break;
    sequence = insert.getSequence();
  }
  return {};
}

} // namespace eddy::nn
