#include "compiler/frontend/onnx/operators/quantised/Linear.h"

#include "compiler/frontend/onnx/emit/Minifloats.h"
#include "compiler/frontend/onnx/operators/Expansion.h"

#include <mlir/Dialect/Arith/IR/Arith.h>

namespace eddy::importer {
namespace {

using enum ElementType;

/// `x` with the scales and zero points of QuantizeLinear or DequantizeLinear.
Quantised withParameters(const Node &node, const Tensor &x) {
  int64_t axis = node.integer("axis", 1), block = node.integer("block_size", 0);
  if (block < 0)
    reject("'block_size' cannot be {}", block);
  auto hasBlocks = [&](size_t input) {
    return block > 0 && node.hasInput(input) && !node.input(input).count().is(1);
  };
  auto read = [&](size_t input, llvm::StringRef role) {
    if (!hasBlocks(input))
      return parameter(node, input, x.shape(), axis);
    axis = checkedAxis(axis, x.rank());
    return requireShape(node.input(input),
                        replaced(x.shape(), axis, divideRoundingUp(x.size(axis), block)), role);
  };
  Tensor scales = read(1, "the scale"), zeroPoints = read(2, "the zero point");
  if (!hasBlocks(1) && !hasBlocks(2))
    return {{x, zeroPoints}, scales};
  return {{x, zeroPoints}, scales, block, axis};
}

std::optional<ElementType> chosenType(const Node &node, llvm::StringRef attribute) {
  return node.flag(attribute) ? std::optional(node.elementType(attribute)) : std::nullopt;
}

ElementType quantizedType(const Node &node) {
  std::optional<ElementType> chosen = chosenType(node, "output_dtype");
  ElementType type = node.hasInput(2) ? node.datum(2).element : chosen.value_or(UInt8);
  if (chosen.value_or(type) != type)
    reject("'output_dtype' is {}, but the zero point is {}", *chosen, type);
  if (type == Bool || type == Float8E8M0 || bitWidth(type) > (isFloat(type) ? 8 : 16))
    reject("it cannot quantise to {}", type);
  return type;
}

/// Whether quantising gives back the codes that `x` came from.
bool restoresCodes(const Tensor &x, const Quantised &wanted, ElementType type) {
  const Quantised *source = x.quantised.get();
  if (!source || x.type() != Float || source->codes.values.type() != type || isFloat(type) ||
      !source->variesOnlyAlong({}) || !wanted.variesOnlyAlong({}))
    return false;
  std::optional<double> scale = wanted.scales.item().constantReal();
  return scale > 0x1p-100 && scale < 0x1p100 && scale == source->scales.item().constantReal() &&
         (wanted.codes.zeroPoints.item().to(Int64) == source->codes.zeroPoints.item().to(Int64))
             .isTrue();
}

Tensor expandQuantizeLinear(Node &node) {
  Tensor x = node.input(0);
  ElementType type = quantizedType(node);
  Quantised wanted = withParameters(node, x);
  ElementType precision = chosenType(node, "precision").value_or(node.datum(1).element);
  precision = !isFloat(precision) ? Double : isMinifloat(precision) ? Float : precision;
  if (precision == Float && restoresCodes(x, wanted, type))
    return x.quantised->codes.values;
  auto rounded = [&](const Scalar &value) {
    return value.to(precision).to(computeType(precision));
  };
  return map(x.shape(), type, [&](Scalars i) {
    Index shared = wanted.parameterIndex(i);
    return quantise(rounded(rounded(x(i)) / rounded(wanted.scales(shared))),
                    wanted.codes.zeroPoints(shared), type, node.integer("saturate", 1) != 0);
  });
}

Tensor expandDequantizeLinear(Node &node) {
  Quantised source = withParameters(node, node.input(0));
  ElementType type = chosenType(node, "output_dtype").value_or(node.datum(1).element);
  if (computeType(type) != Float || isMinifloat(type))
    reject("it cannot dequantise to {}; set 'output_dtype' to float, float16 or bfloat16", type);
  return dequantise(source, type);
}

Data expandDynamicQuantizeLinear(Node &node) {
  Quantised result = quantiseDynamically(node.input(0));
  return {result.codes.values, reshape(result.scales, {}), reshape(result.codes.zeroPoints, {})};
}

} // namespace

Scalar quantise(const Scalar &scaled, const Scalar &zeroPoint, ElementType type, bool saturates) {
  Scalar offset = zeroPoint.to(scaled.type());
  if (isFloat(type))
    return toMinifloat(scaled + offset, type, {.saturates = saturates});
  Scalar level = roundToEven(scaled) + offset;
  Scalar low = Scalar::lowest(type).to(level.type());
  Scalar high = Scalar::highest(type).to(level.type());
  level = select(level > low, level, low);
  level = select(level < high, level, high);
  mlir::Type wide = toMlir(Int32, Scope::context());
  return Scalar(Scope::current().compute<mlir::arith::FPToSIOp>(wide, level.value()), Int32)
      .to(type);
}

Quantised quantiseDynamically(const Tensor &x) {
  Scalar low = min(reduceAll(Combine::Min, x.shape(), Float, x), 0);
  Scalar high = max(reduceAll(Combine::Max, x.shape(), Float, x), 0);
  Scalar scale = select(high == low, 1, (high - low) / UINT8_MAX);
  Scalar zeroPoint = quantise(-low / scale, 0, UInt8);
  Tensor values =
      map(x.shape(), UInt8, [&](Scalars i) { return quantise(x(i) / scale, zeroPoint, UInt8); });
  Shape ones(x.rank(), 1);
  return {{values, filledWith(ones, zeroPoint)}, filledWith(ones, scale)};
}

Tensor parameter(const Node &node, size_t input, Scalars shape, int64_t axis) {
  std::optional<Tensor> values = node.optionalInput(input);
  // Without such an axis, only a single value can fit, which may show only at run time.
  auto rank = std::ssize(shape);
  if (values && values->rank() == 1 && !values->count().constant() &&
      (axis < -rank || axis >= rank))
    values = requireShape(*values, Shape{1}, "a scale or zero point without an axis");
  Shape sizes(rank, 1);
  if (!values || values->count().is(1))
    return values ? reshape(*values, sizes) : filledWith(sizes, 0);
  if (values->rank() == 1) {
    int64_t inner = rank - 1 - checkedAxis(axis, rank);
    values = reshape(*values, joined(values->shape(), Shape(inner, 1)));
  }
  std::ignore = broadcastTo(*values, shape);
  for (auto [size, given, whole] :
       llvm::zip(llvm::reverse(sizes), llvm::reverse(values->shape()), llvm::reverse(shape)))
    size = given.is(1) ? given : whole;
  Shape own = joined(Shape(rank - values->rank(), 1), values->shape());
  return stretch(reshape(*values, own), sizes);
}

Codes codesOf(const Node &node, size_t input, size_t zeroPointInput, int64_t axis) {
  Tensor values = node.input(input);
  return {values, parameter(node, zeroPointInput, values.shape(), axis)};
}

void addQuantizationOperators(Registry &registry) {
  registry.add("DequantizeLinear", expandDequantizeLinear);
  registry.add("DynamicQuantizeLinear", expandDynamicQuantizeLinear);
  registry.add("QuantizeLinear", expandQuantizeLinear);
  addIntegerLayers(registry);
}

} // namespace eddy::importer
