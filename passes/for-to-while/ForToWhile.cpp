#include "dialects/nn/Build.h"
#include "passes/support/Passes.h"
#include "passes/support/Rewriting.h"
#include "passes/support/Trips.h"

#include <mlir/IR/Matchers.h>

using namespace mlir;

namespace eddy {

#define GEN_PASS_DEF_FORTOWHILEPASS
#include "passes/support/Passes.h.inc"

namespace {

/// What a while loop carries before the values of the for loop that it replaces.
struct Counters {
  Value index;
  /// The trips that are left, unless the index can be compared with the limit.
  Value remaining;
  /// Whether the last trip wanted another, if the loop can end early.
  Value proceed;

  SmallVector<Value> list() const {
    return llvm::filter_to_vector(ArrayRef{index, remaining, proceed},
                                  [](Value value) { return value != nullptr; });
  }
  /// The same counters, as the leading arguments of `block`.
  Counters in(Block *block) const {
    unsigned position = 0;
    auto next = [&](Value value) { return value ? block->getArgument(position++) : Value(); };
    return {next(index), next(remaining), next(proceed)};
  }
};

Counters initialCounters(ctl::ForOp loop, ImplicitLocOpBuilder &builder) {
  Counters counters{loop.getStart(), {}, loop.getCondition()};
  if (!matchPattern(loop.getDelta(), m_One()))
    counters.remaining = createTripCount(builder, loop);
  auto next = dyn_cast<ctl::ContinueOp>(loop.getBody().front().back());
  if (next && next.getCondition() && !counters.proceed)
    counters.proceed = arith::ConstantIntOp::create(builder, 1, 1);
  return counters;
}

void buildCondition(ctl::ForOp loop, Counters now, ImplicitLocOpBuilder &builder) {
  using enum arith::CmpIPredicate;
  Value more = now.remaining ? arith::CmpIOp::create(builder, ne, now.remaining,
                                                     arith::ConstantIntOp::create(builder, 0, 64))
                             : arith::CmpIOp::create(builder, slt, now.index, loop.getLimit());
  if (now.proceed)
    more = arith::AndIOp::create(builder, more, now.proceed);
  ctl::YieldOp::create(builder, more);
}

void advance(ctl::ForOp loop, ctl::ContinueOp next, Counters now, ImplicitLocOpBuilder &builder) {
  builder.setInsertionPoint(next);
  now.index = arith::AddIOp::create(builder, now.index, loop.getDelta());
  if (now.remaining)
    now.remaining =
        arith::SubIOp::create(builder, now.remaining, arith::ConstantIntOp::create(builder, 1, 64));
  if (next.getCondition())
    now.proceed = next.getCondition();
  ctl::YieldOp::create(builder, concatenated(now.list(), next.getValues()));
  next.erase();
}

void convert(ctl::ForOp loop) {
  ImplicitLocOpBuilder builder(loop.getLoc(), loop);
  Counters counters = initialCounters(loop, builder);
  SmallVector<Value> inits = concatenated(counters.list(), loop.getInits());
  auto result = ctl::WhileOp::create(builder, ValueRange(inits).getTypes(), inits);

  Block *condition = addBlock(builder, result.getCondition(), result.getResultTypes());
  buildCondition(loop, counters.in(condition), builder);

  Block *body = addBlock(builder, result.getBody(), result.getResultTypes());
  Counters now = counters.in(body);
  size_t carried = loop.getNumResults();
  IRRewriter(builder).mergeBlocks(&loop.getBody().front(), body,
                                  concatenated(now.index, body->getArguments().take_back(carried)));
  if (auto next = dyn_cast<ctl::ContinueOp>(body->back()))
    advance(loop, next, now, builder);

  loop.replaceAllUsesWith(result.getResults().take_back(carried));
  loop.erase();
}

struct ForToWhile : impl::ForToWhilePassBase<ForToWhile> {
  void runOnOperation() override {
    for (Operation *loop : collectOps<ctl::ForOp>(getOperation()))
      convert(cast<ctl::ForOp>(loop));
  }
};

} // namespace
} // namespace eddy
