// Scalars of the compiled program, with C++ operators that emit their arithmetic.
#pragma once

#include "compiler/frontend/onnx/emit/Scope.h"
#include "compiler/frontend/onnx/model/ElementType.h"

#include <concepts>

namespace eddy::importer {

/// One number or boolean of the program being built: an element, a size, an index or a condition.
/// Its operators emit the ops that suit its type, and fold whatever is known at compile time.
///
/// Two operands must have one type, except that a C++ number takes the type of the other operand.
class Scalar {
public:
  /// No value.
  Scalar() = default;
  Scalar(mlir::Value value, ElementType type) : ssa(value), elementType(type) {}
  // NOLINTBEGIN(google-explicit-constructor): numbers mix freely with scalars.
  template <std::integral Integer>
  Scalar(Integer number)
      : Scalar(integer(static_cast<int64_t>(number),
                       std::same_as<Integer, bool> ? ElementType::Bool : ElementType::Int64)) {
    isLiteral = true;
  }
  Scalar(double number) : Scalar(real(number, ElementType::Double)) { isLiteral = true; }
  // NOLINTEND(google-explicit-constructor)

  /// The least and greatest values of a type, which for floats are infinite.
  static Scalar lowest(ElementType type);
  static Scalar highest(ElementType type);

  bool exists() const { return static_cast<bool>(ssa); }
  ElementType type() const { return elementType; }
  /// The simplest value that is known to equal this one in the current scope.
  mlir::Value value() const { return Scope::current().simplest(ssa); }
  /// The value as it was made.
  mlir::Value rawValue() const { return ssa; }

  /// An integer's or boolean's value, if it is known.
  std::optional<int64_t> constant() const;
  std::optional<double> constantReal() const;
  bool is(int64_t number) const { return constant() == number; }
  bool isTrue() const { return is(1); }
  bool isSameAs(const Scalar &other) const { return value() == other.value(); }

  /// Converts as ONNX's Cast does. A float that an integer type cannot hold gives some integer.
  Scalar to(ElementType type) const;

  /// Gives both operands one type.
  friend void unify(Scalar &lhs, Scalar &rhs);

private:
  static Scalar integer(int64_t number, ElementType type);
  static Scalar real(double number, ElementType type);

  mlir::Value ssa;
  ElementType elementType = ElementType::Int64;
  bool isLiteral = false;
};

/// Applies an op whose result has the type of its operands: `apply<math::ExpOp>(x)`.
template <typename Op, typename... Rest>
Scalar apply(const Scalar &first, const Rest &...rest) {
  return {Scope::current().compute<Op>(first.value(), rest.value()...), first.type()};
}

Scalar operator+(Scalar lhs, Scalar rhs);
Scalar operator-(Scalar lhs, Scalar rhs);
Scalar operator*(Scalar lhs, Scalar rhs);
/// Integer division truncates and never traps: a divisor of zero gives some value.
Scalar operator/(Scalar lhs, Scalar rhs);
/// The remainder has the sign of `lhs`.
Scalar operator%(Scalar lhs, Scalar rhs);
Scalar operator-(const Scalar &operand);

Scalar operator==(Scalar lhs, Scalar rhs);
Scalar operator!=(Scalar lhs, Scalar rhs);
Scalar operator<(Scalar lhs, Scalar rhs);
Scalar operator<=(Scalar lhs, Scalar rhs);
inline Scalar operator>(const Scalar &lhs, const Scalar &rhs) { return rhs < lhs; }
inline Scalar operator>=(const Scalar &lhs, const Scalar &rhs) { return rhs <= lhs; }

/// Both operands are always evaluated.
Scalar operator&&(const Scalar &lhs, const Scalar &rhs);
Scalar operator||(const Scalar &lhs, const Scalar &rhs);
Scalar operator!(const Scalar &operand);

Scalar select(const Scalar &condition, Scalar whenTrue, Scalar whenFalse);
/// These propagate NaN.
Scalar min(Scalar lhs, Scalar rhs);
Scalar max(Scalar lhs, Scalar rhs);
inline Scalar clamp(const Scalar &x, const Scalar &low, const Scalar &high) {
  return min(max(x, low), high);
}
Scalar abs(const Scalar &x);
inline Scalar isNaN(const Scalar &x) { return x != x; }
/// For a dividend that is not negative and a positive divisor.
Scalar divideRoundingUp(const Scalar &dividend, const Scalar &divisor);

Scalar floor(const Scalar &x);
Scalar ceil(const Scalar &x);
Scalar roundToEven(const Scalar &x);

Scalar exp(const Scalar &x);
Scalar log(const Scalar &x);
Scalar sqrt(const Scalar &x);
Scalar sin(const Scalar &x);
Scalar cos(const Scalar &x);
Scalar tanh(const Scalar &x);
Scalar erf(const Scalar &x);
Scalar softplus(const Scalar &x);
inline Scalar sigmoid(const Scalar &x) { return 1 / (1 + exp(-x)); }
inline Scalar relu(const Scalar &x) { return select(x < 0, 0, x); }

/// Tells the current scope that an int64 lies between two bounds, inclusive.
void assumeWithin(const Scalar &integer, int64_t least, int64_t most);

} // namespace eddy::importer
