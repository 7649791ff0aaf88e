#include "compiler/codegen/cpu/Vectorizer.h"

#include "compiler/codegen/llvm/Approximations.h"
#include "dialects/analysis/Speculation.h"

#include <llvm/ADT/TypeSwitch.h>
#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Math/IR/Math.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>
#include <mlir/IR/IRMapping.h>

#include <limits>

using namespace mlir;

namespace eddy::codegen::cpu {
namespace {

/// Whether the hardware, or libm, does `op` one lane at a time.
bool isSerial(Operation *op) {
  if (isIntegerDivision(op) || isa<arith::RemFOp>(op))
    return true;
  return isa<math::MathDialect>(op->getDialect()) && !hasApproximation(op) &&
         !isa<math::AbsFOp, math::AbsIOp, math::SqrtOp, math::RsqrtOp, math::FloorOp, math::CeilOp,
              math::RoundEvenOp, math::TruncOp, math::FmaOp, math::CopySignOp, math::IsNaNOp,
              math::IsInfOp, math::IsFiniteOp>(op);
}

double weightOf(Operation *op) {
  if (op->hasTrait<OpTrait::ConstantLike>())
    return 0;
  if (hasApproximation(op))
    return 20;
  return isSerial(op) || isa<arith::DivFOp, math::SqrtOp, math::RsqrtOp>(op) ? 5 : 1;
}

} // namespace

Values Vectorizer::run(const Body &body, ValueRange given) {
  for (auto [original, wide] : llvm::zip_equal(body.given, given))
    define(original, wide);
  for (const Access &input : body.inputs) {
    Wide position = positionOf(input);
    values[input.value] =
        input.buffer.address ? load(input.buffer, position) : Wide{position.value, position.step};
  }
  for (Operation *op : body.ops)
    widen(op);
  for (const Access &output : body.outputs)
    store(lookup(output.value), output.buffer, positionOf(output));
  return llvm::map_to_vector(body.yielded, [&](Value yielded) { return vectorOf(yielded); });
}

Vectorizer::Wide Vectorizer::lookup(Value original) const {
  return values.lookup_or(original, Wide{original});
}

Value Vectorizer::expand(Wide wide) {
  if (wide.isVector())
    return wide.value;
  if (wide.isUniform())
    return emitter.splat(wide.value, lanes.count);
  spent += registersFor(wide.value.getType());
  return emitter.ramp(emitter.indexOf(wide.value), wide.step, lanes.count);
}

Vectorizer::Wide Vectorizer::positionOf(const Access &access) {
  bool hasRows = llvm::any_of(access.strides, [](Index stride) { return stride.is(1); });
  return {emitter.valueOf(access.positionAt(point)), lanes.count == 1 ? 0 : access.strides[dim],
          hasRows && !access.strides[dim].is(1)};
}

void Vectorizer::widen(Operation *op) {
  if (copyIfUniform(op) || copyIfLinear(op))
    return;
  llvm::TypeSwitch<Operation *>(op)
      .Case([&](kernel::LoadOp read) {
        values[read] = load(pointerTo(read.getBuffer(), emitter), lookup(read.getPosition()));
      })
      .Case([&](kernel::StoreOp write) {
        store(lookup(write.getValue()), pointerTo(write.getBuffer(), emitter),
              lookup(write.getPosition()));
      })
      .Case([&](scf::IfOp choice) { widenIf(choice); })
      .Case([&](scf::ForOp loop) { widenFor(loop); })
      .Default([&](Operation *) {
        if (op->hasTrait<OpTrait::Vectorizable>())
          widenElementwise(op);
        else
          giveUp(op);
      });
}

Values Vectorizer::widenBlock(Block &block) {
  for (Operation &op : block.without_terminator())
    widen(&op);
  return llvm::map_to_vector(block.getTerminator()->getOperands(),
                             [&](Value yielded) { return vectorOf(yielded); });
}

bool Vectorizer::copyIfUniform(Operation *op) {
  IRMapping scalars;
  double weight = 0;
  WalkResult search = op->walk([&](Operation *nested) {
    weight += weightOf(nested);
    for (Value operand : nested->getOperands()) {
      if (!lookup(operand).isUniform())
        return WalkResult::interrupt();
      scalars.map(operand, lookup(operand).value);
    }
    return WalkResult::advance();
  });
  if (search.wasInterrupted())
    return false;
  // Cloning gives the regions their own arguments only where the mapping has none.
  op->walk([&](Block *block) {
    for (Value argument : block->getArguments())
      scalars.erase(argument);
  });
  spent += weight;
  defineResults(op, emitter.clone(*op, scalars)->getResults());
  return true;
}

bool Vectorizer::copyIfLinear(Operation *op) {
  if (!isa<arith::AddIOp, arith::SubIOp, arith::MulIOp>(op) ||
      !op->getResult(0).getType().isInteger(64))
    return false;
  Wide left = lookup(op->getOperand(0)), right = lookup(op->getOperand(1));
  if (left.isVector() || right.isVector())
    return false;
  Index step;
  if (isa<arith::AddIOp>(op))
    step = left.step + right.step;
  else if (isa<arith::SubIOp>(op))
    step = left.step - right.step;
  else if (right.isUniform())
    step = left.step * emitter.indexOf(right.value);
  else if (left.isUniform())
    step = right.step * emitter.indexOf(left.value);
  else
    return false;
  // The first lane may be inactive, so the copy makes no promise about overflow.
  Operation *copy = emitter.OpBuilder::create(op->getLoc(), op->getName().getIdentifier(),
                                              {left.value, right.value}, op->getResultTypes());
  spent += weightOf(op);
  values[op->getResult(0)] = {copy->getResult(0), step};
  return true;
}

void Vectorizer::widenElementwise(Operation *op) {
  Values operands =
      llvm::map_to_vector(op->getOperands(), [&](Value operand) { return vectorOf(operand); });
  if (lanes.mask && isIntegerDivision(op) && !getConstantIntValue(op->getOperand(1))) {
    // Inactive lanes hold anything, and must not trap.
    Value one = arith::ConstantOp::create(emitter, emitter.getOneAttr(operands[1].getType()));
    operands[1] = arith::SelectOp::create(emitter, lanes.mask, operands[1], one);
  }
  double registers = registersFor(op->getOperands().back().getType());
  spent += isSerial(op) ? (weightOf(op) + 2) * static_cast<double>(lanes.count)
                        : weightOf(op) * registers;
  Operation *copy = emitter.OpBuilder::create(op->getLoc(), op->getName().getIdentifier(), operands,
                                              resultTypes(op), op->getAttrs());
  defineResults(op, copy->getResults());
}

void Vectorizer::widenIf(scf::IfOp op) {
  SmallVector<Type> types = resultTypes(op);
  Wide condition = lookup(op.getCondition());
  if (condition.isUniform()) {
    auto then = [&] { return widenBlock(*op.thenBlock()); };
    auto otherwise = [&] { return op.elseBlock() ? widenBlock(*op.elseBlock()) : Values(); };
    return defineResults(op, emitter.branch(condition.value, types, then, otherwise));
  }
  Value all = arith::ConstantOp::create(emitter, emitter.getOneAttr(condition.value.getType()));
  Value negated = arith::XOrIOp::create(emitter, condition.value, all);
  Values chosen = widenUnder(condition.value, op.getThenRegion(), types);
  Values others = widenUnder(negated, op.getElseRegion(), types);
  for (auto [result, then, otherwise] : llvm::zip(op.getResults(), chosen, others))
    define(result, arith::SelectOp::create(emitter, condition.value, then, otherwise));
}

Values Vectorizer::widenUnder(Value condition, Region &arm, TypeRange results) {
  if (arm.empty())
    return {};
  Block &block = arm.front();
  if (llvm::all_of(block.without_terminator(), [](Operation &op) { return canRunAnywhere(&op); }))
    return widenBlock(block);
  // A select, unlike an `and`, ignores poison in the lanes that are already inactive.
  Value outer = lanes.mask;
  lanes.mask = outer ? arith::SelectOp::create(emitter, outer, condition, outer) : condition;
  spent += 3;
  // What is uniform runs unmasked, which is safe only if some lane would have run it.
  Value anyActive = vector::ReductionOp::create(emitter, vector::CombiningKind::OR, lanes.mask);
  Values yielded = emitter.branch(
      anyActive, results, [&] { return widenBlock(block); },
      [&] { return llvm::map_to_vector(results, [&](Type type) { return emitter.zero(type); }); });
  lanes.mask = outer;
  return yielded;
}

void Vectorizer::widenFor(scf::ForOp op) {
  Wide begin = lookup(op.getLowerBound()), end = lookup(op.getUpperBound());
  Wide step = lookup(op.getStep());
  if (!begin.isUniform() || !end.isUniform() || !step.isUniform())
    return giveUp(op);
  Values initial = llvm::map_to_vector(op.getInitArgs(), [&](Value v) { return vectorOf(v); });
  auto fill = [&](OpBuilder &, Location, Value counter, ValueRange carried) {
    define(op.getInductionVar(), counter);
    for (auto [original, wide] : llvm::zip(op.getRegionIterArgs(), carried))
      define(original, wide);
    scf::YieldOp::create(emitter, widenBlock(*op.getBody()));
  };
  auto loop = scf::ForOp::create(emitter, begin.value, end.value, step.value, initial, fill,
                                 op.getUnsignedCmp());
  defineResults(op, loop.getResults());
}

void Vectorizer::giveUp(Operation *op) {
  spent = std::numeric_limits<double>::infinity();
  for (Value result : op->getResults())
    define(result, emitter.zero(lanes.typeOf(result.getType())));
}

void Vectorizer::defineResults(Operation *op, ValueRange results) {
  for (auto [original, wide] : llvm::zip(op->getResults(), results))
    define(original, wide);
}

SmallVector<Type> Vectorizer::resultTypes(Operation *op) const {
  return llvm::map_to_vector(op->getResultTypes(), [&](Type type) { return lanes.typeOf(type); });
}

Vectorizer::Wide Vectorizer::load(Pointer buffer, Wide offset) {
  // Backwards, the elements are one vector and a shuffle.
  bool isReversed = !offset.isVector() && offset.step.is(-1) && !lanes.mask;
  chargeAccess(buffer.element, isReversed ? Wide{offset.value, 1} : offset);
  if (offset.isVector())
    return {emitter.gather(buffer, offset.value, lanes)};
  Pointer first = emitter.advance(buffer, emitter.indexOf(offset.value));
  if (offset.isUniform())
    return {emitter.load(first)};
  if (offset.step.is(1) && emitter.getInsertionBlock() == outermost)
    lastRead = {buffer, emitter.indexOf(offset.value)};
  Type type = lanes.typeOf(buffer.element);
  auto contiguous = [&] { return Values{emitter.load(first, lanes)}; };
  auto repeated = [&] { return Values{emitter.splat(emitter.load(first), lanes.count)}; };
  auto strided = [&] { return Values{loadStrided(first, offset.step)}; };
  auto scattered = [&] {
    return emitter.branch(emitter.equal(offset.step, 0), type, repeated, strided);
  };
  return {emitter.branch(emitter.equal(offset.step, 1), type, contiguous, scattered).front()};
}

Value Vectorizer::loadStrided(Pointer first, Index step) {
  if (lanes.mask)
    return emitter.gather(first, emitter.ramp(0, step, lanes.count), lanes);
  if (step.is(-1)) {
    Value backwards = emitter.load(emitter.advance(first, 1 - lanes.count), lanes);
    return vector::ShuffleOp::create(emitter, backwards, backwards,
                                     llvm::to_vector(llvm::reverse(llvm::seq(lanes.count))));
  }
  Values elements;
  for (int64_t lane : llvm::seq(lanes.count))
    elements.push_back(emitter.load(emitter.advance(first, step * lane)));
  return vector::FromElementsOp::create(emitter, lanes.typeOf(first.element), elements);
}

void Vectorizer::store(Wide value, Pointer buffer, Wide offset) {
  chargeAccess(buffer.element, offset);
  Value stored = expand(value);
  if (offset.isVector())
    return emitter.scatter(stored, buffer, offset.value, lanes);
  Pointer first = emitter.advance(buffer, emitter.indexOf(offset.value));
  auto strided = [&] {
    if (lanes.mask)
      return emitter.scatter(stored, first, emitter.ramp(0, offset.step, lanes.count), lanes);
    for (int64_t lane : llvm::seq(lanes.count))
      emitter.store(emitter.slice(stored, lane, 1), emitter.advance(first, offset.step * lane));
  };
  emitter.branch(
      emitter.equal(offset.step, 1), [&] { emitter.store(stored, first, lanes); }, strided);
}

void Vectorizer::chargeAccess(Type element, Wide offset) {
  auto count = static_cast<double>(lanes.count);
  // Any other step that is known only at run time comes from a broadcast, and is most often 1.
  bool contiguous =
      !offset.isVector() && !offset.crossesRows && offset.step.constant().value_or(1) == 1;
  if (offset.isUniform())
    spent += 1;
  else if (!contiguous)
    spent += count * ((offset.isVector() ? 2.5 : 1.5) + (lanes.mask ? 3 : 0));
  else if (lanes.mask && !target.hasMaskedAccess(8 * bytesOf(element)))
    spent += 4 * count;
  else
    spent += registersFor(element) + (offset.step.is(1) ? 0 : 2);
}

double Vectorizer::registersFor(Type element) const {
  return static_cast<double>(llvm::divideCeil(lanes.count, target.lanes(8 * bytesOf(element))));
}

double costOfWidening(const Body &body, size_t rank, size_t dim, int64_t count, bool masked,
                      Emitter &emitter, const Target &target) {
  Block scratch;
  OpBuilder::InsertionGuard guard(emitter);
  emitter.setInsertionPointToStart(&scratch);
  auto unknown = [&](Type type) { return scratch.addArgument(type, emitter.getLoc()); };
  Lanes lanes{count};
  if (masked)
    lanes.mask = unknown(lanes.typeOf(emitter.getI1Type()));
  Indices point(rank, emitter.indexOf(unknown(emitter.getI64Type())));
  Vectorizer vectorizer(emitter, target, point, dim, lanes);
  vectorizer.run(body, llvm::map_to_vector(body.given, [&](Value given) -> Value {
                   return unknown(lanes.typeOf(given.getType()));
                 }));
  return vectorizer.cost();
}

} // namespace eddy::codegen::cpu
