// Operators on sequences and optionals.

#include "compiler/frontend/onnx/emit/Sequence.h"

#include "compiler/frontend/onnx/TypeRules.h"
#include "compiler/frontend/onnx/operators/Expansion.h"

namespace eddy::importer {
namespace {

Datum expandSequenceEmpty(Node &node) {
  return emptySequence(node.has("dtype") ? node.elementType("dtype") : ElementType::Float);
}

Datum expandSequenceConstruct(Node &node) {
  return llvm::accumulate(node.data(), emptySequence(node.datum(0).element), appendItem);
}

Datum expandSequenceInsert(Node &node) {
  const Datum &sequence = node.datum(0);
  if (!node.hasInput(2))
    return appendItem(sequence, node.datum(1));
  Scalar length = lengthOf(sequence);
  Scalar position = node.scalar(2).to(ElementType::Int64);
  require(position >= -length && position <= length, "position {} is out of range for size {}",
          {position, length});
  return insertItem(sequence, node.datum(1), fromFront(position, length));
}

/// The position in the second input, or the last one.
Scalar itemPosition(const Node &node) {
  return checkedIndex(node.hasInput(1) ? node.scalar(1) : -1, lengthOf(node.datum(0)), "position");
}

Datum expandConcatFromSequence(Node &node) {
  return joinItems(node.datum(0), node.integer("axis"), node.flag("new_axis"));
}

/// The sequence of `count` consecutive parts of `x`, where part `i` has the size `sizeOf(i)`.
Datum cutIntoParts(const Tensor &x, int64_t axis, const Scalar &count, bool keepsAxis,
                   llvm::function_ref<Scalar(const Scalar &)> sizeOf) {
  Loop loop{count, {emptySequence(x.type()), Tensor::fromScalar(0)}};
  return loop.runInfallible([&](const Scalar &i, const Data &carried) {
    Scalar start = carried[1].versions[0].item();
    Scalar size = sizeOf(i);
    Tensor part = keepsAxis ? slice(x, axis, start, size) : take(x, axis, start);
    return Trip{{appendItem(carried[0], part), Tensor::fromScalar(start + size)}};
  })[0];
}

Datum expandSplitToSequence(Node &node) {
  Tensor x = node.input(0);
  int64_t axis = checkedAxis(node.integer("axis"), x.rank());
  Scalar total = x.size(axis);
  if (!node.hasInput(1))
    return cutIntoParts(x, axis, total, node.flag("keepdims"), [](const Scalar &) { return 1; });

  Tensor split = cast(node.input(1), ElementType::Int64);
  if (split.rank() == 0) {
    Scalar width = split.item();
    require(width > 0, "cannot split into parts of size {}", {width});
    bool isEven = (total % width).is(0);
    return cutIntoParts(x, axis, divideRoundingUp(total, width), true, [&](const Scalar &i) {
      return isEven ? width : min(width, total - i * width);
    });
  }
  requireRank(split, 1, "split");
  requireNone(split, [&](const Scalar &size) { return size < 0 || size > total; },
              "cannot split a part of size {} from {}", {total});
  Scalar sum = reduceAll(Combine::Add, split.shape(), ElementType::Int64, split);
  require(sum == total, "the parts add up to {}, but the size is {}", {sum, total});
  return cutIntoParts(x, axis, split.size(0), true, [&](const Scalar &i) { return split(i); });
}

/// What a body's output is declared as, for when there are no items to tell from.
Datum declaredEmptySequence(const onnx::ValueInfoProto &output) {
  return emptySequence(attributed([&] { return DeclaredType(output.type()); }).element);
}

Data expandSequenceMap(Node &node) {
  Data inputs = node.data();
  Scalar length = lengthOf(inputs[0]);
  for (const Datum &input : inputs)
    if (input.isSequence())
      require(lengthOf(input) == length, "its sequences have the lengths {} and {}",
              {length, lengthOf(input)});
  Loop loop{length};
  std::optional<Data> results = loop.run([&](const Scalar &i, const Data &) {
    auto items = llvm::map_to_vector<2>(
        inputs, [&](const Datum &input) { return input.isSequence() ? itemAt(input, i) : input; });
    return Trip{.listed = node.evaluate("body", items)};
  });
  return results
             ? *results
             : llvm::map_to_vector<2>(node.subgraph("body").proto->output(), declaredEmptySequence);
}

Datum expandOptional(Node &node) {
  if (node.hasInput(0))
    return wrapInOptional(node.datum(0));
  const onnx::TypeProto &type = node.attribute("type").tp();
  return attributed([&] { return DeclaredType(type); }).absent();
}

Tensor expandOptionalHasElement(Node &node) {
  return Tensor::fromScalar(node.hasInput(0) ? wrapInOptional(node.datum(0)).present : false);
}

} // namespace

void addSequenceOperators(Registry &registry) {
  registry.add("ConcatFromSequence", expandConcatFromSequence);
  registry.add("Optional", expandOptional);
  registry.add("OptionalGetElement", [](Node &node) { return unwrapOptional(node.datum(0)); });
  registry.add("OptionalHasElement", expandOptionalHasElement);
  registry.add("SequenceAt", [](Node &node) { return itemAt(node.datum(0), itemPosition(node)); });
  registry.add("SequenceConstruct", expandSequenceConstruct);
  registry.add("SequenceEmpty", expandSequenceEmpty);
  registry.add("SequenceErase",
               [](Node &node) { return eraseItem(node.datum(0), itemPosition(node)); });
  registry.add("SequenceInsert", expandSequenceInsert);
  registry.add("SequenceLength",
               [](Node &node) { return Tensor::fromScalar(lengthOf(node.datum(0))); });
  registry.add("SequenceMap", expandSequenceMap);
  registry.add("SplitToSequence", expandSplitToSequence);
}

} // namespace eddy::importer
