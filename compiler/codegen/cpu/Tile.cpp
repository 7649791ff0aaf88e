#include "compiler/codegen/cpu/Tile.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/LLVMIR/LLVMDialect.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>
#include <mlir/IR/TypeUtilities.h>

using namespace mlir;

namespace eddy::codegen::cpu {
namespace {

/// A tile streams more panels than this only if it would have too few sums to hide the latency of
/// an addition.
constexpr int64_t kMostPanels = 4, kIndependentSums = 8;
/// Registers that hold operands rather than sums.
constexpr int64_t kOperandRegisters = 4;

} // namespace

TileShape::TileShape(const Target &target, Type sumType, int64_t width)
    : sumRegisters(target.vectorRegisters -
                   std::min(kOperandRegisters, target.vectorRegisters / 4)),
      perPanel(width / target.lanes(8 * bytesOf(sumType))) {}

int64_t TileShape::mostRows() const { return std::min(sumRegisters / perPanel, kTileRows); }

int64_t TileShape::panels(int64_t rows) const {
  int64_t most = std::max(kMostPanels, kIndependentSums / (rows * perPanel));
  return static_cast<int64_t>(
      llvm::bit_floor<uint64_t>(std::min(sumRegisters / (rows * perPanel), most)));
}

void Terms::setRun(Index depth, Index stride) {
  depthStride = stride;
  // With another stride, each unrolled term would need its own register for each row.
  trips = stride.is(1) ? depth / kUnrolledDepth : 0;
  singles = depth - trips * kUnrolledDepth;
}

TileEmitter::TileEmitter(Emitter &emitter, const Target &target, ArrayRef<Pointer> rows,
                         const Terms &terms, Type sumType)
    : lanes{target.lanes(8 * bytesOf(sumType))}, width(terms.width), emitter(emitter),
      target(target), rows(rows), terms(terms), sumType(sumType) {}

Value TileEmitter::accumulate(Values &sums, Index firstPanel, Value ahead) const {
  Pointer panel = emitter.advance(terms.panels, firstPanel * terms.panelStride);
  if (terms.group > 2)
    return accumulateBytes(sums, panel, {ahead, panel.element});
  State last = repeat(terms.runs, {terms.start, panel, {ahead, panel.element}, sums},
                      [&](State &run) { addRun(run); });
  sums = last.sums;
  return last.ahead.address;
}

Pointer TileEmitter::columnsAt(Pointer panel, int64_t vector) const {
  int64_t column = vector * lanes.count;
  return emitter.advance(panel,
                         terms.panelStride * (column / width) + column % width * terms.group);
}

TileEmitter::State TileEmitter::repeat(Index count, const State &initial,
                                       function_ref<void(State &)> body) const {
  auto pack = [&](const State &state) {
    Values values = {emitter.valueOf(state.term), state.panel.address, state.ahead.address};
    values.append(state.sums);
    return values;
  };
  auto unpack = [&](const Values &values) {
    return State{emitter.indexOf(values[0]),
                 {values[1], terms.panels.element},
                 {values[2], terms.panels.element},
                 Values(llvm::drop_begin(values, 3))};
  };
  return unpack(emitter.loop(0, count, 1, pack(initial), [&](Index, const Values &values) {
    State state = unpack(values);
    body(state);
    return pack(state);
  }));
}

void TileEmitter::addRun(State &run) const {
  Index nextRun = run.term + terms.runStride;
  int64_t unrolled = target.isVirtual() ? terms.group : kUnrolledDepth;
  run = repeat(terms.trips * (kUnrolledDepth / unrolled), run, [&](State &state) {
    if (!terms.aheadStep.is(0))
      emitter.prefetch(state.ahead, Emitter::Purpose::ReadLater);
    state.ahead = emitter.advance(state.ahead, terms.aheadStep);
    for (int64_t step = 0; step < unrolled; step += terms.group)
      addTerms(state, 1);
  });
  run = repeat(terms.singles / terms.group, run,
               [&](State &state) { addTerms(state, terms.depthStride); });
  run.term = nextRun;
}

void TileEmitter::addTerms(State &state, Index stride) const {
  int64_t rowCount = std::ssize(rows), vectors = std::ssize(state.sums) / rowCount;
  Lanes loaded{terms.group * lanes.count};
  Values factors(rowCount), weights(vectors);
  auto add = [&](int64_t row, int64_t vector) {
    if (!weights[vector])
      weights[vector] = widen(emitter.load(columnsAt(state.panel, vector), loaded),
                              loaded.typeOf(terms.group > 1 ? emitter.getI16Type() : sumType));
    if (!factors[row])
      factors[row] = loadFactor(emitter.advance(rows[row], state.term), stride);
    Value &sum = state.sums[row * vectors + vector];
    sum = multiplyAdd(sum, factors[row], weights[vector]);
  };
  // The operand with fewer vectors stays in registers while the other one passes by.
  for (int64_t i : llvm::seq(rowCount * vectors)) {
    if (vectors <= rowCount)
      add(i / vectors, i % vectors);
    else
      add(i % rowCount, i / rowCount);
  }
  state.term = state.term + stride * terms.group;
  state.panel = emitter.advance(state.panel, width * terms.group);
}

Value TileEmitter::loadFactor(Pointer from, Index stride) const {
  if (terms.group == 1)
    return emitter.splat(widen(emitter.load(from), sumType), lanes.count);
  Lanes two{terms.group};
  Value pair = stride.is(1)
                   ? emitter.load(from, two)
                   : vector::FromElementsOp::create(
                         emitter, two.typeOf(from.element),
                         {emitter.load(from), emitter.load(emitter.advance(from, stride))});
  Value pairs = emitter.splat(LLVM::BitcastOp::create(emitter, sumType, pair), lanes.count);
  return LLVM::BitcastOp::create(emitter, VectorType::get(terms.group * lanes.count, from.element),
                                 pairs);
}

Value TileEmitter::multiplyAdd(Value sum, Value factor, Value weights) const {
  if (isa<FloatType>(sumType))
    return LLVM::FMulAddOp::create(emitter, factor, weights, sum);
  if (factor.getType() == sum.getType())
    return arith::AddIOp::create(emitter, sum, arith::MulIOp::create(emitter, factor, weights));
  auto pairs = LLVM::CallIntrinsicOp::create(
      emitter, sum.getType(), emitter.getStringAttr(target.pairProduct()), {factor, weights});
  return arith::AddIOp::create(emitter, sum, pairs.getResult(0));
}

Value TileEmitter::widen(Value value, Type type) const {
  if (value.getType() == type)
    return value;
  if (!isa<FloatType>(sumType))
    return arith::ExtSIOp::create(emitter, type, value);
  if (isa<FloatType>(getElementTypeOrSelf(value)))
    return arith::ExtFOp::create(emitter, type, value);
  return arith::SIToFPOp::create(emitter, type, value);
}

} // namespace eddy::codegen::cpu
