#include "compiler/codegen/cpu/attention/Attention.h"

#include "compiler/codegen/cpu/Tile.h"
#include "compiler/codegen/cpu/Vectorizer.h"
#include "compiler/codegen/llvm/Approximations.h"

#include <mlir/Dialect/LLVMIR/LLVMDialect.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>

using namespace mlir;

namespace eddy::codegen::cpu {
namespace {

using enum arith::CmpFPredicate;

/// Room on the stack, in floats: for queries with their sums, and for a block of keys.
constexpr int64_t kQueryFloats = 8 << 10, kKeyFloats = 3 << 10;
constexpr int64_t kMostQueries = 64, kMostKeys = 48;

} // namespace

AttentionLoops::AttentionLoops(const Schedule &schedule)
    : Schedule(schedule), attention(*nest.attention), lanes{target.lanes(32)},
      columns(*nest.sizes.back().constant()), width(target.panelWidth(32)),
      length(nest.sizes.end()[-2]) {
  heldQueries = std::clamp(kQueryFloats / (attention.features + columns) / width * width, width,
                           kMostQueries);
  int64_t widest = std::max(attention.features, columns);
  heldKeys = std::min(kKeyFloats / widest / kTileRows * kTileRows, kMostKeys);
  auto allocate = [&](int64_t count) { return emitter.allocate(emitter.getF32Type(), count); };
  queries = allocate(heldQueries * attention.features);
  sums = allocate(heldQueries * columns);
  peaks = allocate(heldQueries);
  totals = allocate(heldQueries);
  scores = allocate(heldQueries * heldKeys);
  staged = allocate(heldKeys * widest);
}

Value AttentionLoops::evaluate(const Body &body, const Indices &point, size_t dim, Lanes along,
                               ValueRange given) const {
  return Vectorizer(emitter, target, point, dim, along).run(body, given).front();
}

void AttentionLoops::stage(const Body &body, const Indices &point, int64_t count,
                           Pointer to) const {
  int64_t step = 2 * width;
  sweep(count, 0, count, {step, step}, [&](Index first, Lanes along) {
    emitter.store(evaluate(body, joined(point, first), point.size(), along),
                  emitter.advance(to, first), along);
  });
}

Value AttentionLoops::number(float value) const {
  return emitter.constant(emitter.getF32FloatAttr(value), lanes.count);
}

Value AttentionLoops::higher(Value peak, Value challenger) const {
  return arith::SelectOp::create(emitter, arith::CmpFOp::create(emitter, OGT, challenger, peak),
                                 challenger, peak);
}

Value AttentionLoops::weightOf(Value score, Value shift) const {
  return expOfNegative(emitter, arith::SubFOp::create(emitter, score, shift));
}

Value AttentionLoops::shiftOf(Value peak) const {
  Value isHidden = arith::CmpFOp::create(emitter, OEQ, peak, number(-INFINITY));
  return arith::SelectOp::create(emitter, isHidden, number(0), peak);
}

void AttentionLoops::shrinkAndAdd(Pointer place, Value factor, Value added) const {
  auto vector = dyn_cast<VectorType>(added.getType());
  Lanes along{vector ? vector.getNumElements() : 1};
  emitter.store(LLVM::FMulAddOp::create(emitter, emitter.load(place, along), factor, added), place,
                along);
}

Value AttentionLoops::isAnyVisible(Index count, Value peak,
                                   function_ref<Value(Index)> scoreAt) const {
  if (!attention.isMasked)
    return emitter.less(0, 1);
  Value limit = arith::SelectOp::create(
      emitter, arith::CmpFOp::create(emitter, OGT, peak, number(Attention::kOrdinaryScore)),
      number(Attention::kHiddenScore), number(-INFINITY));
  auto isHidden = [&](const Values &at) {
    Index next = emitter.indexOf(at[0]);
    Value each = arith::CmpFOp::create(emitter, OLE, scoreAt(min(next, count - 1)), limit);
    return arith::AndIOp::create(
        emitter, emitter.less(next, count),
        vector::ReductionOp::create(emitter, vector::CombiningKind::AND, each));
  };
  Values hidden = emitter.repeat({emitter.valueOf(0)}, isHidden, [&](const Values &at) {
    return Values{emitter.valueOf(emitter.indexOf(at[0]) + 1)};
  });
  return emitter.less(emitter.indexOf(hidden[0]), count);
}

void emitAttention(const Schedule &schedule) {
  AttentionLoops loops(schedule);
  schedule.emitter.branch(
      schedule.emitter.less(loops.length, loops.width), [&] { loops.emitRowByRow(); },
      [&] { loops.emitInPanels(); });
}

} // namespace eddy::codegen::cpu
