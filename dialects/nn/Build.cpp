#include "dialects/nn/Build.h"

#include "dialects/nn/Constants.h"

#include <mlir/Dialect/Utils/StaticValueUtils.h>

using namespace mlir;

namespace eddy::nn {
namespace {

void buildBody(OpBuilder &builder, Region &region, size_t indices, BodyBuilder body,
               Type extra = {}) {
  OpBuilder::InsertionGuard guard(builder);
  Location loc = region.getLoc();
  SmallVector<Type> types(indices, builder.getI64Type());
  if (extra)
    types.push_back(extra);
  Block *block = builder.createBlock(&region, {}, types, SmallVector<Location>(types.size(), loc));
  Value element = body(block->getArguments());
  builder.setInsertionPointToEnd(block);
  YieldOp::create(builder, loc, element);
}

} // namespace

OpFoldResult knownSize(Value tensor, int64_t axis) {
  auto type = cast<RankedTensorType>(tensor.getType());
  if (!type.isDynamicDim(axis))
    return Builder(tensor.getContext()).getI64IntegerAttr(type.getDimSize(axis));
  while (auto scatter = tensor.getDefiningOp<ScatterOp>())
    tensor = scatter.getDestination();
  auto producer = tensor.getDefiningOp<SizedOp>();
  if (!producer)
    return {};
  size_t position = type.getDynamicDimIndex(axis);
  for (Value earlier : producer->getResults().take_front(cast<OpResult>(tensor).getResultNumber()))
    position += cast<RankedTensorType>(earlier.getType()).getNumDynamicDims();
  return producer.getSizes()[position];
}

Value createIndex(OpBuilder &builder, Location loc, int64_t value) {
  return arith::ConstantIntOp::create(builder, loc, value, 64);
}

Value createDim(OpBuilder &builder, Location loc, Value tensor, int64_t axis) {
  return builder.createOrFold<DimOp>(loc, tensor, axis);
}

SmallVector<Value> createDims(OpBuilder &builder, Location loc, Value tensor) {
  return llvm::map_to_vector(llvm::seq(cast<RankedTensorType>(tensor.getType()).getRank()),
                             [&](int64_t axis) { return createDim(builder, loc, tensor, axis); });
}

Shape::Shape(ValueRange sizes, Type element) {
  SmallVector<int64_t> shape;
  for (Value size : sizes) {
    // A negative size stands behind a check that fails, and must not reach a type.
    int64_t constant = getConstantIntValue(size).value_or(-1);
    shape.push_back(constant < 0 ? ShapedType::kDynamic : constant);
    if (constant < 0)
      dynamicSizes.push_back(size);
  }
  type = RankedTensorType::get(shape, element);
}

Value createExtract(OpBuilder &builder, Location loc, Value tensor, ValueRange indices) {
  auto view = tensor.getDefiningOp<ViewOp>();
  if (!view)
    return builder.createOrFold<ExtractOp>(loc, tensor, indices);
  Polynomials dims = polynomialsOf(indices);
  Polynomials symbols = polynomialsOf(view.getSymbols());
  auto sourceIndices = llvm::map_to_vector(view.getMap().getResults(), [&](AffineExpr expr) {
    return Polynomial::of(expr, dims, symbols).build(builder, loc);
  });
  return createExtract(builder, loc, view.getSource(), sourceIndices);
}

SmallVector<Value> createDynamicSizes(OpBuilder &builder, Location loc, Value tensor, Type type) {
  SmallVector<Value> sizes;
  for (auto [axis, size] : llvm::enumerate(cast<RankedTensorType>(type).getShape()))
    if (ShapedType::isDynamic(size))
      sizes.push_back(createDim(builder, loc, tensor, static_cast<int64_t>(axis)));
  return sizes;
}

Value createCast(OpBuilder &builder, Location loc, Value tensor, Type type) {
  if (tensor.getType() == type)
    return tensor;
  return ReshapeOp::create(builder, loc, type, tensor,
                           createDynamicSizes(builder, loc, tensor, type));
}

Value createView(OpBuilder &builder, Location loc, Value source, AffineMap map, ValueRange symbols,
                 ValueRange sizes) {
  Shape shape(sizes, getElementTypeOrSelf(source));
  return builder.createOrFold<ViewOp>(loc, shape.type, source, map, symbols, shape.dynamicSizes);
}

Value createReshape(OpBuilder &builder, Location loc, Value source, ValueRange sizes) {
  Shape shape(sizes, getElementTypeOrSelf(source));
  return builder.createOrFold<ReshapeOp>(loc, shape.type, source, shape.dynamicSizes);
}

Value createEmpty(OpBuilder &builder, Location loc, ValueRange sizes, Type element) {
  Shape shape(sizes, element);
  return EmptyOp::create(builder, loc, shape.type, shape.dynamicSizes);
}

MapOp createMap(OpBuilder &builder, Location loc, ValueRange sizes, Type element,
                BodyBuilder body) {
  Shape shape(sizes, element);
  auto map = MapOp::create(builder, loc, shape.type, shape.dynamicSizes);
  buildBody(builder, map.getBody(), sizes.size(), body);
  return map;
}

ReduceOp createReduce(OpBuilder &builder, Location loc, Combiner combiner, ValueRange sizes,
                      ValueRange extents, Type element, BodyBuilder body) {
  Shape shape(sizes, element);
  auto reduce = ReduceOp::create(builder, loc, shape.type, combiner, shape.dynamicSizes, extents);
  buildBody(builder, reduce.getBody(), sizes.size() + extents.size(), body);
  return reduce;
}

ScatterOp createScatter(OpBuilder &builder, Location loc, Value destination, ValueRange extents,
                        int64_t independent, function_ref<void(ValueRange)> body) {
  auto scatter = ScatterOp::create(builder, loc, destination, extents, independent);
  buildBody(builder, scatter.getBody(), extents.size(), [&](ValueRange indices) {
    body(indices);
    return Value();
  });
  return scatter;
}

void addEpilogue(OpBuilder &builder, ReduceOp reduce, BodyBuilder body) {
  RankedTensorType type = reduce.getType();
  buildBody(builder, reduce.getEpilogue(), type.getRank(), body, type.getElementType());
  reduce.getResult().setType(
      type.clone(reduce.getEpilogue().front().back().getOperand(0).getType()));
}

StridedAccess accessOf(ViewOp view) {
  Polynomials symbols = polynomialsOf(view.getSymbols());
  auto positionOf = [&](ArrayRef<Polynomial> index) {
    return positionIn(view.getSource(),
                      llvm::map_to_vector<4>(view.getMap().getResults(), [&](AffineExpr expr) {
                        return Polynomial::of(expr, index, symbols);
                      }));
  };
  Polynomials index(view.getType().getRank());
  StridedAccess access{positionOf(index), {}};
  for (Polynomial &step : index) {
    step = 1;
    access.strides.push_back(positionOf(index) - access.offset);
    step = 0;
  }
  return access;
}

TypedAttr evaluate(ViewOp view, TypedAttr source) {
  std::optional<SmallVector<int64_t>> layout = accessOf(view).asConstants();
  if (!layout || !view.getType().hasStaticShape())
    return {};
  int64_t offset = layout->pop_back_val();
  return stridedCopy(source, view.getType(), *layout, offset);
}

} // namespace eddy::nn
