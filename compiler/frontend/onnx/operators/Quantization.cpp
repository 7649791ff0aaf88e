// Linear quantisation, and the products of quantised tensors.

#include "compiler/frontend/onnx/emit/Minifloats.h"
#include "compiler/frontend/onnx/operators/Convolution.h"
#include "compiler/frontend/onnx/operators/Expansion.h"
#include "compiler/frontend/onnx/operators/Matrix.h"

#include <mlir/Dialect/Arith/IR/Arith.h>

namespace eddy::importer {
namespace {

using enum ElementType;

/// Gives the scale or zero point that goes with the element at an index.
using Parameter = std::function<Scalar(Scalars index)>;

/// From a value that has been divided by its scale. NaN gives the lowest integer.
Scalar quantize(const Scalar &scaled, const Scalar &zeroPoint, ElementType type,
                bool saturates = true) {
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

/// One value for the whole of `shape`, or one for each position along `axis`, or a tensor that
/// broadcasts to `shape`. It is zero if the node does not have the input.
Parameter parameter(const Node &node, size_t input, Scalars shape, int64_t axis) {
  std::optional<Tensor> values = node.optionalInput(input);
  // Without such an axis, only a single value can fit, which may show only at run time.
  auto rank = std::ssize(shape);
  if (values && values->rank() == 1 && !values->count().constant() &&
      (axis < -rank || axis >= rank))
    values = requireShape(*values, Shape{1}, "a scale or zero point without an axis");
  if (!values || values->count().is(1))
    return [value = values ? values->item() : 0](Scalars) { return value; };
  if (values->rank() == 1) {
    int64_t inner = rank - 1 - checkedAxis(axis, rank);
    values = reshape(*values, joined(values->shape(), Shape(inner, 1)));
  }
  return broadcastTo(*values, shape);
}

/// The scale or zero point of QuantizeLinear or DequantizeLinear.
Parameter linearParameter(const Node &node, size_t input, const Tensor &x) {
  int64_t axis = node.integer("axis", 1);
  int64_t blockSize = node.integer("block_size", 0);
  if (blockSize < 0)
    reject("'block_size' cannot be {}", blockSize);
  if (blockSize == 0 || !node.hasInput(input) || node.input(input).count().is(1))
    return parameter(node, input, x.shape(), axis);
  axis = checkedAxis(axis, x.rank());
  Tensor values = requireShape(node.input(input),
                               replaced(x.shape(), axis, divideRoundingUp(x.size(axis), blockSize)),
                               input == 1 ? "the scale" : "the zero point");
  return [=](Scalars index) { return values(replaced(index, axis, index[axis] / blockSize)); };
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

Tensor expandQuantizeLinear(Node &node) {
  Tensor x = node.input(0);
  ElementType type = quantizedType(node);
  Parameter scale = linearParameter(node, 1, x);
  Parameter zeroPoint = linearParameter(node, 2, x);
  ElementType precision = chosenType(node, "precision").value_or(node.datum(1).element);
  precision = !isFloat(precision) ? Double : isMinifloat(precision) ? Float : precision;
  auto rounded = [&](const Scalar &value) {
    return value.to(precision).to(computeType(precision));
  };
  return map(x.shape(), type, [&](Scalars i) {
    return quantize(rounded(rounded(x(i)) / rounded(scale(i))), zeroPoint(i), type,
                    node.integer("saturate", 1) != 0);
  });
}

Tensor expandDequantizeLinear(Node &node) {
  Tensor x = node.input(0);
  Parameter scale = linearParameter(node, 1, x);
  Parameter zeroPoint = linearParameter(node, 2, x);
  ElementType type = chosenType(node, "output_dtype").value_or(node.datum(1).element);
  if (computeType(type) != Float || isMinifloat(type))
    reject("it cannot dequantise to {}; set 'output_dtype' to float, float16 or bfloat16", type);
  return map(x.shape(), type, [&](Scalars i) {
    return ((x(i).to(Float) - zeroPoint(i).to(Float)) * scale(i)).to(type);
  });
}

Data expandDynamicQuantizeLinear(Node &node) {
  Tensor x = node.input(0);
  Scalar low = min(reduceAll(Combine::Min, x.shape(), Float, x), 0);
  Scalar high = max(reduceAll(Combine::Max, x.shape(), Float, x), 0);
  Scalar scale = select(high == low, 1, (high - low) / UINT8_MAX);
  Scalar zeroPoint = quantize(-low / scale, 0, UInt8);
  return {
      map(x.shape(), UInt8, [&](Scalars i) { return quantize(x(i) / scale, zeroPoint, UInt8); }),
      Tensor::fromScalar(scale), Tensor::fromScalar(zeroPoint)};
}

/// An input less its zero point, as the int16 or float that a product takes.
Tensor centred(const Node &node, size_t input, size_t zeroPointInput, int64_t axis) {
  Tensor x = node.input(input);
  Parameter zeroPoint = parameter(node, zeroPointInput, x.shape(), axis);
  ElementType type = isFloat(x.type()) ? Float : Int16;
  return map(x.shape(), type, [&](Scalars i) { return x(i).to(type) - zeroPoint(i).to(type); });
}

constexpr int64_t kRows = -2;
constexpr int64_t kColumns = -1;

/// The last step of QLinearMatMul and QLinearConv, whose inputs are alike. The axes of `sums` are
/// those along which the scale of each factor may vary.
Tensor requantize(const Node &node, const Tensor &sums, int64_t firstAxis, int64_t secondAxis) {
  Parameter firstScale = parameter(node, 1, sums.shape(), firstAxis);
  Parameter secondScale = parameter(node, 4, sums.shape(), secondAxis);
  Parameter scale = parameter(node, 6, sums.shape(), firstAxis);
  Parameter zeroPoint = parameter(node, 7, sums.shape(), firstAxis);
  ElementType type = node.datum(7).element;
  return map(sums.shape(), type, [&](Scalars i) {
    Scalar factor = firstScale(i) * secondScale(i) / scale(i);
    return quantize(sums(i).to(Float) * factor, zeroPoint(i), type);
  });
}

Tensor expandMatMulInteger(Node &node) {
  return multiplyMatrices(centred(node, 0, 2, kRows), centred(node, 1, 3, kColumns));
}

Tensor expandQLinearMatMul(Node &node) {
  Tensor a = centred(node, 0, 2, kRows);
  Tensor b = centred(node, 3, 5, kColumns);
  if (a.type() != b.type()) {
    a = cast(a, Float);
    b = cast(b, Float);
  }
  // The product has no axis for the rows or columns of a vector, so the scales would miss theirs.
  if (a.rank() == 1 || b.rank() == 1)
    for (size_t scale : {1, 4})
      require(node.input(scale).count() == 1, "a product with a vector needs single scales");
  return requantize(node, multiplyMatrices(a, b), kRows, kColumns);
}

Tensor expandConvInteger(Node &node) {
  return convolve(node, centred(node, 0, 2, 1), centred(node, 1, 3, 0), std::nullopt);
}

Tensor expandQLinearConv(Node &node) {
  require(node.input(1).count() == 1, "x_scale must be a single value");
  Tensor sums =
      convolve(node, centred(node, 0, 2, 1), centred(node, 3, 5, 0), node.optionalInput(8));
  return requantize(node, sums, 1, 1);
}

} // namespace

void addQuantizationOperators(Registry &registry) {
  registry.add("ConvInteger", expandConvInteger);
  registry.add("DequantizeLinear", expandDequantizeLinear);
  registry.add("DynamicQuantizeLinear", expandDynamicQuantizeLinear);
  registry.add("MatMulInteger", expandMatMulInteger);
  registry.add("QLinearConv", expandQLinearConv);
  registry.add("QLinearMatMul", expandQLinearMatMul, "single scales if a factor is a vector");
  registry.add("QuantizeLinear", expandQuantizeLinear);
}

} // namespace eddy::importer
