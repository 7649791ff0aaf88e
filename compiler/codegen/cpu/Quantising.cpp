#include "compiler/codegen/cpu/Quantising.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Math/IR/Math.h>
#include <mlir/IR/Matchers.h>
#include <mlir/Transforms/RegionUtils.h>

#include <cmath>

using namespace mlir;

namespace eddy::codegen::cpu {
namespace {

/// Floats near it are whole numbers, so adding it rounds, and leaves the integer in the low bits.
constexpr float kBias = 0x1.8p23F;
constexpr float kLargestLevel = 1 << 16;

std::optional<float> constantOf(Value value) {
  APFloat number(0.0F);
  if (!value.getType().isF32() || !matchPattern(value, m_ConstantFloat(&number)))
    return std::nullopt;
  return number.convertToFloat();
}

std::optional<int32_t> levelOf(Value value) {
  std::optional<float> number = constantOf(value);
  if (!number || !(std::abs(*number) <= kLargestLevel) || std::trunc(*number) != *number)
    return std::nullopt;
  return static_cast<int32_t>(*number);
}

/// Takes `select(x < high, x, high)` or `select(low < x, x, low)` off `value`.
std::optional<int32_t> peelBound(Value &value, bool isHigh) {
  auto select = value.getDefiningOp<arith::SelectOp>();
  auto less = select ? select.getCondition().getDefiningOp<arith::CmpFOp>() : nullptr;
  if (!less || less.getPredicate() != arith::CmpFPredicate::OLT ||
      less->getOperand(isHigh ? 0 : 1) != select.getTrueValue() ||
      less->getOperand(isHigh ? 1 : 0) != select.getFalseValue())
    return std::nullopt;
  value = select.getTrueValue();
  return levelOf(select.getFalseValue());
}

struct Quantising {
  Value scaled;
  int32_t zeroPoint, low, high;

  static std::optional<Quantising> match(arith::FPToSIOp conversion) {
    Value level = conversion.getIn();
    std::optional<int32_t> high = peelBound(level, true), low = peelBound(level, false);
    auto sum = level.getDefiningOp<arith::AddFOp>();
    auto rounding = sum ? sum.getLhs().getDefiningOp<math::RoundEvenOp>() : nullptr;
    std::optional<int32_t> zeroPoint = sum ? levelOf(sum.getRhs()) : std::nullopt;
    if (!conversion.getType().isInteger(32) || !high || !low || !rounding || !zeroPoint)
      return std::nullopt;
    return Quantising{rounding.getOperand(), *zeroPoint, *low, *high};
  }
};

/// The sum of two floats, neither of them negative.
struct Reciprocal {
  explicit Reciprocal(float divisor) : divisor(divisor), most(static_cast<float>(1.0 / divisor)) {
    if (most > 1.0 / divisor)
      most = std::nextafter(most, 0.0F);
    rest = static_cast<float>(1.0 / divisor - most);
  }

  /// Whether products with it round to the same integers as quotients, from `low` to `high`. Both
  /// only rise with `x`, so it is enough that they step at the same places.
  bool roundsAlike(int32_t low, int32_t high) const {
    for (int32_t level = low; level < high; ++level) {
      auto x = static_cast<float>((level + 0.5) * divisor);
      while (std::lrint(x / divisor) > level)
        x = std::nextafter(x, -INFINITY);
      for (bool isBelow = true; isBelow; x = std::nextafter(x, INFINITY)) {
        if (std::lrint(x / divisor) != std::lrint(std::fma(x, most, x * rest)))
          return false;
        isBelow = std::lrint(x / divisor) == level;
      }
    }
    return true;
  }

  float divisor, most, rest;
};

class Rewriter : ImplicitLocOpBuilder {
public:
  Rewriter(arith::FPToSIOp conversion, const Quantising &found)
      : ImplicitLocOpBuilder(conversion.getLoc(), conversion), conversion(conversion), found(found),
        low(found.low - found.zeroPoint), high(found.high - found.zeroPoint) {}

  void rewrite(const Target &target) {
    Value scaled = target.hasFusedMultiplyAdd() ? withoutDivision() : found.scaled;
    Value biased = arith::AddFOp::create(*this, scaled, biasPlus(0));
    Value least = biasPlus(low), most = biasPlus(high);
    biased = arith::SelectOp::create(*this, less(least, biased), biased, least);
    biased = arith::SelectOp::create(*this, less(biased, most), biased, most);
    shortenWayBack(biased);
    Value code = arith::SubIOp::create(
        *this, arith::BitcastOp::create(*this, getI32Type(), biased),
        arith::ConstantIntOp::create(*this, std::bit_cast<int32_t>(kBias) - found.zeroPoint, 32));
    conversion.replaceAllUsesWith(code);
  }

private:
  Value real(float number) { return arith::ConstantOp::create(*this, getF32FloatAttr(number)); }
  Value biasPlus(int32_t level) { return real(kBias + static_cast<float>(level)); }
  Value less(Value one, Value other) {
    return arith::CmpFOp::create(*this, arith::CmpFPredicate::OLT, one, other);
  }

  Value withoutDivision() {
    auto quotient = found.scaled.getDefiningOp<arith::DivFOp>();
    float divisor = quotient ? constantOf(quotient.getRhs()).value_or(0) : 0;
    if (!(divisor > 0x1p-60F && divisor < 0x1p60F))
      return found.scaled;
    // LLVM takes the exact reciprocal of a power of two by itself.
    Reciprocal reciprocal(divisor);
    if (reciprocal.rest == 0 || !reciprocal.roundsAlike(low, high))
      return found.scaled;
    Value x = quotient.getLhs();
    return math::FmaOp::create(*this, x, real(reciprocal.most),
                               arith::MulFOp::create(*this, x, real(reciprocal.rest)));
  }

  /// For codes that are dequantised at once.
  void shortenWayBack(Value biased) {
    for (Operation *narrowing : conversion->getUsers()) {
      if (!isa<arith::TruncIOp>(narrowing))
        continue;
      unsigned bits = narrowing->getResult(0).getType().getIntOrFloatBitWidth();
      for (Operation *user : narrowing->getUsers()) {
        auto keeps = [&](int32_t level) {
          return isa<arith::UIToFPOp>(user)
                     ? llvm::isUIntN(bits, level)
                     : isa<arith::SIToFPOp>(user) && llvm::isIntN(bits, level);
        };
        if (keeps(found.low) && keeps(found.high) && user->getResult(0).getType().isF32())
          user->replaceAllUsesWith(
              arith::SubFOp::create(*this, biased, biasPlus(-found.zeroPoint)));
      }
    }
  }

  arith::FPToSIOp conversion;
  Quantising found;
  /// Without the zero point.
  int32_t low, high;
};

} // namespace

void simplifyQuantising(Operation *kernel, const Target &target) {
  bool hasChanged = false;
  kernel->walk([&](arith::FPToSIOp conversion) {
    if (std::optional<Quantising> found = Quantising::match(conversion)) {
      Rewriter(conversion, *found).rewrite(target);
      hasChanged = true;
    }
  });
  // What is left would count in the costs of the bodies.
  if (IRRewriter rewriter(kernel); hasChanged)
    std::ignore = runRegionDCE(rewriter, kernel->getRegions());
}

} // namespace eddy::codegen::cpu
