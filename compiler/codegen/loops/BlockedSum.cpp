#include "compiler/codegen/loops/BlockedSum.h"

#include <mlir/Dialect/Arith/IR/Arith.h>

using namespace mlir;

namespace eddy::codegen {
namespace {

/// At worst, adding this many floats in a row loses one part in 10^5.
constexpr int64_t kBlockTerms = 1024;

} // namespace

void carry(Emitter &emitter, Value &total, Value &partial) {
  Value sum = arith::AddFOp::create(emitter, total, partial);
  Value taken = arith::SubFOp::create(emitter, sum, total);
  Value lost = arith::SubFOp::create(emitter, partial, taken);
  // Beside an infinite total nothing is lost, although the formula gives an infinity or a NaN.
  Value zero = emitter.zero(lost.getType());
  Value isFinite = arith::CmpFOp::create(emitter, arith::CmpFPredicate::OEQ,
                                         arith::SubFOp::create(emitter, lost, lost), zero);
  total = sum;
  partial = arith::SelectOp::create(emitter, isFinite, lost, zero);
}

Values TermLoops::overRanges(Index length, Index step, Index termsPerStep, const Values &initial,
                             AddRange add) const {
  bool isShort = length.constant() && *length.constant() <= step.constant().value_or(1);
  if (isShort || !accumulators.sumsFloats() ||
      (ceilDiv(length, step) * termsPerStep).constant().value_or(INT64_MAX) <= kBlockTerms)
    return add(0, length, initial);

  // The loop carries the partial sums and then their totals.
  size_t count = initial.size();
  Values state = initial;
  for (Value sum : initial)
    state.push_back(emitter.zero(sum.getType()));
  Index blockLength = step * max(kBlockTerms / max(termsPerStep, 1), 1);
  state = emitter.loop(0, length, blockLength, state, [&](Index begin, Values next) {
    Index end = min(begin + blockLength, length);
    llvm::copy(add(begin, end, Values(ArrayRef(next).take_front(count))), next.begin());
    auto carryAll = [&] {
      Values carried = next;
      for (size_t sum : llvm::seq(count))
        if (accumulators.sumsFloats(sum))
          carry(emitter, carried[count + sum], carried[sum]);
      return carried;
    };
    return emitter.branch(emitter.less(end, length), ValueRange(next).getTypes(), carryAll,
                          [&] { return next; });
  });
  return llvm::map_to_vector(llvm::seq(count), [&](size_t sum) -> Value {
    return accumulators.sumsFloats(sum)
               ? arith::AddFOp::create(emitter, state[count + sum], state[sum])
               : state[sum];
  });
}

Values TermLoops::overBox(ArrayRef<Index> sizes, Index termsPerPoint, const Values &initial,
                          AddPoint add) const {
  if (sizes.empty())
    return add({}, initial);
  auto addSlice = [&](Index counter, const Values &sums) {
    return overBox(sizes.drop_front(), termsPerPoint, sums,
                   [&](Indices point, const Values &inner) {
                     point.insert(point.begin(), counter);
                     return add(point, inner);
                   });
  };
  return overRanges(sizes.front(), 1, product(sizes.drop_front()) * termsPerPoint, initial,
                    [&](Index begin, Index end, const Values &sums) {
                      return emitter.loop(begin, end, 1, sums, addSlice);
                    });
}

} // namespace eddy::codegen
