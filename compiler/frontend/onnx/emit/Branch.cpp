#include "compiler/frontend/onnx/emit/Branch.h"

#include "compiler/frontend/onnx/emit/Decisions.h"
#include "dialects/ctl/Ops.h"

using namespace mlir;

namespace eddy::importer {

Fork::Fork(const Scalar &condition) : condition(condition) {
  whenTrue.assume(condition.value(), true);
  whenFalse.assume(condition.value(), false);
}

Data Fork::merge(ArrayRef<Datum> fromTrue, ArrayRef<Datum> fromFalse) {
  Origin here(origin);
  Scope::Entry inOuter(outer);
  Forms forms;
  for (auto [a, b] : llvm::zip_equal(fromTrue, fromFalse))
    forms.push_back(Form::join(Form::of(a), whenTrue, Form::of(b), whenFalse));
  auto packIn = [&](Scope &scope, ArrayRef<Datum> data) {
    Scope::Entry entry(scope);
    return pack(forms, data);
  };
  SmallVector<Value> slots = packIn(whenTrue, fromTrue);
  SmallVector<Value> falseSlots = packIn(whenFalse, fromFalse);

  // What both arms give was made before the branch, and need not pass through it.
  auto differing = llvm::filter_to_vector(llvm::seq(slots.size()),
                                          [&](size_t i) { return slots[i] != falseSlots[i]; });
  auto pick = [&](ArrayRef<Value> values) {
    return llvm::map_to_vector(differing, [&](size_t i) { return values[i]; });
  };
  SmallVector<Value> yielded = pick(slots);
  whenTrue.append<ctl::YieldOp>(yielded);
  whenFalse.append<ctl::YieldOp>(pick(falseSlots));
  auto op = outer.append<ctl::CaseOp>(TypeRange(ValueRange(yielded)), condition.value(), 2U);
  whenFalse.moveInto(op.getArms()[0]);
  whenTrue.moveInto(op.getArms()[1]);
  for (auto [i, result] : llvm::zip_equal(differing, op.getResults()))
    slots[i] = result;
  return unpack(forms, slots);
}

void Fork::abandon(bool taken, const Fault &fault) {
  Origin here(origin);
  Scope::Entry inOuter(outer);
  noteFailingArm();
  Origin culprit(fault.origin);
  require(taken ? !condition : condition, fault.what());
  arm(!taken).mergeIntoParent();
}

Datum branch(const Scalar &condition, function_ref<Datum()> whenTrue,
             function_ref<Datum()> whenFalse) {
  return branchAll(
      condition, [&] { return Data{whenTrue()}; }, [&] { return Data{whenFalse()}; })[0];
}

Data branchAll(const Scalar &condition, function_ref<Data()> whenTrue,
               function_ref<Data()> whenFalse) {
  if (condition.constant())
    return condition.isTrue() ? whenTrue() : whenFalse();
  Fork fork(condition);
  std::optional<Fault> failure;
  auto attempt = [&](bool taken, function_ref<Data()> body) -> std::optional<Data> {
    Scope::Entry entry(fork.arm(taken));
    try {
      return body();
    } catch (const Fault &fault) {
      if (failure)
        throw;
      failure = fault;
      return std::nullopt;
    }
  };
  std::optional<Data> fromTrue = attempt(true, whenTrue);
  std::optional<Data> fromFalse = attempt(false, whenFalse);
  if (fromTrue && fromFalse)
    return fork.merge(*fromTrue, *fromFalse);
  fork.abandon(!fromTrue, failure.value());
  return fromTrue ? *fromTrue : fromFalse.value();
}

Datum choose(const Scalar &selector, ArrayRef<int64_t> choices, function_ref<Datum(size_t)> body) {
  size_t last = choices.size() - 1;
  if (last == 0)
    return body(0);
  return branch(
      selector == choices[last], [&] { return body(last); },
      [&] { return choose(selector, choices.drop_back(), body); });
}

Datum forRealVersion(const Datum &tensor, function_ref<Datum(const Tensor &)> body) {
  auto ranks = llvm::map_to_vector(tensor.versions, [](const Tensor &t) { return t.rank(); });
  return choose(tensor.rank, ranks, [&](size_t i) { return body(tensor.versions[i]); });
}

Scalar itemOf(const Datum &tensor) {
  if (!tensor.isTensor())
    reject("a single value is expected, not {}", tensor.typeName());
  if (tensor.versions.size() == 1)
    return tensor.versions[0].item();
  auto toScalar = [](const Tensor &real) { return Tensor::fromScalar(real.item()); };
  return forRealVersion(tensor, toScalar).versions[0].item();
}

} // namespace eddy::importer
