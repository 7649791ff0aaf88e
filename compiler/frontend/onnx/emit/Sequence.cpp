#include "compiler/frontend/onnx/emit/Sequence.h"

#include "compiler/frontend/onnx/emit/Branch.h"
#include "compiler/frontend/onnx/emit/Kernels.h"
#include "compiler/frontend/support/Limits.h"
#include "dialects/nn/Ops.h"

using namespace mlir;

namespace eddy::importer {
namespace {

/// Gives `body` the shape that the item at `position` has, among those that items may have.
Datum forItemShape(const Datum &sequence, const Scalar &position,
                   function_ref<Datum(Scalars)> body) {
  const ShapeSet &shapes = sequence.itemShapes;
  if (shapes.empty())
    fault("the sequence is empty");
  if (shapes.size() == 1)
    return body(shapes[0]);
  Scalar rank(Scope::current().compute<nn::SequenceRankOp>(sequence.sequence, position.value()),
              ElementType::Int64);
  auto ranks =
      llvm::map_to_vector(shapes, [](const Shape &shape) -> int64_t { return shape.size(); });
  // Only a model's input can hold an item of a rank that was not foreseen.
  require(rank <= ranks.back(), "an item has rank {}; the limit is {} unless its shape is declared",
          {rank, ranks.back()});
  return choose(rank, ranks, [&](size_t i) { return body(shapes[i]); });
}

} // namespace

Datum emptySequence(ElementType element) {
  MLIRContext *context = Scope::context();
  Datum empty(element);
  empty.sequence = Scope::current().append<nn::SequenceEmptyOp>(
      nn::SequenceType::get(context, toMlir(element, context)));
  return empty;
}

Scalar lengthOf(const Datum &sequence) {
  Scalar length(Scope::current().compute<nn::SequenceLengthOp>(sequence.sequence),
                ElementType::Int64);
  assumeWithin(length, 0, kMaxSize);
  return length;
}

Datum insertItem(const Datum &sequence, const Datum &tensor, const Scalar &position) {
  if (tensor.element != sequence.element || !tensor.isTensor())
    reject("cannot put {} into {}", tensor.typeName(), sequence.typeName());
  return forRealVersion(tensor, [&](const Tensor &item) {
    Scope &scope = Scope::current();
    Datum longer(sequence.element);
    longer.sequence = scope.append<nn::SequenceInsertOp>(
        sequence.sequence.getType(), sequence.sequence, rounded(item).value(), position.value());
    longer.itemShapes = {Shape(item.shape())};
    longer.itemShapes = Form::join(Form::of(sequence), scope, Form::of(longer), scope).shapes;
    return longer;
  });
}

Datum eraseItem(const Datum &sequence, const Scalar &position) {
  Datum shorter = sequence;
  shorter.sequence =
      Scope::current().append<nn::SequenceEraseOp>(sequence.sequence, position.value());
  return shorter;
}

Datum itemAt(const Datum &sequence, const Scalar &position) {
  return forItemShape(sequence, position, [&](Scalars shape) {
    Value item = Scope::current().append<nn::SequenceAtOp>(ResultType(shape, sequence.element).type,
                                                           sequence.sequence, position.value());
    return withKnownSizes(item, sequence.element, shape);
  });
}

Datum joinItems(const Datum &sequence, int64_t axis, bool newAxis) {
  Scalar length = lengthOf(sequence);
  require(length > 0, "the sequence is empty");
  return forItemShape(sequence, 0, [&](Scalars item) {
    int64_t along = checkedAxis(axis, std::ssize(item) + (newAxis ? 1 : 0));
    Shape shape =
        newAxis ? inserted(item, along, length)
                : replaced(item, along, item[along].exists() ? item[along] * length : Scalar());
    if (!newAxis && item[along].exists())
      requireMergeable({length, item[along]}, shape[along]);
    Value result = Scope::current().append<nn::SequenceJoinOp>(
        ResultType(shape, sequence.element).type, sequence.sequence, along, newAxis);
    return withKnownSizes(result, sequence.element, shape);
  });
}

} // namespace eddy::importer
