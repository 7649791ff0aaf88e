// Elementary functions and activations.

#include "compiler/onnx/operators/Expansion.h"

#include <mlir/Dialect/Math/IR/Math.h>

#include <numbers>

namespace eddy::importer {
namespace {

Scalar gelu(const Scalar &x) { return 0.5 * x * (1 + erf(x * (1 / std::numbers::sqrt2))); }

Scalar geluByTanh(const Scalar &x) {
  double scale = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  return 0.5 * x * (1 + tanh(scale * (x + 0.044715 * x * x * x)));
}

Tensor expandGelu(Node &node) {
  return unary(node.choice("approximate", {"none", "tanh"}) == "tanh" ? geluByTanh : gelu)(node);
}

Tensor expandLeakyRelu(Node &node) {
  Tensor x = node.input(0);
  return map(x.shape(), x.type(),
             [&](Scalars i) { return select(x(i) < 0, x(i) * node.real("alpha"), x(i)); });
}

/// Zeros and NaN stay as they are.
Scalar sign(const Scalar &x) { return select(x > 0, 1, select(x < 0, -1, x)); }

Tensor expandPRelu(Node &node) {
  Tensor x = node.input(0);
  Tensor slope = node.input(1);
  // Opset 6 has one slope for each channel.
  if (node.opset() < 7 && slope.rank() == 1 && x.rank() > 2)
    slope = alignedWith(slope, 1, x.rank());
  slope = broadcastTo(slope, x.shape());
  return map(x.shape(), x.type(),
             [&](Scalars i) { return select(x(i) < 0, x(i) * slope(i), x(i)); });
}

} // namespace

void addMathOperators(Registry &registry) {
  registry.add("Acos", unary(apply<mlir::math::AcosOp>));
  registry.add("Acosh", unary(apply<mlir::math::AcoshOp>));
  registry.add("Asin", unary(apply<mlir::math::AsinOp>));
  registry.add("Asinh", unary(apply<mlir::math::AsinhOp>));
  registry.add("Atan", unary(apply<mlir::math::AtanOp>));
  registry.add("Atanh", unary(apply<mlir::math::AtanhOp>));
  registry.add("Ceil", unary(ceil));
  registry.add("Cos", unary(cos));
  registry.add("Cosh", unary(apply<mlir::math::CoshOp>));
  registry.add("Erf", unary([](const Scalar &x) {
                 return erf(isFloat(x.type()) ? x : x.to(ElementType::Double));
               }));
  registry.add("Exp", unary(exp));
  registry.add("Floor", unary(floor));
  registry.add("Gelu", expandGelu);
  registry.add("LeakyRelu", expandLeakyRelu);
  registry.add("Log", unary(log));
  registry.add("PRelu", expandPRelu);
  registry.add("Relu", unary(relu));
  registry.add("Round", unary(roundToEven));
  registry.add("Sigmoid", unary(sigmoid));
  registry.add("Sign", unary(sign));
  registry.add("Sin", unary(sin));
  registry.add("Sinh", unary(apply<mlir::math::SinhOp>));
  registry.add("Softplus", unary(softplus));
  registry.add("Sqrt", unary(sqrt));
  registry.add("Tan", unary(apply<mlir::math::TanOp>));
  registry.add("Tanh", unary(tanh));
}

} // namespace eddy::importer
