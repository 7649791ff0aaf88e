#include "compiler/frontend/onnx/emit/Scalar.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/Support/CheckedArithmetic.h>
#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Math/IR/Math.h>
#include <mlir/Dialect/Utils/StaticValueUtils.h>

using namespace mlir;

namespace eddy::importer {
namespace {

/// An int64 as a constant plus multiples of other values, in wrapping arithmetic.
struct LinearForm {
  static constexpr int kDepth = 4;

  LinearForm(const Scalar &lhs, const Scalar &rhs, int64_t sign) {
    add(lhs.value(), 1, kDepth);
    add(rhs.value(), sign, kDepth);
    terms.remove_if([](const auto &term) { return term.second == 0; });
  }

  void add(Value value, uint64_t scale, int depth) {
    value = Scope::current().simplest(value);
    Operation *op = depth > 0 ? value.getDefiningOp() : nullptr;
    std::optional<int64_t> factor;
    if (isa_and_present<arith::MulIOp>(op))
      factor = getConstantIntValue(op->getOperand(1));
    if (std::optional<int64_t> number = getConstantIntValue(value)) {
      constant += scale * *number;
    } else if (factor) {
      add(op->getOperand(0), scale * *factor, depth - 1);
    } else if (isa_and_present<arith::AddIOp, arith::SubIOp>(op)) {
      add(op->getOperand(0), scale, depth - 1);
      add(op->getOperand(1), isa<arith::AddIOp>(op) ? scale : -scale, depth - 1);
    } else {
      terms[value] += scale;
    }
  }

  uint64_t constant = 0;
  llvm::SmallMapVector<Value, uint64_t, 4> terms;
};

/// `lhs + sign * rhs` if all but one term cancel, as when a slice's start is taken from its end.
std::optional<Scalar> collapseSum(const Scalar &lhs, const Scalar &rhs, int64_t sign) {
  if (lhs.type() != ElementType::Int64)
    return std::nullopt;
  LinearForm sum(lhs, rhs, sign);
  if (sum.terms.empty())
    return Scalar(sum.constant).to(ElementType::Int64);
  if (sum.terms.size() > 1)
    return std::nullopt;
  auto [value, scale] = sum.terms.front();
  return apply<arith::AddIOp>(Scalar(value, ElementType::Int64) * scale, Scalar(sum.constant));
}

/// Whether the magnitude of an int64 is known to be below 2 to the power of `bits`.
bool fitsIn(Value integer, unsigned bits) {
  ConstantIntRanges range = Scope::current().rangeOf(integer);
  return range.smin().isSignedIntN(bits + 1) && range.smax().isSignedIntN(bits + 1);
}

/// The least and the greatest `lhs - rhs`, if all but one term cancel and nothing overflows.
std::optional<std::pair<int64_t, int64_t>> boundsOfDifference(const Scalar &lhs,
                                                              const Scalar &rhs) {
  if (lhs.type() != ElementType::Int64 || !fitsIn(lhs.value(), 62) || !fitsIn(rhs.value(), 62))
    return std::nullopt;
  LinearForm difference(lhs, rhs, -1);
  auto constant = static_cast<int64_t>(difference.constant);
  if (difference.terms.empty())
    return std::pair(constant, constant);
  if (difference.terms.size() > 1)
    return std::nullopt;
  auto scale = static_cast<int64_t>(difference.terms.front().second);
  ConstantIntRanges term = Scope::current().rangeOf(difference.terms.front().first);
  std::optional<int64_t> first = llvm::checkedMulAdd(term.smin().getSExtValue(), scale, constant);
  std::optional<int64_t> last = llvm::checkedMulAdd(term.smax().getSExtValue(), scale, constant);
  if (!first || !last)
    return std::nullopt;
  return std::minmax(*first, *last);
}

/// `(x * c) / d`, where `d` divides `c`.
std::optional<Scalar> cancelFactor(const Scalar &lhs, const Scalar &rhs) {
  auto product = lhs.value().getDefiningOp<arith::MulIOp>();
  if (!product || lhs.type() != ElementType::Int64)
    return std::nullopt;
  int64_t factor = getConstantIntValue(product.getRhs()).value_or(0);
  int64_t divisor = rhs.constant().value_or(0);
  if (factor <= 0 || divisor <= 0 || factor % divisor != 0 ||
      !fitsIn(product.getLhs(), 63 - llvm::Log2_64_Ceil(factor + uint64_t{1})))
    return std::nullopt;
  return Scalar(product.getLhs(), ElementType::Int64) * (factor / divisor);
}

/// The divisor, with 1 in place of the values that can trap: 0, and -1 for a signed type. A
/// division may move out of the scope that knows its divisor, so the guard uses no such knowledge.
Scalar safeDivisor(const Scalar &divisor) {
  bool isSigned = isSignedInteger(divisor.type());
  Value one = Scalar(1).to(divisor.type()).value();
  if (std::optional<int64_t> known = divisor.constant())
    return *known == 0 || (isSigned && *known == -1) ? Scalar(one, divisor.type()) : divisor;
  Scope &scope = Scope::current();
  Value value = divisor.value();
  if (!isSigned)
    return {scope.append<arith::MaxUIOp>(value, one), divisor.type()};
  Value successor = scope.append<arith::AddIOp>(value, one);
  Value traps = scope.append<arith::CmpIOp>(arith::CmpIPredicate::ule, successor, one);
  return {scope.append<arith::SelectOp>(traps, one, value), divisor.type()};
}

/// Strings are handles, of which only equality has a meaning.
void unifyNumbers(Scalar &lhs, Scalar &rhs) {
  unify(lhs, rhs);
  if (lhs.type() == ElementType::String)
    reject("it cannot add, multiply or order strings");
}

struct Comparison {
  arith::CmpFPredicate floats;
  arith::CmpIPredicate signedIntegers, unsignedIntegers;
};

Scalar compare(Scalar lhs, Scalar rhs, Comparison how) {
  unify(lhs, rhs);
  Scope &scope = Scope::current();
  if (isFloat(lhs.type()))
    return {scope.compute<arith::CmpFOp>(how.floats, lhs.value(), rhs.value()), ElementType::Bool};
  if (auto bounds = boundsOfDifference(lhs, rhs)) {
    auto [least, most] = *bounds;
    auto holdsFor = [&](int64_t difference) {
      return arith::applyCmpPredicate(how.signedIntegers, APInt(64, difference), APInt(64, 0));
    };
    if (holdsFor(least) == holdsFor(most) &&
        holdsFor(least) == holdsFor(std::clamp<int64_t>(0, least, most)))
      return {Scalar(holdsFor(least)).value(), ElementType::Bool};
  }
  auto predicate = isSignedInteger(lhs.type()) ? how.signedIntegers : how.unsignedIntegers;
  return {scope.compute<arith::CmpIOp>(predicate, lhs.value(), rhs.value()), ElementType::Bool};
}

using FloatTest = arith::CmpFPredicate;
using IntegerTest = arith::CmpIPredicate;

} // namespace

Scalar operator+(Scalar lhs, Scalar rhs) {
  unifyNumbers(lhs, rhs);
  if (isFloat(lhs.type()))
    return apply<arith::AddFOp>(lhs, rhs);
  std::optional<Scalar> collapsed = collapseSum(lhs, rhs, 1);
  return collapsed ? *collapsed : apply<arith::AddIOp>(lhs, rhs);
}

Scalar operator-(Scalar lhs, Scalar rhs) {
  unify(lhs, rhs);
  if (isFloat(lhs.type()))
    return apply<arith::SubFOp>(lhs, rhs);
  std::optional<Scalar> collapsed = collapseSum(lhs, rhs, -1);
  return collapsed ? *collapsed : apply<arith::SubIOp>(lhs, rhs);
}

Scalar operator*(Scalar lhs, Scalar rhs) {
  unifyNumbers(lhs, rhs);
  return isFloat(lhs.type()) ? apply<arith::MulFOp>(lhs, rhs) : apply<arith::MulIOp>(lhs, rhs);
}

Scalar operator/(Scalar lhs, Scalar rhs) {
  unify(lhs, rhs);
  if (isFloat(lhs.type()))
    return apply<arith::DivFOp>(lhs, rhs);
  if (!isSignedInteger(lhs.type()))
    return apply<arith::DivUIOp>(lhs, safeDivisor(rhs));
  if (std::optional<Scalar> quotient = cancelFactor(lhs, rhs))
    return *quotient;
  return select(rhs == -1, -lhs, apply<arith::DivSIOp>(lhs, safeDivisor(rhs)));
}

Scalar operator%(Scalar lhs, Scalar rhs) {
  unify(lhs, rhs);
  if (isFloat(lhs.type()))
    return apply<arith::RemFOp>(lhs, rhs);
  if (cancelFactor(lhs, rhs))
    return Scalar(0).to(lhs.type());
  return isSignedInteger(lhs.type()) ? apply<arith::RemSIOp>(lhs, safeDivisor(rhs))
                                     : apply<arith::RemUIOp>(lhs, safeDivisor(rhs));
}

Scalar operator-(const Scalar &operand) {
  return isFloat(operand.type()) ? apply<arith::NegFOp>(operand) : 0 - operand;
}

Scalar operator==(Scalar lhs, Scalar rhs) {
  return compare(lhs, rhs, {FloatTest::OEQ, IntegerTest::eq, IntegerTest::eq});
}

Scalar operator!=(Scalar lhs, Scalar rhs) {
  // An integer test has one spelling, so that knowing it also decides its opposite.
  unify(lhs, rhs);
  return isFloat(lhs.type()) ? compare(lhs, rhs, {FloatTest::UNE}) : !(lhs == rhs);
}

Scalar operator<(Scalar lhs, Scalar rhs) {
  unifyNumbers(lhs, rhs);
  return compare(lhs, rhs, {FloatTest::OLT, IntegerTest::slt, IntegerTest::ult});
}

Scalar operator<=(Scalar lhs, Scalar rhs) {
  unifyNumbers(lhs, rhs);
  return compare(lhs, rhs, {FloatTest::OLE, IntegerTest::sle, IntegerTest::ule});
}

Scalar operator&&(const Scalar &lhs, const Scalar &rhs) { return apply<arith::AndIOp>(lhs, rhs); }

Scalar operator||(const Scalar &lhs, const Scalar &rhs) { return apply<arith::OrIOp>(lhs, rhs); }

Scalar operator!(const Scalar &operand) { return apply<arith::XOrIOp>(operand, Scalar(true)); }

Scalar select(const Scalar &condition, Scalar whenTrue, Scalar whenFalse) {
  unify(whenTrue, whenFalse);
  return {Scope::current().compute<arith::SelectOp>(condition.value(), whenTrue.value(),
                                                    whenFalse.value()),
          whenTrue.type()};
}

Scalar min(Scalar lhs, Scalar rhs) {
  unify(lhs, rhs);
  if (isFloat(lhs.type()))
    return apply<arith::MinimumFOp>(lhs, rhs);
  if ((lhs <= rhs).isTrue())
    return lhs;
  if ((rhs <= lhs).isTrue())
    return rhs;
  return isSignedInteger(lhs.type()) ? apply<arith::MinSIOp>(lhs, rhs)
                                     : apply<arith::MinUIOp>(lhs, rhs);
}

Scalar max(Scalar lhs, Scalar rhs) {
  unify(lhs, rhs);
  if (isFloat(lhs.type()))
    return apply<arith::MaximumFOp>(lhs, rhs);
  if ((rhs <= lhs).isTrue())
    return lhs;
  if ((lhs <= rhs).isTrue())
    return rhs;
  return isSignedInteger(lhs.type()) ? apply<arith::MaxSIOp>(lhs, rhs)
                                     : apply<arith::MaxUIOp>(lhs, rhs);
}

Scalar abs(const Scalar &x) {
  return isFloat(x.type()) ? apply<math::AbsFOp>(x) : select(x < 0, -x, x);
}

Scalar divideRoundingUp(const Scalar &dividend, const Scalar &divisor) {
  // Unlike adding `divisor - 1` first, this cannot overflow.
  return dividend / divisor + (dividend % divisor != 0).to(dividend.type());
}

Scalar floor(const Scalar &x) { return apply<math::FloorOp>(x); }
Scalar ceil(const Scalar &x) { return apply<math::CeilOp>(x); }
Scalar roundToEven(const Scalar &x) { return apply<math::RoundEvenOp>(x); }

Scalar exp(const Scalar &x) { return apply<math::ExpOp>(x); }
Scalar log(const Scalar &x) { return apply<math::LogOp>(x); }
Scalar sqrt(const Scalar &x) { return apply<math::SqrtOp>(x); }
Scalar sin(const Scalar &x) { return apply<math::SinOp>(x); }
Scalar cos(const Scalar &x) { return apply<math::CosOp>(x); }
Scalar tanh(const Scalar &x) { return apply<math::TanhOp>(x); }
Scalar erf(const Scalar &x) { return apply<math::ErfOp>(x); }

// The schema's function overflows for large inputs, and rounds to zero for very negative ones.
Scalar softplus(const Scalar &x) { return relu(x) + apply<math::Log1pOp>(exp(-abs(x))); }

} // namespace eddy::importer
