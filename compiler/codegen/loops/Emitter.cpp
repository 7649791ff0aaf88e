#include "compiler/codegen/loops/Emitter.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Arith/Utils/Utils.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/Dialect/LLVMIR/LLVMDialect.h>
#include <mlir/Dialect/SCF/IR/SCF.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>

using namespace mlir;

namespace eddy::codegen {
namespace {

/// Deeper index arithmetic than this is not taken apart.
constexpr int kDeepestOffset = 10;

/// An offset as `rest + number`.
struct SplitOffset {
  Index rest;
  uint64_t number = 0;
};

SplitOffset splitOffset(Emitter &emitter, Value offset, int depth = 0) {
  if (std::optional<int64_t> known = getConstantIntValue(offset))
    return {0, static_cast<uint64_t>(*known)};
  Operation *op = offset.getDefiningOp();
  if (depth == kDeepestOffset || !isa_and_present<arith::AddIOp, arith::SubIOp, arith::MulIOp>(op))
    return {emitter.indexOf(offset)};
  SplitOffset left = splitOffset(emitter, op->getOperand(0), depth + 1);
  SplitOffset right = splitOffset(emitter, op->getOperand(1), depth + 1);
  if (isa<arith::MulIOp>(op) && left.rest.is(0))
    std::swap(left, right);
  if (isa<arith::MulIOp>(op) && left.number != 0 && right.rest.is(0))
    return {left.rest * static_cast<int64_t>(right.number), left.number * right.number};
  if (isa<arith::MulIOp>(op) || (left.number == 0 && right.number == 0))
    return {emitter.indexOf(offset)};
  if (isa<arith::AddIOp>(op))
    return {left.rest + right.rest, left.number + right.number};
  return {left.rest - right.rest, left.number - right.number};
}

/// On every target.
unsigned alignmentOf(Type element) {
  return isa<LLVM::LLVMPointerType>(element) ? sizeof(int32_t) : bytesOf(element);
}

} // namespace

Index::Index(Emitter &emitter, Value value) : emitter(&emitter) {
  if (value.getType().isIndex())
    value = emitter.createOrFold<arith::IndexCastOp>(emitter.getI64Type(), value);
  if (std::optional<int64_t> number = getConstantIntValue(value))
    known = *number;
  else
    this->value = value;
}

template <typename Op, typename Fold>
Index Index::apply(Index left, Index right, Fold fold) {
  if (!left.value && !right.value)
    return fold(left.known, right.known);
  Emitter &emitter = *(left.value ? left : right).emitter;
  return {emitter, emitter.createOrFold<Op>(emitter.valueOf(left), emitter.valueOf(right))};
}

Index operator+(Index left, Index right) {
  return Index::apply<arith::AddIOp>(left, right, std::plus<uint64_t>());
}

Index operator-(Index left, Index right) {
  return Index::apply<arith::SubIOp>(left, right, std::minus<uint64_t>());
}

Index operator*(Index left, Index right) {
  return Index::apply<arith::MulIOp>(left, right, std::multiplies<uint64_t>());
}

Index operator/(Index left, Index right) {
  return left.is(0) ? left : Index::apply<arith::DivUIOp>(left, right, std::divides<>());
}

Index operator%(Index left, Index right) {
  return left.is(0) ? left : Index::apply<arith::RemUIOp>(left, right, std::modulus<>());
}

Index min(Index left, Index right) {
  return Index::apply<arith::MinSIOp>(left, right, std::ranges::min);
}

Index max(Index left, Index right) {
  return Index::apply<arith::MaxSIOp>(left, right, std::ranges::max);
}

Indices joined(ArrayRef<Index> outer, ArrayRef<Index> inner) {
  return llvm::to_vector_of<Index>(llvm::concat<const Index>(outer, inner));
}

Index ceilDiv(Index left, Index right) { return (left + (right - 1)) / right; }

Index product(ArrayRef<Index> factors) {
  return llvm::accumulate(factors, Index(1), std::multiplies<>());
}

Indices pointNumbered(Index number, ArrayRef<Index> sizes) {
  Indices point(sizes.size());
  for (size_t dim : llvm::reverse(llvm::seq(sizes.size()))) {
    point[dim] = dim == 0 ? number : number % sizes[dim];
    number = dim == 0 ? 0 : number / sizes[dim];
  }
  return point;
}

int64_t bytesOf(Type element) {
  return element.isIntOrFloat() ? llvm::divideCeil(element.getIntOrFloatBitWidth(), 8) : 8;
}

Type Lanes::typeOf(Type element) const {
  return count == 1 ? element : VectorType::get(count, element);
}

Value Emitter::valueOf(Index index) {
  return index.value ? index.value : arith::ConstantIntOp::create(*this, index.known, 64);
}

Index Emitter::indexOf(OpFoldResult number) {
  if (auto value = dyn_cast<Value>(number))
    return {*this, value};
  return *getConstantIntValue(number);
}

Value Emitter::less(Index left, Index right) {
  return createOrFold<arith::CmpIOp>(arith::CmpIPredicate::slt, valueOf(left), valueOf(right));
}

Value Emitter::equal(Index left, Index right) {
  return createOrFold<arith::CmpIOp>(arith::CmpIPredicate::eq, valueOf(left), valueOf(right));
}

Index Emitter::select(Value condition, Index chosen, Index otherwise) {
  return indexOf(createOrFold<arith::SelectOp>(condition, valueOf(chosen), valueOf(otherwise)));
}

Value Emitter::zero(Type type) { return arith::ConstantOp::create(*this, getZeroAttr(type)); }

Value Emitter::constant(TypedAttr scalar, int64_t count) {
  return splat(arith::ConstantOp::create(*this, scalar), count);
}

Value Emitter::convert(Value scalar, Type type) {
  return convertScalarToDtype(*this, getLoc(), scalar, type, /*isUnsignedCast=*/false);
}

Value Emitter::splat(Value scalar, int64_t count) {
  if (count == 1)
    return scalar;
  return createOrFold<vector::BroadcastOp>(VectorType::get(count, scalar.getType()), scalar);
}

Value Emitter::ramp(Index first, Index step, int64_t count) {
  Value lanes = arith::ConstantOp::create(
      *this, getI64VectorAttr(llvm::to_vector(llvm::seq<int64_t>(count))));
  Value steps = createOrFold<arith::MulIOp>(lanes, splat(valueOf(step), count));
  return createOrFold<arith::AddIOp>(steps, splat(valueOf(first), count));
}

Value Emitter::firstLanes(Index active, int64_t count) {
  Value lanes = arith::ConstantOp::create(
      *this, getI32VectorAttr(llvm::to_vector(llvm::seq<int32_t>(static_cast<int32_t>(count)))));
  Value limit = createOrFold<arith::TruncIOp>(getI32Type(), valueOf(active));
  return createOrFold<arith::CmpIOp>(arith::CmpIPredicate::slt, lanes, splat(limit, count));
}

Value Emitter::slice(Value vector, int64_t first, int64_t count) {
  if (!isa<VectorType>(vector.getType()))
    return vector;
  if (count == 1)
    return vector::ExtractOp::create(*this, vector, first);
  return createOrFold<vector::ShuffleOp>(vector, vector,
                                         llvm::to_vector(llvm::seq(first, first + count)));
}

Values Emitter::loop(Index begin, Index end, Index step, const Values &initial,
                     function_ref<Values(Index, const Values &)> body) {
  if (std::optional<int64_t> length = (end - begin).constant()) {
    if (*length <= 0)
      return initial;
    if (*length <= step.constant().value_or(1))
      return body(begin, initial);
  }
  Value from = valueOf(begin), to = valueOf(end), by = valueOf(step);
  // The body is emitted once the loop is in place, because it may look for its function.
  auto op = scf::ForOp::create(*this, from, to, by, initial,
                               [](OpBuilder &, Location, Value, ValueRange) {});
  InsertionGuard guard(*this);
  setInsertionPointToStart(op.getBody());
  scf::YieldOp::create(*this, body(indexOf(op.getInductionVar()), Values(op.getRegionIterArgs())));
  return op.getResults();
}

void Emitter::loop(Index begin, Index end, Index step, function_ref<void(Index)> body) {
  loop(begin, end, step, {}, [&](Index counter, const Values &) {
    body(counter);
    return Values();
  });
}

void Emitter::walk(Index begin, Index end, function_ref<Index(Index)> body) {
  repeat(
      {valueOf(begin)}, [&](const Values &at) { return less(indexOf(at[0]), end); },
      [&](const Values &at) { return Values{valueOf(body(indexOf(at[0])))}; });
}

Values Emitter::repeat(const Values &initial, function_ref<Value(const Values &)> holds,
                       function_ref<Values(const Values &)> body) {
  auto op = scf::WhileOp::create(*this, ValueRange(initial).getTypes(), initial, nullptr, nullptr);
  InsertionGuard guard(*this);
  setInsertionPointToStart(op.getBeforeBody());
  scf::ConditionOp::create(*this, holds(Values(op.getBeforeArguments())), op.getBeforeArguments());
  setInsertionPointToStart(op.getAfterBody());
  scf::YieldOp::create(*this, body(Values(op.getAfterArguments())));
  return op.getResults();
}

Values Emitter::loopNest(ArrayRef<Index> sizes, const Values &initial, bool unroll,
                         function_ref<Values(const Indices &, const Values &)> body) {
  if (sizes.empty())
    return body({}, initial);
  auto visit = [&](Index counter, const Values &carried) {
    return loopNest(sizes.drop_front(), carried, unroll, [&](Indices point, const Values &inner) {
      point.insert(point.begin(), counter);
      return body(point, inner);
    });
  };
  if (!unroll)
    return loop(0, sizes.front(), 1, initial, visit);
  Values carried = initial;
  for (int64_t counter : llvm::seq(sizes.front().known))
    carried = visit(counter, carried);
  return carried;
}

void Emitter::loopNest(ArrayRef<Index> sizes, function_ref<void(const Indices &)> body) {
  loopNest(sizes, {}, false, [&](const Indices &point, const Values &) {
    body(point);
    return Values();
  });
}

void Emitter::loopRange(ArrayRef<Index> sizes, Index begin, Index end,
                        function_ref<void(Index, const Indices &)> body) {
  if (sizes.size() <= 1) {
    return loop(begin, end, 1, [&](Index number) { body(number, Indices(sizes.size(), number)); });
  }
  // The point advances like an odometer, which keeps divisions out of the loop.
  Values first =
      llvm::map_to_vector(pointNumbered(begin, sizes), [&](Index digit) { return valueOf(digit); });
  loop(begin, end, 1, first, [&](Index number, Values digits) {
    Indices point = llvm::map_to_vector(digits, [&](Value digit) { return indexOf(digit); });
    body(number, point);
    Index carry = 1;
    for (size_t dim = sizes.size() - 1; dim > 0; --dim) {
      Index next = point[dim] + carry;
      Value wraps = equal(next, sizes[dim]);
      digits[dim] = valueOf(select(wraps, 0, next));
      carry = select(wraps, 1, 0);
    }
    digits[0] = valueOf(point[0] + carry);
    return digits;
  });
}

Values Emitter::branch(Value condition, TypeRange results, function_ref<Values()> then,
                       function_ref<Values()> otherwise) {
  if (std::optional<int64_t> known = getConstantIntValue(condition))
    return *known != 0 ? then() : otherwise();
  auto op = scf::IfOp::create(*this, results, condition, true, true);
  InsertionGuard guard(*this);
  setInsertionPointToStart(op.thenBlock());
  scf::YieldOp::create(*this, then());
  setInsertionPointToStart(op.elseBlock());
  scf::YieldOp::create(*this, otherwise());
  return op.getResults();
}

void Emitter::branch(Value condition, function_ref<void()> then, function_ref<void()> otherwise) {
  auto withoutResults = [](function_ref<void()> arm) {
    return [arm] {
      if (arm)
        arm();
      return Values();
    };
  };
  branch(condition, {}, withoutResults(then), withoutResults(otherwise));
}

Type Emitter::pointerType() { return LLVM::LLVMPointerType::get(getContext()); }

Pointer Emitter::allocate(Type element, int64_t count) {
  InsertionGuard guard(*this);
  auto function = getInsertionBlock()->getParent()->getParentOfType<func::FuncOp>();
  setInsertionPointToStart(&function.front());
  return {LLVM::AllocaOp::create(*this, pointerType(), element, valueOf(count), kCacheLineBytes),
          element};
}

Pointer Emitter::advance(Pointer pointer, Index elements) {
  // With their constant parts apart, neighbouring addresses share a register.
  SplitOffset split = elements.value ? splitOffset(*this, elements.value) : SplitOffset{elements};
  for (Index step : {split.rest, Index(static_cast<int64_t>(split.number))})
    if (!step.is(0))
      pointer.address = LLVM::GEPOp::create(*this, pointerType(), pointer.element, pointer.address,
                                            ValueRange(valueOf(step)));
  return pointer;
}

Value Emitter::load(Pointer pointer, Lanes lanes) {
  Type type = lanes.typeOf(pointer.element);
  unsigned alignment = alignmentOf(pointer.element) * (lanes.isAligned ? lanes.count : 1);
  if (!lanes.mask)
    return LLVM::LoadOp::create(*this, type, pointer.address, alignment);
  return LLVM::MaskedLoadOp::create(*this, type, pointer.address, lanes.mask, zero(type),
                                    alignment);
}

void Emitter::store(Value value, Pointer pointer, Lanes lanes) {
  unsigned alignment = alignmentOf(pointer.element) * (lanes.isAligned ? lanes.count : 1);
  if (lanes.mask)
    LLVM::MaskedStoreOp::create(*this, value, pointer.address, lanes.mask, alignment);
  else
    LLVM::StoreOp::create(*this, value, pointer.address, alignment);
}

Value Emitter::addresses(Pointer base, Value offsets, Lanes lanes) {
  return LLVM::GEPOp::create(*this, lanes.typeOf(pointerType()), base.element, base.address,
                             ValueRange(offsets));
}

Value Emitter::maskOf(Lanes lanes) {
  return lanes.mask ? lanes.mask : splat(arith::ConstantIntOp::create(*this, 1, 1), lanes.count);
}

Value Emitter::gather(Pointer base, Value offsets, Lanes lanes) {
  Type type = lanes.typeOf(base.element);
  Value pointers = addresses(base, offsets, lanes), mask = maskOf(lanes);
  return LLVM::masked_gather::create(*this, type, pointers, mask, ValueRange(zero(type)),
                                     bytesOf(base.element));
}

void Emitter::scatter(Value value, Pointer base, Value offsets, Lanes lanes) {
  Value pointers = addresses(base, offsets, lanes), mask = maskOf(lanes);
  LLVM::masked_scatter::create(*this, value, pointers, mask, bytesOf(base.element));
}

void Emitter::prefetch(Pointer pointer, Purpose purpose) {
  // LLVM's levels go from 0, which caches nothing, to 3, the nearest cache.
  int locality = purpose == Purpose::ReadLater ? 2 : 3;
  LLVM::Prefetch::create(*this, pointer.address, purpose == Purpose::Write, locality, /*cache=*/1);
}

} // namespace eddy::codegen
