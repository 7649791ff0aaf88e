#include "compiler/codegen/loops/Accumulators.h"

#include <mlir/Dialect/Arith/IR/Arith.h>

using namespace mlir;

namespace eddy::codegen {
namespace {

using enum nn::Combiner;

/// The combiner whose result lies where that of `combiner` points.
nn::Combiner extremeOf(nn::Combiner combiner) {
  return combiner == ArgMax ? Max : combiner == ArgMin ? Min : combiner;
}

arith::AtomicRMWKind kindOf(nn::Combiner combiner, Type element) {
  using enum arith::AtomicRMWKind;
  constexpr std::array kFloat{addf, mulf, maximumf, minimumf};
  constexpr std::array kInteger{addi, muli, maxs, mins, maxu, minu, andi, ori};
  auto number = static_cast<size_t>(extremeOf(combiner));
  return isa<FloatType>(element) ? kFloat.at(number) : kInteger.at(number);
}

Lanes lanesOf(Value value) {
  auto vector = dyn_cast<VectorType>(value.getType());
  return {vector ? vector.getNumElements() : 1};
}

} // namespace

Accumulators::Accumulators(const LoopNest &nest, Emitter &emitter) : emitter(emitter) {
  const auto &[terms, combiners] = *nest.reduction;
  // Narrow indices take no more registers than floats do.
  bool isShort = nest.sizes.back().constant().value_or(INT64_MAX) <= INT32_MAX;
  slotOfResult.resize(combiners.size());
  for (auto [result, combiner, term] : llvm::enumerate(combiners, terms.yielded))
    if (nn::locates(combiner)) {
      slots.push_back({combiner, term.getType(), result});
      slotOfResult[result] = slots.size();
      slots.push_back({combiner, emitter.getIntegerType(isShort ? 32 : 64)});
    }
  for (auto [result, combiner, term] : llvm::enumerate(combiners, terms.yielded)) {
    if (nn::locates(combiner))
      continue;
    const Slot *same = llvm::find_if(slots, [&](const Slot &slot) {
      return slot.term && terms.yielded[*slot.term] == term && extremeOf(slot.combiner) == combiner;
    });
    slotOfResult[result] = same - slots.begin();
    if (same == slots.end())
      slots.push_back({combiner, term.getType(), result,
                       combiner == Add && term.getDefiningOp<arith::MulFOp>()});
  }
}

bool Accumulators::sumsFloats(size_t position) const {
  const Slot &slot = slots[position % size()];
  return slot.combiner == Add && isa<FloatType>(slot.type);
}

bool Accumulators::sumsFloats() const {
  return llvm::any_of(llvm::seq(size()), [&](size_t position) { return sumsFloats(position); });
}

Values Accumulators::identity(int64_t lanes) const {
  return llvm::map_to_vector(slots, [&](const Slot &slot) {
    Value scalar = slot.term ? arith::getIdentityValue(kindOf(slot.combiner, slot.type), slot.type,
                                                       emitter, emitter.getLoc())
                             : emitter.zero(slot.type);
    return emitter.splat(scalar, lanes);
  });
}

Values Accumulators::ofTerms(const Values &terms, Index first, int64_t step) const {
  Lanes lanes = lanesOf(terms.front());
  auto narrowed = [&](Value wide, Type type) {
    return wide.getType() == type ? wide : emitter.createOrFold<arith::TruncIOp>(type, wide);
  };
  return llvm::map_to_vector(slots, [&](const Slot &slot) {
    if (slot.term)
      return terms[*slot.term];
    Value index = emitter.splat(narrowed(emitter.valueOf(first), slot.type), lanes.count);
    if (step == 0 || lanes.count == 1)
      return index;
    return emitter.createOrFold<arith::AddIOp>(
        index, narrowed(emitter.ramp(0, step, lanes.count), lanes.typeOf(slot.type)));
  });
}

Value Accumulators::beats(nn::Combiner combiner, Value challenger, Value holder) const {
  if (combiner == ArgMin && !isa<FloatType>(getElementTypeOrSelf(holder)))
    std::swap(challenger, holder);
  if (!isa<FloatType>(getElementTypeOrSelf(holder)))
    return arith::CmpIOp::create(emitter, arith::CmpIPredicate::sgt, challenger, holder);
  // NaN beats every number, and nothing beats NaN.
  using enum arith::CmpFPredicate;
  Value isFurther =
      arith::CmpFOp::create(emitter, combiner == ArgMax ? UGT : ULT, challenger, holder);
  return arith::AndIOp::create(emitter, isFurther,
                               arith::CmpFOp::create(emitter, ORD, holder, holder));
}

Values Accumulators::combine(ArrayRef<Value> one, ArrayRef<Value> other, bool areInOrder) const {
  Values state;
  Value takesOther;
  for (auto [at, slot] : llvm::enumerate(slots)) {
    if (!nn::locates(slot.combiner)) {
      state.push_back(arith::getReductionOp(kindOf(slot.combiner, slot.type), emitter,
                                            emitter.getLoc(), one[at], other[at]));
      if (slot.addsProducts)
        state.back().getDefiningOp<arith::AddFOp>().setFastmath(arith::FastMathFlags::contract);
      continue;
    }
    if (slot.term)
      takesOther = beats(slot.combiner, other[at], one[at]);
    if (slot.term && !areInOrder) {
      Value isEarlier =
          arith::CmpIOp::create(emitter, arith::CmpIPredicate::slt, other[at + 1], one[at + 1]);
      Value loses = beats(slot.combiner, one[at], other[at]);
      Value unlessBeaten = arith::SelectOp::create(emitter, loses, takesOther, isEarlier);
      takesOther = arith::OrIOp::create(emitter, takesOther, unlessBeaten);
    }
    state.push_back(arith::SelectOp::create(emitter, takesOther, other[at], one[at]));
  }
  return state;
}

Value Accumulators::collapse(nn::Combiner combiner, ArrayRef<Value> vectors) const {
  auto combine = [&](Value one, Value other) {
    return arith::getReductionOp(kindOf(combiner, getElementTypeOrSelf(one)), emitter,
                                 emitter.getLoc(), one, other);
  };
  Value total = llvm::accumulate(vectors.drop_front(), vectors.front(), combine);
  for (int64_t half = lanesOf(total).count / 2; half > 0; half /= 2) {
    Value low = emitter.slice(total, 0, half);
    total = combine(low, emitter.slice(total, half, half));
  }
  return total;
}

Values Accumulators::collapse(ArrayRef<Value> states) const {
  Values state;
  for (auto [at, slot] : llvm::enumerate(slots)) {
    Values vectors;
    for (size_t position = at; position < states.size(); position += size()) {
      Value vector = states[position];
      // The extreme comes first, and then the least index among the lanes that have it.
      if (!slot.term) {
        Value extreme = emitter.splat(state.back(), lanesOf(vector).count);
        Value none = arith::ConstantIntOp::create(emitter, slot.type, -1);
        vector =
            arith::SelectOp::create(emitter, beats(slot.combiner, extreme, states[position - 1]),
                                    emitter.splat(none, lanesOf(vector).count), vector);
      }
      vectors.push_back(vector);
    }
    state.push_back(collapse(slot.term ? slot.combiner : MinUnsigned, vectors));
  }
  return state;
}

Values Accumulators::results(ArrayRef<Value> state) const {
  return llvm::map_to_vector(slotOfResult, [&](size_t at) {
    if (slots[at].term || slots[at].type.isInteger(64))
      return state[at];
    return emitter.createOrFold<arith::ExtUIOp>(lanesOf(state[at]).typeOf(emitter.getI64Type()),
                                                state[at]);
  });
}

} // namespace eddy::codegen
