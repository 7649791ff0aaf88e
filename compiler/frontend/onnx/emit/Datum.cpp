#include "compiler/frontend/onnx/emit/Datum.h"

#include "compiler/frontend/onnx/emit/Kernels.h"
#include "compiler/frontend/onnx/emit/Views.h"
#include "dialects/nn/Ops.h"

#include <mlir/Dialect/Utils/StaticValueUtils.h>

using namespace mlir;

namespace eddy::importer {
namespace {

std::string typeNameOf(const Form &form) {
  if (form.mapIndexTypes.empty())
    return importer::typeNameOf(form.element, form.isSequence, form.isOptional);
  return importer::typeNameOf(form.element, form.mapIndexTypes.size() > 1, form.isOptional,
                              form.mapIndexTypes[0]);
}

/// One way by which a shape arrives.
struct Arrival {
  const Shape *shape;
  Scope *scope;
};

/// A size that the current scope can see and that every arrival has along `axis`, if there is one.
Scalar commonSize(ArrayRef<Arrival> arrivals, size_t axis) {
  if (llvm::any_of(arrivals, [&](Arrival from) { return !(*from.shape)[axis].exists(); }))
    return {};
  auto sizeIn = [&](Arrival from) { return from.scope->simplest((*from.shape)[axis].rawValue()); };
  for (Arrival proposer : arrivals)
    for (Value size : {sizeIn(proposer), (*proposer.shape)[axis].rawValue()})
      if (Scope::current().canSee(size) && llvm::all_of(arrivals, [&](Arrival from) {
            return from.scope->simplest(size) == sizeIn(from);
          }))
        return {size, ElementType::Int64};
  return {};
}

/// The type in which a tensor that is not small is passed.
RankedTensorType slotType(Scalars shape, ElementType element) {
  return ResultType(shape, element).type;
}

/// Forms are built in one scope and used in others, which may know more. Only the sizes that were
/// constant to begin with may decide how a value is passed.
Shape fixedSizes(Scalars shape) {
  return llvm::map_to_vector<4>(shape, [](const Scalar &size) {
    std::optional<int64_t> fixed =
        size.exists() ? getConstantIntValue(size.rawValue()) : std::nullopt;
    return fixed ? Scalar(*fixed).to(ElementType::Int64) : Scalar();
  });
}

void packTensor(const Tensor &tensor, Scalars fixed, SmallVectorImpl<Value> &slots) {
  if (isSmall(fixed, tensor.type())) {
    for (const Index &index : allIndices(fixed))
      slots.push_back(tensor.stored(index).value());
    return;
  }
  SmallVector<Value> sizes;
  for (auto [size, actual] : llvm::zip_equal(fixed, tensor.shape()))
    if (!size.exists())
      sizes.push_back(actual.value());
  Type type = slotType(fixed, tensor.type());
  slots.push_back(type == tensor.value().getType()
                      ? tensor.value()
                      : Scope::current().append<nn::ReshapeOp>(type, tensor.value(), sizes));
}

/// Stands in for the version of a tensor that is not the real one.
Tensor placeholder(Scalars fixed, ElementType element) {
  Shape shape = llvm::map_to_vector<4>(
      fixed, [](const Scalar &size) { return size.exists() ? size : Scalar(0); });
  return isSmall(shape, element) ? filledWith(shape, Scalar(0).to(element))
                                 : uninitialised(shape, element);
}

Value takeSlot(ValueRange &slots) {
  Value first = slots.front();
  slots = slots.drop_front();
  return first;
}

} // namespace

std::string typeNameOf(ElementType element, bool isSequence, bool isOptional,
                       std::optional<ElementType> key) {
  std::string name = fmt::format("tensor({})", element);
  if (key)
    name = fmt::format("map({},{})", *key, name);
  if (isSequence)
    name = "seq(" + name + ")";
  return isOptional ? "optional(" + name + ")" : name;
}

std::string Datum::typeName() const { return typeNameOf(Form::of(*this)); }

std::string Datum::payloadTypeName() const {
  Form form = Form::of(*this);
  form.isOptional = false;
  return typeNameOf(form);
}

Datum wrapInOptional(Datum datum) {
  if (!datum.isOptional())
    datum.present = true;
  return datum;
}

Datum unwrapOptional(Datum datum) {
  bool canHoldSomething = datum.isSequence() || !datum.versions.empty();
  require(wrapInOptional(datum).present && canHoldSomething, "the optional is empty");
  datum.present = {};
  return datum;
}

Datum rounded(Datum datum) {
  for (Tensor &version : datum.versions)
    version = rounded(version);
  return datum;
}

Form Form::of(const Datum &datum) {
  Form form{datum.element, datum.isSequence(), datum.isOptional(), datum.itemShapes};
  for (const Tensor &version : datum.versions)
    form.shapes.emplace_back(version.shape());
  form.isUnrounded = llvm::any_of(datum.versions, std::mem_fn(&Tensor::isUnrounded));
  for (const Tensor &vector : datum.mapIndex)
    form.mapIndexTypes.push_back(vector.type());
  return form;
}

Form Form::join(const Form &lhs, Scope &lhsScope, const Form &rhs, Scope &rhsScope) {
  if (lhs.element != rhs.element || lhs.isSequence != rhs.isSequence ||
      lhs.mapIndexTypes != rhs.mapIndexTypes)
    reject("one of its values is {} on one path and {} on another", typeNameOf(lhs),
           typeNameOf(rhs));
  std::map<size_t, SmallVector<Arrival, 2>> byRank;
  for (const Shape &shape : lhs.shapes)
    byRank[shape.size()].push_back({&shape, &lhsScope});
  for (const Shape &shape : rhs.shapes)
    byRank[shape.size()].push_back({&shape, &rhsScope});
  Form form{lhs.element, lhs.isSequence, lhs.isOptional || rhs.isOptional};
  form.isUnrounded = lhs.isUnrounded || rhs.isUnrounded;
  form.mapIndexTypes = lhs.mapIndexTypes;
  for (const auto &[rank, arrivals] : byRank) {
    Shape &shape = form.shapes.emplace_back();
    for (size_t axis : llvm::seq(rank))
      shape.push_back(commonSize(arrivals, axis));
  }
  // A placeholder does not have the run-time sizes of the tensor it stands in for.
  if (!form.isSequence && (form.isOptional || form.shapes.size() > 1))
    form.forgetRunTimeSizes();
  return form;
}

void Form::forgetRunTimeSizes() {
  for (Shape &shape : shapes)
    shape = fixedSizes(shape);
}

bool Form::isSameAs(const Form &other) const {
  auto isSameSize = [](const Scalar &a, const Scalar &b) { return a.rawValue() == b.rawValue(); };
  return isOptional == other.isOptional && isUnrounded == other.isUnrounded &&
         llvm::equal(shapes, other.shapes,
                     [&](const Shape &a, const Shape &b) { return llvm::equal(a, b, isSameSize); });
}

SmallVector<Type> Form::slotTypes() const {
  MLIRContext *context = Scope::context();
  Type scalar = toMlir(storage(), context);
  SmallVector<Type> types;
  for (ElementType type : mapIndexTypes)
    types.push_back(slotType(Scalar(), type));
  if (isOptional)
    types.push_back(toMlir(ElementType::Bool, context));
  if (isSequence) {
    types.push_back(nn::SequenceType::get(context, scalar));
    return types;
  }
  if (shapes.size() > 1)
    types.push_back(toMlir(ElementType::Int64, context));
  for (const Shape &shape : shapes) {
    Shape fixed = fixedSizes(shape);
    if (isSmall(fixed, element))
      types.append(allIndices(fixed).size(), scalar);
    else
      types.push_back(slotType(fixed, storage()));
  }
  return types;
}

SmallVector<Value> Form::pack(const Datum &datum) const {
  SmallVector<Value> slots;
  for (const Tensor &vector : datum.mapIndex)
    packTensor(vector, Scalar(), slots);
  if (isOptional)
    slots.push_back(wrapInOptional(datum).present.value());
  if (isSequence) {
    slots.push_back(datum.sequence);
    return slots;
  }
  if (shapes.size() > 1) {
    int64_t onlyRank = datum.versions.empty() ? 0 : datum.versions[0].rank();
    slots.push_back((datum.versions.size() > 1 ? datum.rank : Scalar(onlyRank)).value());
  }
  for (const Shape &shape : shapes) {
    Shape fixed = fixedSizes(shape);
    const Tensor *version = llvm::find_if(
        datum.versions, [&](const Tensor &tensor) { return tensor.rank() == std::ssize(shape); });
    packTensor(version != datum.versions.end() ? rounded(cast(*version, storage()))
                                               : placeholder(fixed, storage()),
               fixed, slots);
  }
  return slots;
}

Datum Form::unpack(ValueRange &slots) const {
  Datum datum(element);
  for (ElementType type : mapIndexTypes)
    datum.mapIndex.emplace_back(takeSlot(slots), type);
  if (isOptional)
    datum.present = {takeSlot(slots), ElementType::Bool};
  if (isSequence) {
    datum.sequence = takeSlot(slots);
    datum.itemShapes = shapes;
    return datum;
  }
  if (shapes.size() > 1)
    datum.rank = {takeSlot(slots), ElementType::Int64};
  for (const Shape &shape : shapes) {
    if (!isSmall(fixedSizes(shape), element)) {
      datum.versions.push_back(withKnownSizes(takeSlot(slots), element, shape));
      continue;
    }
    Shape elements(allIndices(shape).size());
    for (Scalar &scalar : elements)
      scalar = {takeSlot(slots), storage()};
    datum.versions.push_back(Tensor::fromScalars(elements, shape, element));
  }
  return datum;
}

SmallVector<Type> slotTypes(ArrayRef<Form> forms) {
  SmallVector<Type> types;
  for (const Form &form : forms)
    types.append(form.slotTypes());
  return types;
}

SmallVector<Value> pack(ArrayRef<Form> forms, ArrayRef<Datum> data) {
  SmallVector<Value> slots;
  for (auto [form, datum] : llvm::zip_equal(forms, data))
    slots.append(form.pack(datum));
  return slots;
}

Data unpack(ArrayRef<Form> forms, ValueRange slots) {
  return llvm::map_to_vector<2>(forms, [&](const Form &form) { return form.unpack(slots); });
}

Data addArguments(Scope &scope, ArrayRef<Form> forms) {
  Scope::Entry entry(scope);
  auto arguments =
      llvm::map_to_vector(slotTypes(forms), [&](Type type) { return scope.addArgument(type); });
  return unpack(forms, arguments);
}

Tensor withKnownSizes(Value value, ElementType type, Scalars known) {
  Tensor tensor(value, type);
  Shape shape;
  for (auto [size, own] : llvm::zip_equal(known, tensor.shape()))
    shape.push_back(size.exists() ? size : own);
  return reshape(tensor, shape);
}

} // namespace eddy::importer
