#include "compiler/frontend/onnx/emit/Loop.h"

#include "compiler/frontend/onnx/emit/Branch.h"
#include "compiler/frontend/onnx/emit/Kernels.h"
#include "compiler/frontend/onnx/emit/Sequence.h"
#include "compiler/frontend/onnx/emit/Views.h"
#include "compiler/frontend/support/Limits.h"
#include "dialects/ctl/Ops.h"

using namespace mlir;

namespace eddy::importer {
namespace {

// In a `WideningMemory`, a size is a constant or one of these.
constexpr int64_t kVaries = -1;
constexpr int64_t kAsInitially = -2;

std::string memoryKey(ArrayRef<Form> forms) {
  std::string key;
  for (const Form &form : forms) {
    key += fmt::format(";{}", form.element);
    for (const Shape &shape : form.shapes)
      key += fmt::format(",{}", shape.size());
  }
  return key;
}

const Shape *findRank(const Form &form, size_t rank) {
  const Shape *found =
      llvm::find_if(form.shapes, [&](const Shape &shape) { return shape.size() == rank; });
  return found == form.shapes.end() ? nullptr : found;
}

std::vector<std::vector<int64_t>> remember(const Form &widened, const Form &initial) {
  std::vector<std::vector<int64_t>> shapes;
  for (const Shape &shape : widened.shapes) {
    std::vector<int64_t> &sizes = shapes.emplace_back();
    for (const Scalar &size : shape)
      sizes.push_back(!size.exists()                    ? kVaries
                      : findRank(initial, shape.size()) ? kAsInitially
                                                        : size.constant().value_or(kAsInitially));
  }
  return shapes;
}

/// A size of another rank than the initial one is found again by building the body.
void recall(Form &form, ArrayRef<std::vector<int64_t>> shapes) {
  Form recalled = form;
  recalled.shapes.clear();
  for (const std::vector<int64_t> &sizes : shapes) {
    const Shape *initial = findRank(form, sizes.size());
    if (!initial && llvm::is_contained(sizes, kAsInitially))
      continue;
    Shape &shape = recalled.shapes.emplace_back();
    for (auto [axis, size] : llvm::enumerate(sizes))
      shape.push_back(size == kVaries ? Scalar() : initial ? (*initial)[axis] : Scalar(size));
  }
  form = Form::join(form, Scope::current(), recalled, Scope::current());
}

void requireStackable(const Datum &scanned) {
  if (!scanned.isTensor())
    reject("a scan output must be a tensor, but one is {}", scanned.typeName());
}

/// A loop with more to stack may be meant to end by a limit or a cancellation.
bool isWorthReserving(Scalars shape) {
  constexpr double kMostElements = 1 << 24;
  std::optional<SmallVector<int64_t>> sizes = constantsOf(shape);
  double elements = sizes ? llvm::product_of(*sizes, 1.0) : 0;
  return elements > 0 && elements <= kMostElements;
}

/// Collects one scanned value. If its shape is known before the loop, the stack is a carried
/// tensor, which grows in place unless all its sizes are constants. Otherwise the values wait in a
/// sequence.
class Stack {
public:
  Stack(const Datum &sample, Scope &body, bool staysSequence, const Scalar &knownTrips)
      : sample(sample), staysSequence(staysSequence), knownTrips(knownTrips) {
    requireStackable(sample);
    Form seen = Form::join(Form::of(sample), body, Form::of(sample), body);
    Scalars item = seen.shapes[0];
    isDense = !staysSequence && seen.shapes.size() == 1 &&
              llvm::all_of(item, std::mem_fn(&Scalar::exists));
    // Only the body's checks make such a size valid, and there may be no trip.
    emptyShape = {0};
    for (const Scalar &size : item)
      emptyShape.push_back(size.exists() ? clamp(size, 0, kMaxSize) : Scalar(0));
    isReserved =
        isDense && knownTrips.exists() && isWorthReserving(replaced(emptyShape, 0, knownTrips));
    Shape carried = replaced(emptyShape, 0, isReserved ? knownTrips : Scalar());
    form = {sample.element, !isDense, false, isDense ? ShapeSet{carried} : seen.shapes};
  }

  Datum empty() const {
    if (isReserved)
      return uninitialised(form.shapes[0], sample.element);
    return isDense ? Datum(noRows()) : emptySequence(sample.element);
  }

  Datum push(const Datum &stack, const Scalar &counter) const {
    if (!isDense)
      return appendItem(stack, sample);
    if (isReserved) {
      const Tensor &item = sample.versions[0];
      return scatter(stack.versions[0], item.shape(), item.rank(),
                     [&](Scalars i, const Destination &rows) {
                       rows.store(joined({counter}, i), item(i).to(sample.element));
                     });
    }
    Tensor row = reshape(rounded(sample.versions[0]), replaced(emptyShape, 0, 1));
    return concat({stack.versions[0], row}, 0);
  }

  Datum finish(const Datum &stack) const {
    if (isDense && knownTrips.exists())
      return reshape(stack.versions[0], replaced(emptyShape, 0, knownTrips));
    if (isDense || staysSequence)
      return stack;
    return branch(
        lengthOf(stack) > 0, [&] { return joinItems(stack, 0, true); }, [&] { return noRows(); });
  }

  Form form;

private:
  Tensor noRows() const {
    return isSmall(emptyShape, sample.element) ? Tensor::fromScalars({}, emptyShape, sample.element)
                                               : uninitialised(emptyShape, sample.element);
  }

  Datum sample;
  bool staysSequence;
  Scalar knownTrips;
  Shape emptyShape;
  bool isDense, isReserved;
};

Trip buildTrip(Scope &scope, const Loop &loop, const Scalar &counter, ArrayRef<Form> forms,
               function_ref<Trip(const Scalar &, const Data &)> body) {
  Scope::Entry entry(scope);
  assumeWithin(counter, 0, INT64_MAX - 1);
  scope.assume((counter < loop.limit).value(), true);
  Trip trip = body(counter, addArguments(scope, forms));
  // What is known of the condition is known only in the body's scope.
  trip.goOn = {trip.goOn.value(), ElementType::Bool};
  return trip;
}

/// Widens `forms` to have the values that `trip` carries on in them. Returns whether any changed.
bool widen(Forms &forms, const Trip &trip, Scope &body) {
  bool changed = false;
  for (auto [form, next] : llvm::zip_equal(forms, trip.carried)) {
    Form wider = Form::join(form, Scope::current(), Form::of(next), body);
    changed |= !wider.isSameAs(form);
    form = wider;
  }
  return changed;
}

Value unlessTrue(const Scalar &condition) {
  return condition.isTrue() ? Value() : condition.value();
}

/// Adds the stacks to a body whose carried forms have settled, and creates the op.
Data finishLoop(const Loop &loop, Forms forms, Trip trip, Scope &body, const Scalar &counter) {
  Scalar knownTrips;
  if (trip.goOn.isTrue())
    knownTrips = select(loop.condition, max(loop.limit, 0), 0);
  Data initial = loop.initial;
  SmallVector<Stack, 0> stacks;
  for (const Datum &sample : trip.scanned)
    stacks.emplace_back(sample, body, /*staysSequence=*/false, knownTrips);
  for (const Datum &sample : trip.listed)
    stacks.emplace_back(sample, body, /*staysSequence=*/true, knownTrips);
  for (const Stack &stack : stacks) {
    forms.push_back(stack.form);
    initial.push_back(stack.empty());
    Datum sofar = addArguments(body, stack.form)[0];
    Scope::Entry entry(body);
    trip.carried.push_back(stack.push(sofar, counter));
  }
  {
    Scope::Entry entry(body);
    SmallVector<Value> next = pack(forms, trip.carried);
    body.append<ctl::ContinueOp>(unlessTrue(trip.goOn), next);
  }
  SmallVector<Value> inits = pack(forms, initial);
  auto op =
      Scope::current().append<ctl::ForOp>(slotTypes(forms), Scalar(0).value(), loop.limit.value(),
                                          Scalar(1).value(), unlessTrue(loop.condition), inits);
  body.moveInto(op.getBody());
  Data results = unpack(forms, op.getResults());
  for (auto [stack, result] :
       llvm::zip_equal(stacks, llvm::drop_begin(results, loop.initial.size())))
    result = stack.finish(result);
  return results;
}

Data resultsOfOnlyTrip(const Trip &trip) {
  Data results = trip.carried;
  for (const Datum &scanned : trip.scanned) {
    requireStackable(scanned);
    results.push_back(forRealVersion(scanned, [](const Tensor &row) { return unsqueeze(row, 0); }));
  }
  for (const Datum &item : trip.listed)
    results.push_back(appendItem(emptySequence(item.element), item));
  return results;
}

} // namespace

Data Loop::runOrReject(function_ref<Trip(const Scalar &, const Data &)> body) const {
  return runInfallible([&](const Scalar &counter, const Data &carried) {
    try {
      return body(counter, carried);
    } catch (const Fault &fault) {
      Origin culprit(fault.origin);
      reject("{}", fault.what());
    }
  });
}

std::optional<Data> Loop::run(function_ref<Trip(const Scalar &, const Data &)> body) const {
  if (limit.is(1) && condition.isTrue())
    return resultsOfOnlyTrip(body(0, initial));

  Scope &outer = Scope::current();
  Forms initialForms = llvm::map_to_vector<2>(initial, [&](const Datum &datum) {
    Form form = Form::join(Form::of(datum), outer, Form::of(datum), outer);
    // Where the body rounds a value, as one of the model's does, it starts rounded too.
    form.isUnrounded = false;
    return form;
  });
  WideningMemory scratch;
  auto &remembered = (memory ? *memory : scratch)[memoryKey(initialForms)];
  Forms forms = initialForms;
  for (auto [form, shapes] : llvm::zip(forms, remembered))
    recall(form, shapes);
  for (auto [value, axis] : varying)
    forms[value].shapes[0][axis] = Scalar();

  while (true) {
    Scope scope(outer, Scope::Kind::Control);
    Scalar counter(scope.addArgument(limit.value().getType()), ElementType::Int64);
    Trip trip;
    try {
      trip = buildTrip(scope, *this, counter, forms, body);
    } catch (const Fault &fault) {
      Origin culprit(fault.origin);
      require(!condition || limit <= 0, fault.what());
      return std::nullopt;
    }
    if (widen(forms, trip, scope))
      continue;
    remembered.clear();
    for (auto [form, initialForm] : llvm::zip_equal(forms, initialForms))
      remembered.push_back(remember(form, initialForm));
    return finishLoop(*this, forms, std::move(trip), scope, counter);
  }
}

} // namespace eddy::importer
