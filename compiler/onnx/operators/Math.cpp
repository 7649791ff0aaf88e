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

} // namespace

void addMathOperators(Registry &registry) {
  registry.add("Ceil", unary(apply<mlir::math::CeilOp>));
  registry.add("Erf", unary([](const Scalar &x) {
                 return erf(isFloat(x.type()) ? x : x.to(ElementType::Double));
               }));
  registry.add("Exp", unary(exp));
  registry.add("Floor", unary(apply<mlir::math::FloorOp>));
  registry.add("Gelu", expandGelu);
  registry.add("LeakyRelu", expandLeakyRelu);
  registry.add("Log", unary(log));
  registry.add("Relu", unary(relu));
  registry.add("Sigmoid", unary(sigmoid));
  registry.add("Sqrt", unary(sqrt));
  registry.add("Tanh", unary(tanh));
}

} // namespace eddy::importer
