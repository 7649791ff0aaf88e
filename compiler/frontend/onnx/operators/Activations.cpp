// Most of these have a function in their schema. It casts their parameters to the input's type,
// which is wrong for integers and 16-bit floats, so none is imported through it.

#include "compiler/frontend/onnx/operators/Activations.h"

#include "compiler/frontend/onnx/operators/Expansion.h"

#include <numbers>

namespace eddy::importer {
namespace {

Scalar elu(const Scalar &x, double alpha) { return select(x < 0, alpha * (exp(x) - 1), x); }

Scalar hardSigmoid(const Scalar &x, double alpha, double beta) {
  return clamp(alpha * x + beta, 0, 1);
}

using S = const Scalar &;
constexpr ActivationKind kActivations[] = {
    {"Affine", 1, 0, [](S x, double a, double b) { return a * x + b; }},
    {"Elu", 1, {}, [](S x, double a, double) { return elu(x, a); }},
    {"HardSigmoid", 0.2, 0.5, hardSigmoid},
    {"LeakyRelu", 0.01, {}, [](S x, double a, double) { return select(x < 0, x * a, x); }},
    {"Relu", {}, {}, [](S x, double, double) { return relu(x); }},
    {"ScaledTanh", 1, 1, [](S x, double a, double b) { return a * tanh(b * x); }},
    {"Sigmoid", {}, {}, [](S x, double, double) { return sigmoid(x); }},
    {"Softplus", {}, {}, [](S x, double, double) { return softplus(x); }},
    {"Softsign", {}, {}, [](S x, double, double) { return x / (1 + abs(x)); }},
    {"Tanh", {}, {}, [](S x, double, double) { return tanh(x); }},
    {"ThresholdedRelu", 1, {}, [](S x, double a, double) { return select(x > a, x, 0); }},
};

Scalar celu(const Node &node, const Scalar &x) {
  double alpha = node.real("alpha");
  return max(x, 0) + min(alpha * (exp(x / alpha) - 1), 0);
}

Scalar gelu(const Node &node, const Scalar &x) {
  if (node.choice("approximate", {"none", "tanh"}) == "none")
    return 0.5 * x * (1 + erf(x * (1 / std::numbers::sqrt2)));
  double scale = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  return 0.5 * x * (1 + tanh(scale * (x + 0.044715 * x * x * x)));
}

Scalar parametricSoftplus(const Node &node, const Scalar &x) {
  return node.real("alpha") * softplus(node.real("beta") * x);
}

Scalar selu(const Node &node, const Scalar &x) {
  return node.real("gamma") * elu(x, node.real("alpha"));
}

/// An integer is compared as a real number, and a result with a fraction is truncated.
Scalar shrink(const Node &node, const Scalar &x) {
  double threshold = node.real("lambd");
  double bias = node.real("bias");
  Scalar real = isFloat(x.type()) ? x : x.to(ElementType::Double);
  // A whole bias is added to the integer itself, which a double may not hold.
  Scalar operand = bias == std::trunc(bias) ? x : real;
  return select(real < -threshold, operand + bias, select(real > threshold, operand - bias, 0));
}

Scalar swish(const Node &node, const Scalar &x) { return x * sigmoid(node.real("alpha") * x); }

Tensor expandPRelu(Node &node) {
  Tensor x = node.input(0);
  Tensor slope = node.input(1);
  // Opset 6 has one slope for each channel.
  if (node.opset() < 7 && slope.rank() == 1 && x.rank() > 2)
    slope = alignedWith(slope, 1, x.rank());
  return elementwise({x, slope}, x.type(),
                     [](Scalars e) { return select(e[0] < 0, e[0] * e[1], e[0]); });
}

/// Like `unary`, for a function that reads the node's attributes.
auto withAttributes(const std::function<Scalar(const Node &, const Scalar &)> &function) {
  return [function](Node &node) {
    Tensor x = node.input(0);
    return map(x.shape(), x.type(), [&](Scalars index) { return function(node, x(index)); });
  };
}

} // namespace

const ActivationKind *findActivation(llvm::StringRef name) {
  const ActivationKind *kind = llvm::find_if(
      kActivations, [&](const ActivationKind &one) { return one.name.equals_insensitive(name); });
  return kind == std::end(kActivations) ? nullptr : kind;
}

void addActivationOperators(Registry &registry) {
  for (const ActivationKind &kind : kActivations)
    registry.add(kind.name.str(), withAttributes([&kind](const Node &node, const Scalar &x) {
                   return kind.apply(x, kind.alpha ? node.real("alpha") : 0,
                                     kind.beta ? node.real("beta") : 0);
                 }));
  registry.add("Celu", withAttributes(celu));
  registry.add("Gelu", withAttributes(gelu));
  registry.add("HardSwish", unary([](S x) { return x * hardSigmoid(x, 1.0 / 6, 0.5); }));
  registry.add("Mish", unary([](S x) { return x * tanh(softplus(x)); }));
  registry.add("PRelu", expandPRelu);
  registry.add("ParametricSoftplus", withAttributes(parametricSoftplus));
  registry.add("Selu", withAttributes(selu));
  registry.add("Shrink", withAttributes(shrink));
  registry.add("Swish", withAttributes(swish));
}

} // namespace eddy::importer
