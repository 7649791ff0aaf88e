#include "dialects/kernel/Ops.h"

#include <mlir/IR/BuiltinTypeInterfaces.h>

using namespace mlir;

namespace eddy::kernel {
namespace {

LogicalResult verifyList(Operation *op, StringRef name, ValueRange open, ArrayRef<int64_t> all) {
  if (llvm::count_if(all, ShapedType::isDynamic) != std::ssize(open))
    return op->emitOpError() << "needs one value for each of its open " << name;
  return success();
}

LogicalResult verifyLoops(Operation *op, StringRef name, ValueRange open, ArrayRef<int64_t> all) {
  if (all.empty() ||
      !llvm::all_of(all, [](int64_t size) { return size >= 0 || ShapedType::isDynamic(size); }))
    return op->emitOpError() << "needs one or more " << name << ", none of them negative";
  return verifyList(op, name, open, all);
}

template <typename Op>
LogicalResult verifyBothLoops(Op op) {
  return failure(failed(verifyLoops(op, "sizes", op.getSizes(), op.getStaticSizes())) ||
                 failed(verifyLoops(op, "extents", op.getExtents(), op.getStaticExtents())));
}

LogicalResult verifyStrides(Operation *user, Value view, size_t loops) {
  auto made = view.getDefiningOp<ViewOp>();
  if (!made || made.getStaticStrides().size() != loops)
    return user->emitOpError() << "needs a kernel.view with " << loops << " strides";
  return success();
}

TypeRange yieldedBy(Region &region) { return region.front().back().getOperandTypes(); }

/// The region takes an index for each of `loops` and then `given`.
LogicalResult verifyRegion(Region &region, size_t loops, TypeRange given, TypeRange yielded) {
  Operation *form = region.getParentOp();
  SmallVector<Type> arguments(loops, IntegerType::get(form->getContext(), 64));
  llvm::append_range(arguments, given);
  if (!llvm::equal(region.getArgumentTypes(), arguments) || !isa<YieldOp>(region.front().back()) ||
      !llvm::equal(yieldedBy(region), yielded))
    return form->emitOpError() << "needs a region that takes (" << arguments << ") and yields ("
                               << yielded << ")";
  for (Operation &op : region.front())
    if (isa<ReadOp, WriteOp>(op) && failed(verifyStrides(&op, op.getOperands().back(), loops)))
      return failure();
  return success();
}

template <typename Op>
LogicalResult verifyReduction(Op op) {
  if (failed(verifyBothLoops(op)))
    return failure();
  size_t parallel = op.getStaticSizes().size(), reduced = op.getStaticExtents().size();
  TypeRange terms = yieldedBy(op.getTerms());
  if (terms.size() != op.getCombiners().size())
    return op.emitOpError("needs one term for each combiner");
  SmallVector<Type> results;
  for (auto [number, term] : llvm::zip_equal(op.getCombiners(), terms)) {
    std::optional<nn::Combiner> combiner = nn::symbolizeCombiner(number);
    if (!combiner)
      return op.emitOpError() << "has no combiner with the number " << number;
    if (failed(nn::verifyTerms(op, *combiner, term, reduced)))
      return failure();
    results.push_back(nn::locates(*combiner) ? IntegerType::get(op.getContext(), 64) : term);
  }
  return failure(failed(verifyRegion(op.getTerms(), parallel + reduced, {}, terms)) ||
                 failed(verifyRegion(op.getEpilogue(), parallel, results, {})));
}

bool widensTo(Type factor, Type sum) {
  return (isa<FloatType>(sum) || !isa<FloatType>(factor)) &&
         factor.getIntOrFloatBitWidth() <= sum.getIntOrFloatBitWidth();
}

LogicalResult verifyEncodedWeight(ContractionOp op, EncodingAttr encoding) {
  ArrayRef<int64_t> terms = op.getStaticExtents();
  if (encoding.getStoredType() != op.getRight().getType().getElementType())
    return op.emitOpError("needs a weight with the elements of its encoding");
  if (ShapedType::isDynamicShape(terms) ||
      terms.back() % std::max(encoding.getGroup(), encoding.getBlock()) != 0)
    return op.emitOpError("needs a fixed number of whole groups of terms");
  if (encoding.getBlock() && (terms.size() > 1 || !op.getLeft().getType().getElementType().isF32()))
    return op.emitOpError("needs one axis of f32 terms for a weight in blocks");
  if (encoding.hasByteGroups() &&
      (!op.getLeft().getType().getElementType().isInteger(8) || !op.getSumType().isInteger(32) ||
       op.getLeft().getDefiningOp<ViewOp>().getStaticStrides().back() != 1))
    return op.emitOpError("needs consecutive bytes on the left and an i32 sum for groups of four");
  ArrayRef<int64_t> strides = op.getRight().getDefiningOp<ViewOp>().getStaticStrides();
  for (size_t inner : llvm::seq(terms.size() + 1))
    if (strides[strides.size() - inner - 1] != llvm::product_of(terms.take_back(inner)) &&
        (inner == terms.size() || terms[terms.size() - inner - 1] != 1))
      return op.emitOpError("needs the terms of each column of its weight to be consecutive");
  return success();
}

} // namespace

LogicalResult EncodingAttr::verify(function_ref<InFlightDiagnostic()> emitError, Type element,
                                   int64_t panel, int64_t group, bool marks, int64_t block,
                                   Type zeroPoints, DenseF32ArrayAttr levels, bool rounds) {
  if (!element.isIntOrFloat() || panel < 1 || group < 1)
    return emitError() << "an encoding needs a number type, and a positive panel and group";
  bool fillsWords = element.isInteger() && element.getIntOrFloatBitWidth() <= 8 &&
                    element.getIntOrFloatBitWidth() * group == 32 && panel % 4 == 0;
  if (block == 0 ? zeroPoints || levels || rounds : block < 0 || block % group != 0 || !fillsWords)
    return emitError() << "zero points, levels and rounding need blocks, and blocks need codes "
                          "that fill whole words";
  if (zeroPoints && !zeroPoints.isInteger(8) && !zeroPoints.isF32())
    return emitError() << "zero points are i8 or f32";
  if (levels && (zeroPoints || rounds || levels.size() != int64_t{1} << (32 / group)))
    return emitError()
           << "there must be a level for each code, and then no zero points or rounding";
  bool hasByteGroups = block == 0 && group == 4;
  if (hasByteGroups ? !element.isInteger(8) : marks)
    return emitError() << "marks need groups of four, and those need bytes";
  return success();
}

LogicalResult DecodeOp::verify() {
  ArrayRef<int64_t> shape = getType().getShape();
  if (getTerms() >= shape.size() || getType().getElementType() != getEncoding().getDecodedType() ||
      getEncoding().storageOf(shape, getTerms()) != getSource().getType())
    return emitOpError() << "cannot get " << getType() << " from " << getSource().getType();
  return success();
}

LogicalResult ViewOp::verify() {
  return verifyList(*this, "strides", getStrides(), getStaticStrides());
}

LogicalResult ReadOp::verify() {
  if (!isa<Form>((*this)->getParentOp()))
    return emitOpError("must stand directly in a region of a form");
  return success();
}

LogicalResult WriteOp::verify() {
  Operation *parent = (*this)->getParentOp();
  if (!isa<Form>(parent) || (*this)->getParentRegion() != &parent->getRegions().back())
    return emitOpError("must stand directly in the last region of a form");
  return success();
}

LogicalResult MapOp::verifyRegions() {
  return failure(failed(verifyLoops(*this, "sizes", getSizes(), getStaticSizes())) ||
                 failed(verifyRegion(getBody(), getStaticSizes().size(), {}, {})));
}

LogicalResult OrderedOp::verifyRegions() {
  size_t loops = getStaticExtents().size() + getStaticSizes().size();
  return failure(failed(verifyBothLoops(*this)) || failed(verifyRegion(getBody(), loops, {}, {})));
}

LogicalResult ReduceOp::verifyRegions() { return verifyReduction(*this); }

LogicalResult WindowOp::verifyRegions() {
  if (failed(verifyReduction(*this)))
    return failure();
  if (getStaticSizes().size() < 2 || ShapedType::isDynamicShape(getStaticExtents()) ||
      llvm::product_of(getStaticExtents(), 1.0) > kMostWindowTerms)
    return emitOpError() << "needs a loop to slide along, and a fixed number of terms, at most "
                         << kMostWindowTerms;
  if (getGuard().empty() != getInterior().empty())
    return emitOpError("needs both a guard and an interior, or neither");
  if (getGuard().empty())
    return success();
  size_t loops = getTerms().getNumArguments();
  if (failed(verifyRegion(getGuard(), loops, {}, IntegerType::get(getContext(), 1))) ||
      failed(verifyRegion(getInterior(), loops, {}, yieldedBy(getTerms()))))
    return failure();
  if (!getGuard().getArgument(getStaticSizes().size() - 1).use_empty() ||
      !llvm::all_of(getGuard().front(), [](Operation &op) { return isPure(&op); }))
    return emitOpError("needs a guard that depends on neither memory nor the column");
  return success();
}

LogicalResult ContractionOp::verifyRegions() {
  if (failed(verifyBothLoops(*this)))
    return failure();
  if (getEpilogue().getNumArguments() == 0 || !isSumType(getSumType()))
    return emitOpError("needs an epilogue that takes an f32, f64 or i32 sum");
  size_t parallel = getStaticSizes().size();
  for (TypedValue<ViewType> factor : {getLeft(), getRight()}) {
    if (failed(verifyStrides(*this, factor, parallel + getStaticExtents().size())))
      return failure();
    Type element = factor == getRight() && getEncodingAttr() ? getEncodingAttr().getDecodedType()
                                                             : factor.getType().getElementType();
    if (!widensTo(element, getSumType()))
      return emitOpError() << "cannot widen " << element << " to " << getSumType();
  }
  if (getLeft().getDefiningOp<ViewOp>().getStaticStrides()[parallel - 1] != 0)
    return emitOpError("needs a left factor that is the same for all columns");
  if (llvm::is_contained(getStaticExtents(), 0))
    return emitOpError("needs terms");
  if (EncodingAttr encoding = getEncodingAttr();
      encoding && failed(verifyEncodedWeight(*this, encoding)))
    return failure();
  return verifyRegion(getEpilogue(), parallel, getSumType(), {});
}

LogicalResult AttentionOp::verifyRegions() {
  return failure(
      failed(verifyLoops(*this, "sizes", getSizes(), getStaticSizes())) ||
      failed(nn::verifyAttention(*this, getStaticSizes(), getBatch(), getFeatures(), {})));
}

} // namespace eddy::kernel
