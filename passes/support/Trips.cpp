#include "passes/support/Trips.h"

#include <mlir/IR/Matchers.h>

using namespace mlir;

namespace eddy {
namespace {

/// The bounds of a loop, mirrored if it counts down.
struct Ascent {
  Value low;
  Value high;
  Value step;
  Value hasTrips;
};

Ascent ascentOf(ImplicitLocOpBuilder &builder, ctl::ForOp loop) {
  using enum arith::CmpIPredicate;
  Value zero = arith::ConstantIntOp::create(builder, 0, 64);
  Value moves = builder.createOrFold<arith::CmpIOp>(ne, loop.getDelta(), zero);
  if (!matchPattern(moves, m_One()))
    ctl::CheckOp::create(builder, moves, "the step of the loop is zero", ValueRange());
  Value descends = builder.createOrFold<arith::CmpIOp>(slt, loop.getDelta(), zero);
  auto choose = [&](Value down, Value up) {
    return builder.createOrFold<arith::SelectOp>(descends, down, up);
  };
  Value low = choose(loop.getLimit(), loop.getStart());
  Value high = choose(loop.getStart(), loop.getLimit());
  Value step = choose(builder.createOrFold<arith::SubIOp>(zero, loop.getDelta()), loop.getDelta());
  return {low, high, step, builder.createOrFold<arith::CmpIOp>(slt, low, high)};
}

} // namespace

Value createHasTrips(ImplicitLocOpBuilder &builder, ctl::ForOp loop) {
  Value hasTrips = ascentOf(builder, loop).hasTrips;
  if (!loop.getCondition())
    return hasTrips;
  return builder.createOrFold<arith::AndIOp>(hasTrips, loop.getCondition());
}

Value createTripCount(ImplicitLocOpBuilder &builder, ctl::ForOp loop) {
  Ascent ascent = ascentOf(builder, loop);
  Value zero = arith::ConstantIntOp::create(builder, 0, 64);
  Value one = arith::ConstantIntOp::create(builder, 1, 64);
  // The distance and the step fit in 64 bits when they are read as unsigned.
  Value distance = builder.createOrFold<arith::SubIOp>(ascent.high, ascent.low);
  Value divisor = builder.createOrFold<arith::MaxUIOp>(ascent.step, one);
  Value later = builder.createOrFold<arith::DivUIOp>(
      builder.createOrFold<arith::SubIOp>(distance, one), divisor);
  return builder.createOrFold<arith::SelectOp>(
      ascent.hasTrips, builder.createOrFold<arith::AddIOp>(later, one), zero);
}

} // namespace eddy
