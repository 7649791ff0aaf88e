#include "passes/fusion/attention/Softmax.h"

#include <mlir/Dialect/Math/IR/Math.h>
#include <mlir/IR/Matchers.h>

using namespace mlir;
using matchers::m_Any;

namespace eddy {
namespace {

using enum arith::CmpFPredicate;

/// For `select(condition, 0, x)`, the comparison that is the condition, and `x`.
std::pair<arith::CmpFOp, Value> splitZeroing(Value value) {
  auto select = value.getDefiningOp<arith::SelectOp>();
  if (!select || !matchPattern(select.getTrueValue(), m_AnyZeroFloat()))
    return {};
  return {select.getCondition().getDefiningOp<arith::CmpFOp>(), select.getFalseValue()};
}

bool testsFor(arith::CmpFOp test, Value value, auto constant) {
  return test && test.getPredicate() == OEQ && test.getLhs() == value &&
         matchPattern(test.getRhs(), constant);
}

nn::ExtractOp readOf(Value value, nn::Combiner combiner) {
  auto read = value.getDefiningOp<nn::ExtractOp>();
  auto reduce = read ? read.getSource().getDefiningOp<nn::ReduceOp>() : nullptr;
  return reduce && reduce.getCombiner() == combiner && reduce.getExtents().size() == 1 &&
                 reduce.getEpilogue().empty()
             ? read
             : nullptr;
}

} // namespace

std::optional<Softmax> Softmax::match(Value weight) {
  Softmax found;
  auto [isNaN, kept] = splitZeroing(weight);
  if (isNaN && (isNaN.getPredicate() == UNE || isNaN.getPredicate() == UNO) &&
      isNaN.getLhs() == kept && isNaN.getRhs() == kept)
    std::tie(weight, found.zeroes) = std::pair(kept, Zeroes::All);

  Value total, factor, peak;
  bool guardsTotal = false;
  if (matchPattern(weight, m_Op<arith::MulFOp>(m_Any(&found.exponential), m_Any(&factor)))) {
    auto [isZero, inverse] = splitZeroing(factor);
    guardsTotal = static_cast<bool>(isZero);
    if (!matchPattern(isZero ? inverse : factor,
                      m_Op<arith::DivFOp>(m_OneFloat(), m_Any(&total))) ||
        (isZero && !testsFor(isZero, total, m_AnyZeroFloat())))
      return std::nullopt;
  } else if (!matchPattern(weight, m_Op<arith::DivFOp>(m_Any(&found.exponential), m_Any(&total)))) {
    return std::nullopt;
  }
  if (!matchPattern(found.exponential,
                    m_Op<math::ExpOp>(m_Op<arith::SubFOp>(m_Any(&found.score), m_Any(&peak)))))
    return std::nullopt;
  if (auto [isHidden, highest] = splitZeroing(peak); testsFor(isHidden, highest, m_NegInfFloat())) {
    peak = highest;
    if (guardsTotal && found.zeroes == Zeroes::None)
      found.zeroes = Zeroes::Hidden;
  }
  found.peak = readOf(peak, nn::Combiner::Max);
  found.total = readOf(total, nn::Combiner::Add);
  return found.peak && found.total ? std::optional(found) : std::nullopt;
}

Value Softmax::divide(ImplicitLocOpBuilder &builder, Value sum, Value by) const {
  Value mean = arith::DivFOp::create(builder, sum, by);
  if (zeroes == Zeroes::None)
    return mean;
  Value zero = arith::ConstantOp::create(builder, builder.getZeroAttr(sum.getType()));
  Value vanishes = arith::CmpFOp::create(builder, zeroes == Zeroes::All ? UEQ : OEQ, by, zero);
  return arith::SelectOp::create(builder, vanishes, zero, mean);
}

} // namespace eddy
