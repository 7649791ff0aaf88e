// ONNX's products and convolutions of quantised tensors.

#include "compiler/frontend/onnx/operators/Expansion.h"
#include "compiler/frontend/onnx/operators/quantised/Integers.h"
#include "compiler/frontend/onnx/operators/quantised/Linear.h"

namespace eddy::importer {
namespace {

constexpr int64_t kRows = -2, kColumns = -1;

/// The last step of QLinearMatMul and QLinearConv, whose inputs are alike. The axes of `sums` are
/// those along which the scale of each factor may vary.
Tensor requantise(const Node &node, const Tensor &sums, int64_t firstAxis, int64_t secondAxis) {
  Tensor firstScale = parameter(node, 1, sums.shape(), firstAxis);
  Tensor secondScale = parameter(node, 4, sums.shape(), secondAxis);
  Tensor scale = parameter(node, 6, sums.shape(), firstAxis);
  Tensor zeroPoint = parameter(node, 7, sums.shape(), firstAxis);
  Tensor factors = elementwise({firstScale, secondScale, scale}, ElementType::Float,
                               [](Scalars each) { return each[0] * each[1] / each[2]; });
  ElementType type = node.datum(7).element;
  return map(sums.shape(), type, [&](Scalars i) {
    return quantise(sums(i).to(ElementType::Float) * factors(i), zeroPoint(i), type);
  });
}

Tensor expandMatMulInteger(Node &node) {
  return multiplyCodes(codesOf(node, 0, 2, kRows), codesOf(node, 1, 3, kColumns));
}

Tensor expandQLinearMatMul(Node &node) {
  Codes a = codesOf(node, 0, 2, kRows), b = codesOf(node, 3, 5, kColumns);
  // The product has no axis for the rows or columns of a vector, so the scales would miss theirs.
  if (a.values.rank() == 1 || b.values.rank() == 1)
    for (size_t scale : {1, 4})
      require(node.input(scale).count() == 1, "a product with a vector needs single scales");
  return requantise(node, multiplyCodes(a, b), kRows, kColumns);
}

Tensor expandConvInteger(Node &node) {
  return convolveCodes(node, codesOf(node, 0, 2, 1), codesOf(node, 1, 3, 0));
}

Tensor expandQLinearConv(Node &node) {
  require(node.input(1).count() == 1, "x_scale must be a single value");
  Tensor sums = convolveCodes(node, codesOf(node, 0, 2, 1), codesOf(node, 3, 5, 0));
  if (node.hasInput(8)) {
    Tensor bias = requireShape(node.input(8), sums.size(1), "B");
    sums = map(sums.shape(), sums.type(), [&](Scalars i) { return sums(i) + bias(i[1]); });
  }
  return requantise(node, sums, 1, 1);
}

} // namespace

void addIntegerLayers(Registry &registry) {
  registry.add("ConvInteger", expandConvInteger);
  registry.add("MatMulInteger", expandMatMulInteger);
  registry.add("QLinearConv", expandQLinearConv);
  registry.add("QLinearMatMul", expandQLinearMatMul, "single scales if a factor is a vector");
}

} // namespace eddy::importer
