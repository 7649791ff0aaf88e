#include "compiler/codegen/llvm/Approximations.h"

#include <llvm/ADT/TypeSwitch.h>
#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/LLVMIR/LLVMDialect.h>
#include <mlir/Dialect/Math/IR/Math.h>
#include <mlir/Dialect/SCF/IR/SCF.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>
#include <mlir/IR/TypeUtilities.h>

#include <numbers>

using namespace mlir;

namespace eddy::codegen {
namespace {

using enum arith::CmpFPredicate;

// Minimax fits of the relative error, with the constant term first.
constexpr double kExp[] = {
    1, 1, 0.499999934F, 0.166665206F, 0.0416683879F, 0.00836871545F, 0.00138146021F};
constexpr double kTanhOver[] = {1, 0.133677214F, 0.00347968633F, 2.0343814e-05F, 1.29811397e-08F};
constexpr double kTanhUnder[] = {1, 0.467010409F, 0.0258167405F, 0.000325946894F, 7.62489663e-07F};
constexpr double kErfOver[] = {1.12837923F,    0.192935348F,    0.0530194826F,
                               0.00385641865F, 0.000283824163F, 1.98987937e-06F};
constexpr double kErfUnder[] = {
    1, 0.504317343F, 0.115096271F, 0.0151539361F, 0.0011787595F, 3.74130432e-05F};

// Taylor series in the square: of 2 atanh(s) / s after its first term, and of sin(r) / r.
constexpr double kAtanh[] = {2.0 / 3, 2.0 / 5, 2.0 / 7, 2.0 / 9};
constexpr double kSine[] = {
    1, -1.0 / 6, 1.0 / 120, -1.0 / 5040, 1.0 / 362880, -1.0 / 39916800, 1.0 / 6227020800};

// The high parts are short, so that their products with an exponent or a count of turns are exact.
constexpr double kLn2High = 0x1.62e4p-1, kLn2Low = 0x1.7f7d1cp-20;
constexpr double kPiHigh = 0x1.921fb54p1, kPiLow = 0x1.10b4611a62633p-29;
constexpr double kLargestAngle = 0x1p22;

/// The element type, in the shape of `like`.
Type shapedAs(Type like, Type element) {
  auto vector = dyn_cast<VectorType>(like);
  return vector ? vector.clone(element) : element;
}

/// For scalars and vectors alike. NaN passes through each of them.
class Approximator {
public:
  Approximator(ImplicitLocOpBuilder &builder, Type type)
      : builder(builder), type(type),
        integerType(shapedAs(
            type, builder.getIntegerType(getElementTypeOrSelf(type).getIntOrFloatBitWidth()))) {}

  /// exp(x) = 2^n exp(r), with n the integer nearest to x / ln 2.
  Value exp(Value x) {
    auto [mantissa, bits] = splitExp(clamp(x, -110, 89));
    // In two factors, 2^n reaches both the subnormals and infinity.
    Value half = arith::ShRUIOp::create(builder, bits, integer(1));
    Value otherHalf = arith::SubIOp::create(builder, bits, half);
    Value partial = multiply(mantissa, powerOfTwo(half));
    return multiply(partial, powerOfTwo(otherHalf));
  }

  Value expOfNegative(Value x) {
    auto [mantissa, bits] = splitExp(x);
    return select(compare(OLT, x, -87), number(0), multiply(mantissa, powerOfTwo(bits)));
  }

  /// log(2^n m) = n ln 2 + 2 atanh(s), with m within a factor of sqrt 2 from 1 and s = (m-1)/(m+1).
  Value log(Value x) {
    constexpr int32_t kLeastMantissa = 0x3f3504f3;
    Value isSubnormal = compare(OLT, x, std::numeric_limits<float>::min());
    Value normal = select(isSubnormal, multiply(x, number(0x1p23)), x);
    Value bits = arith::BitcastOp::create(builder, integerType, normal);
    Value exponent = arith::ShRSIOp::create(
        builder, arith::SubIOp::create(builder, bits, integer(kLeastMantissa)), integer(23));
    Value mantissa =
        arith::SubIOp::create(builder, bits, arith::ShLIOp::create(builder, exponent, integer(23)));
    Value n = subtract(arith::SIToFPOp::create(builder, type, exponent),
                       select(isSubnormal, number(23), number(0)));
    Value f = subtract(arith::BitcastOp::create(builder, type, mantissa), number(1));
    Value s = arith::DivFOp::create(builder, f, subtract(f, number(-2)));
    // 2s = f - sf, in which the large term is exact.
    Value square = multiply(s, s);
    Value ofMantissa = multiplyAdd(s, subtract(multiply(square, polynomial(square, kAtanh)), f), f);
    Value result = multiplyAdd(n, number(kLn2High), multiplyAdd(n, number(kLn2Low), ofMantissa));
    result = select(compare(OLT, x, INFINITY), result, x);
    result = select(compare(OEQ, x, 0), number(-INFINITY), result);
    return select(compare(OLT, x, 0), number(NAN), result);
  }

  /// Lanes with an angle that is too large to reduce here go to libm, through `Op`.
  template <typename Op>
  Value wave(Value x) {
    Approximator wide(builder, shapedAs(type, builder.getF64Type()));
    Value precise =
        wide.sine(arith::ExtFOp::create(builder, wide.type, x), std::is_same_v<Op, math::CosOp>);
    Value near = arith::TruncFOp::create(builder, type, precise);
    Value isFar = compare(OGT, math::AbsFOp::create(builder, x), kLargestAngle), anyIsFar = isFar;
    if (isa<VectorType>(type))
      anyIsFar = vector::ReductionOp::create(builder, vector::CombiningKind::OR, isFar);
    auto slow = [&](OpBuilder &, Location) {
      scf::YieldOp::create(builder, select(isFar, Op::create(builder, x), near));
    };
    auto fast = [&](OpBuilder &, Location) { scf::YieldOp::create(builder, near); };
    return scf::IfOp::create(builder, anyIsFar, slow, fast).getResult(0);
  }

  Value tanh(Value x) { return oddRational(x, 9.25F, kTanhOver, kTanhUnder); }

  Value erf(Value x) { return oddRational(x, 4, kErfOver, kErfUnder); }

private:
  /// exp(r), and an integer that has n in its low bits.
  std::pair<Value, Value> splitExp(Value x) {
    // Adding this leaves n, rounded, in the low bits.
    constexpr double kRounder = 0x1.8p23F;
    Value rounded = multiplyAdd(x, number(std::numbers::log2e_v<float>), number(kRounder));
    Value n = subtract(rounded, number(kRounder));
    Value r = multiplyAdd(n, number(-kLn2Low), multiplyAdd(n, number(-kLn2High), x));
    return {polynomial(r, kExp), arith::BitcastOp::create(builder, integerType, rounded)};
  }

  /// In f64: sin(n pi + r) = (-1)^n sin(r). The cosine is a quarter turn ahead.
  Value sine(Value x, bool isCosine) {
    constexpr double kRounder = 0x1.8p52;
    Value ahead = number(isCosine ? 0.5 : 0);
    Value rounded =
        subtract(multiplyAdd(x, number(std::numbers::inv_pi), ahead), number(-kRounder));
    Value n = subtract(subtract(rounded, number(kRounder)), ahead);
    Value r = multiplyAdd(n, number(-kPiLow), multiplyAdd(n, number(-kPiHigh), x));
    Value reduced = multiply(r, polynomial(multiply(r, r), kSine));
    Value sign = arith::ShLIOp::create(
        builder, arith::BitcastOp::create(builder, integerType, rounded), integer(63));
    Value bits = arith::BitcastOp::create(builder, integerType, reduced);
    return arith::BitcastOp::create(builder, type, arith::XOrIOp::create(builder, bits, sign));
  }

  /// x p(x^2) / q(x^2) for a function that rounds to 1 from `limit` on.
  Value oddRational(Value x, double limit, ArrayRef<double> p, ArrayRef<double> q) {
    x = clamp(x, -limit, limit);
    Value square = multiply(x, x);
    Value numerator = multiply(x, polynomial(square, p));
    return clamp(arith::DivFOp::create(builder, numerator, polynomial(square, q)), -1, 1);
  }

  Value polynomial(Value x, ArrayRef<double> coefficients) {
    Value result = number(coefficients.back());
    for (double coefficient : llvm::reverse(coefficients.drop_back()))
      result = multiplyAdd(result, x, number(coefficient));
    return result;
  }

  Value clamp(Value x, double low, double high) {
    auto bound = [&](arith::CmpFPredicate beyond, Value limit) {
      x = select(arith::CmpFOp::create(builder, beyond, limit, x), limit, x);
    };
    bound(OGT, number(low));
    bound(OLT, number(high));
    return x;
  }

  /// Only the low nine bits of `exponent` count.
  Value powerOfTwo(Value exponent) {
    Value shifted = arith::ShLIOp::create(builder, exponent, integer(23));
    Value biased = arith::AddIOp::create(builder, shifted, integer(127 << 23));
    return arith::BitcastOp::create(builder, type, biased);
  }

  Value compare(arith::CmpFPredicate predicate, Value x, double limit) {
    return arith::CmpFOp::create(builder, predicate, x, number(limit));
  }

  Value select(Value condition, Value chosen, Value otherwise) {
    return arith::SelectOp::create(builder, condition, chosen, otherwise);
  }

  Value subtract(Value a, Value b) { return arith::SubFOp::create(builder, a, b); }
  Value multiply(Value a, Value b) { return arith::MulFOp::create(builder, a, b); }

  Value multiplyAdd(Value a, Value b, Value c) { return LLVM::FMulAddOp::create(builder, a, b, c); }

  Value number(double value) {
    return constant(type, builder.getFloatAttr(getElementTypeOrSelf(type), value));
  }
  Value integer(int32_t value) {
    return constant(integerType, builder.getIntegerAttr(getElementTypeOrSelf(integerType), value));
  }

  Value constant(Type shaped, TypedAttr value) {
    if (auto vector = dyn_cast<VectorType>(shaped))
      value = DenseElementsAttr::get(vector, value);
    return arith::ConstantOp::create(builder, value);
  }

  ImplicitLocOpBuilder &builder;
  Type type, integerType;
};

} // namespace

bool hasApproximation(Operation *op) {
  return isa<math::ExpOp, math::LogOp, math::TanhOp, math::ErfOp, math::SinOp, math::CosOp>(op) &&
         getElementTypeOrSelf(op->getResult(0)).getIntOrFloatBitWidth() <= 32;
}

Value expOfNegative(ImplicitLocOpBuilder &builder, Value x) {
  return Approximator(builder, x.getType()).expOfNegative(x);
}

void approximate(Operation *op) {
  ImplicitLocOpBuilder builder(op->getLoc(), op);
  Type original = op->getResult(0).getType(), type = shapedAs(original, builder.getF32Type());
  Value x = op->getOperand(0);
  if (type != original)
    x = arith::ExtFOp::create(builder, type, x);
  Approximator approximator(builder, type);
  Value result = llvm::TypeSwitch<Operation *, Value>(op)
                     .Case([&](math::ExpOp) { return approximator.exp(x); })
                     .Case([&](math::LogOp) { return approximator.log(x); })
                     .Case([&](math::TanhOp) { return approximator.tanh(x); })
                     .Case([&](math::ErfOp) { return approximator.erf(x); })
                     .Case<math::SinOp, math::CosOp>(
                         [&](auto typed) { return approximator.wave<decltype(typed)>(x); });
  if (type != original)
    result = arith::TruncFOp::create(builder, original, result);
  op->getResult(0).replaceAllUsesWith(result);
  op->erase();
}

} // namespace eddy::codegen
