#include "compiler/frontend/onnx/operators/Arithmetic.h"

#include "compiler/frontend/onnx/operators/Expansion.h"

#include <mlir/Dialect/Math/IR/Math.h>

namespace eddy::importer {
namespace {

/// Integer division by zero is an error, unless the result is empty.
Tensor divideWith(Node &node, Scalar (*divide)(Scalar, Scalar)) {
  Tensor dividend = node.input(0);
  Tensor divisor = node.input(1);
  if (!isFloat(divisor.type()))
    requireNone(
        divisor, [&](const Scalar &d) { return d == 0 && dividend.count() > 0; },
        "integer division by {}");
  return combining(divide)(node);
}

/// The remainder that has the sign of the divisor.
Scalar flooredRemainder(Scalar dividend, Scalar divisor) {
  Scalar remainder = dividend % divisor;
  return select(remainder != 0 && (remainder < 0) != (divisor < 0), remainder + divisor, remainder);
}

Tensor expandMod(Node &node) {
  return divideWith(node, node.flag("fmod") ? operator% : flooredRemainder);
}

/// Multiplies the squarings of `base` that the low `bits` of `exponent` select.
Scalar powerBySquaring(Scalar base, const Scalar &exponent, int bits) {
  Scalar result = Scalar(1).to(base.type());
  for (int bit = 0; bit < bits; ++bit, base = base * base)
    result = select(exponent / (1 << bit) % 2 == 1, result * base, result);
  return result;
}

Scalar realPower(const Scalar &base, const Scalar &exponent) {
  if (std::optional<double> known = exponent.constantReal()) {
    if (*known == 0.5)
      return select(base == Scalar::lowest(base.type()), -base, abs(sqrt(base)));
    if (*known == 0.75)
      return realPower(base, 0.5) * sqrt(realPower(base, 0.5));
    if (*known == -1)
      return 1 / base;
    if (llvm::is_contained({0.0, 1.0, 2.0, 3.0, 4.0}, *known))
      return powerBySquaring(base, static_cast<int>(*known), 3);
  }
  return apply<mlir::math::PowFOp>(base, exponent);
}

/// A float holds only even integers from 2^24 on, so the sign is taken from the exponent itself.
Scalar wholePower(const Scalar &base, const Scalar &exponent) {
  Scalar real = exponent.to(base.type());
  if ((abs(real) < 0x1p24).isTrue())
    return realPower(base, real);
  Scalar magnitude = realPower(abs(base), real);
  return select(exponent % 2 == 0, magnitude, apply<mlir::math::CopySignOp>(magnitude, base));
}

Tensor expandPow(Node &node) {
  llvm::SmallVector<Tensor, 2> inputs = operandsOf(node);
  return elementwise(inputs, inputs[0].type(), [](Scalars e) {
    // Rounding a double exponent to the base's type can change the sign too, or make it whole.
    std::optional<double> known = e[1].constantReal();
    bool needsDouble = e[0].type() == ElementType::Float && e[1].type() == ElementType::Double &&
                       (!known || known != e[1].to(ElementType::Float).constantReal());
    return power(needsDouble ? e[0].to(ElementType::Double) : e[0], e[1]);
  });
}

double largestFinite(ElementType type) {
  auto stored = mlir::cast<mlir::FloatType>(toMlir(type, Scope::context()));
  return llvm::APFloat::getLargest(stored.getFloatSemantics()).convertToDouble();
}

Tensor expandClip(Node &node) {
  Tensor x = node.input(0);
  // The default bounds are finite, and so clip an infinity.
  auto bound = [&](size_t index, llvm::StringRef name, double sign) {
    return node.hasInput(index) ? node.scalar(index)
           : node.has(name)     ? node.real(name)
           : isFloat(x.type())  ? sign * largestFinite(x.type())
                                : Scalar();
  };
  Scalar low = bound(1, "min", -1);
  Scalar high = bound(2, "max", 1);
  return map(x.shape(), x.type(), [&](Scalars index) {
    Scalar y = x(index);
    if (low.exists())
      y = select(y < low, low, y);
    return high.exists() ? select(y > high, high, y) : y;
  });
}

Tensor expandMean(Node &node) {
  llvm::SmallVector<Tensor, 2> inputs = node.inputs();
  return elementwise(inputs, inputs[0].type(), [](Scalars terms) {
    return llvm::accumulate(terms.drop_front(), terms[0]) / terms.size();
  });
}

} // namespace

Scalar power(const Scalar &base, const Scalar &exponent) {
  Scalar real = isFloat(base.type()) ? base : base.to(ElementType::Double);
  Scalar rounded = (isFloat(exponent.type()) ? realPower(real, exponent.to(real.type()))
                                             : wholePower(real, exponent))
                       .to(base.type());
  if (isFloat(base.type()) || isFloat(exponent.type()))
    return rounded;
  // Doubles are not exact beyond 2^53. With a greater exponent, only 0, 1 and -1 stay in range.
  constexpr int kExponentBits = 6;
  Scalar wide = exponent.to(ElementType::Int64);
  return select(wide >= 0 && wide < (1 << kExponentBits),
                powerBySquaring(base, wide, kExponentBits), rounded);
}

Scalar saturated(const Scalar &value, ElementType type) {
  if (isFloat(type) || value.type() == type)
    return value;
  Scalar highest = Scalar::highest(type);
  return select(value >= highest.to(value.type()), highest,
                max(value, Scalar::lowest(type).to(value.type())).to(type));
}

void addArithmeticOperators(Registry &registry) {
  registry.add("Abs", unary(abs));
  registry.add("Add", combining(operator+));
  registry.add("Clip", expandClip);
  registry.add("Div", [](Node &node) { return divideWith(node, operator/); });
  registry.add("Max", combining(max));
  registry.add("Mean", expandMean);
  registry.add("Min", combining(min));
  registry.add("Mod", expandMod);
  registry.add("Mul", combining(operator*));
  registry.add("Neg", unary(operator-));
  registry.add("Pow", expandPow);
  registry.add("Reciprocal", unary([](const Scalar &x) { return 1 / x; }));
  registry.add("Sub", combining(operator-));
  registry.add("Sum", combining(operator+));
}

} // namespace eddy::importer
