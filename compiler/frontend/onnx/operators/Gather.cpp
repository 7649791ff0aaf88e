// Reading and writing at the positions that a tensor of indices names.

#include "compiler/frontend/onnx/operators/Expansion.h"
#include "compiler/frontend/onnx/operators/quantised/Dequantised.h"

#include <mlir/Dialect/Arith/IR/Arith.h>

namespace eddy::importer {
namespace {

void requireIndicesWithin(const Tensor &indices, const Scalar &size) {
  requireNone(indices,
              [&](const Scalar &index) {
                Scalar wide = index.to(ElementType::Int64);
                return wide < -size || wide >= size;
              },
              "index {} is out of range for size {}", {size});
}

Tensor expandGather(Node &node) {
  Tensor data = node.input(0);
  Tensor indices = node.input(1);
  int64_t axis = checkedAxis(node.integer("axis"), data.rank());
  Scalar size = data.size(axis);
  Shape shape =
      joined(data.shape().take_front(axis), indices.shape(), data.shape().drop_front(axis + 1));
  std::function<Scalar(Scalars)> fromCodes = readerOfCodes(data);
  if (indices.count().is(1) && !fromCodes)
    return reshape(take(data, axis, checkedIndex(indices.item(), size)), shape);

  // As views, a few fixed parts of a weight remain a constant that a later pass can fold.
  bool isFew = isSmall(indices.shape(), indices.type()) && !indices.count().is(0);
  if (isFew && constantsOf(indices.elements()) &&
      data.value().getDefiningOp<mlir::arith::ConstantOp>()) {
    auto parts = llvm::map_to_vector<4>(indices.elements(), [&](const Scalar &index) {
      return slice(data, axis, checkedIndex(index, size), 1);
    });
    return reshape(concat(parts, axis), shape);
  }

  requireIndicesWithin(indices, size);
  return map(shape, data.type(), [&](Scalars index) {
    Scalar position = fromFront(indices(index.slice(axis, indices.rank())), size);
    Index at = joined(index.take_front(axis), position, index.drop_front(axis + indices.rank()));
    return fromCodes ? fromCodes(at).to(data.type()) : data.stored(at);
  });
}

/// The indices of GatherElements and ScatterElements, each of which replaces one coordinate.
class ElementIndices {
public:
  ElementIndices(const Node &node, const Tensor &data)
      : indices(node.input(1)), axis(checkedAxis(node.integer("axis"), data.rank())),
        size(data.size(axis)) {
    requireRank(indices, data.rank(), "indices");
    for (int64_t other : llvm::seq(data.rank()))
      require(other == axis || indices.size(other) <= data.size(other),
              "indices of shape {} reach beyond data of shape {}", {indices.shape(), data.shape()});
    requireIndicesWithin(indices, size);
  }

  Index target(Scalars index) const {
    return replaced(index, axis, fromFront(indices(index), size));
  }

  Tensor indices;
  int64_t axis;
  Scalar size;
};

/// The indices of GatherND and ScatterND, whose last axis holds the leading coordinates of a slice.
class TupleIndices {
public:
  TupleIndices(const Node &node, const Tensor &data, int64_t batchRank)
      : indices(node.input(1)), dataShape(data.shape()), batchRank(batchRank) {
    if (batchRank < 0 || batchRank >= indices.rank() || batchRank > data.rank())
      fault("indices of rank {} and data of rank {} cannot have {} batch axes", indices.rank(),
            data.rank(), batchRank);
    require(indices.size(-1) <= data.rank() - batchRank, "index tuples of length {} are too long",
            {indices.size(-1)});
    length = decide(indices.size(-1), 0, data.rank() - batchRank);
    indices = requireShape(
        indices, joined(data.shape().take_front(batchRank), indices.shape().drop_front(batchRank)),
        "indices");
    for (int64_t part : llvm::seq(length))
      requireIndicesWithin(take(indices, indices.rank() - 1, part), dataShape[batchRank + part]);
  }

  int64_t sliceRank() const { return std::ssize(dataShape) - batchRank - length; }

  /// The shape of all the slices together.
  Shape shape() const {
    return joined(indices.shape().drop_back(), Scalars(dataShape).take_back(sliceRank()));
  }

  /// The element of the data that an index within `shape()` stands for.
  Index target(Scalars index) const {
    Index result(index.take_front(batchRank));
    for (int64_t part : llvm::seq(length))
      result.push_back(fromFront(indices(joined(index.drop_back(sliceRank()), Scalar(part))),
                                 dataShape[batchRank + part]));
    return joined(result, index.take_back(sliceRank()));
  }

private:
  Tensor indices;
  Shape dataShape;
  int64_t batchRank;
  int64_t length = 0;
};

Tensor expandGatherElements(Node &node) {
  Tensor data = node.input(0);
  ElementIndices where(node, data);
  return map(where.indices.shape(), data.type(),
             [&](Scalars index) { return data.stored(where.target(index)); });
}

Tensor expandGatherND(Node &node) {
  Tensor data = node.input(0);
  TupleIndices where(node, data, node.integer("batch_dims", 0));
  return map(where.shape(), data.type(),
             [&](Scalars index) { return data.stored(where.target(index)); });
}

/// Stores or combines each update at `target(index)`.
Tensor scatterUpdates(const Node &node, const Tensor &data, const Tensor &updates,
                      int64_t independent, llvm::function_ref<Index(Scalars)> target) {
  llvm::StringRef reduction = node.choice("reduction", {"none", "add", "mul", "max", "min"});
  bool isBool = data.type() == ElementType::Bool;
  return scatter(data, updates.shape(), independent, [&](Scalars index, const Destination &result) {
    Index at = target(index);
    if (reduction == "none")
      return result.store(at, updates.stored(index));
    Scalar old = result.load(at);
    Scalar update = updates(index);
    result.store(at, reduction == "mul"             ? old * update
                     : reduction == "min"           ? min(old, update)
                     : reduction == "max" || isBool ? max(old, update)
                                                    : old + update);
  });
}

Tensor expandScatterElements(Node &node) {
  Tensor data = node.input(0);
  Tensor updates = node.input(2);
  ElementIndices where(node, data);
  return scatterUpdates(node, data, requireShape(updates, where.indices.shape(), "updates"),
                        data.rank() - 1 - where.axis,
                        [&](Scalars index) { return where.target(index); });
}

Tensor expandScatterND(Node &node) {
  Tensor data = node.input(0);
  Tensor updates = node.input(2);
  TupleIndices where(node, data, 0);
  return scatterUpdates(node, data, requireShape(updates, where.shape(), "updates"),
                        where.sliceRank(), [&](Scalars index) { return where.target(index); });
}

Tensor expandTensorScatter(Node &node) {
  Tensor cache = node.input(0);
  Tensor update = node.input(1);
  int64_t axis = checkedAxis(node.integer("axis"), cache.rank());
  if (axis == 0)
    fault("the axis cannot be that of the batch");
  requireRank(update, cache.rank(), "update");
  Scalar capacity = cache.size(axis);
  Scalar length = update.size(axis);
  update = requireShape(update, replaced(cache.shape(), axis, length), "update");
  require(length <= capacity, "an update of length {} does not fit a cache of {}",
          {length, capacity});
  Tensor starts = node.hasInput(2) ? requireShape(node.input(2), cache.size(0), "write_indices")
                                   : filledWith(cache.size(0), 0);
  bool wraps = node.choice("mode", {"linear", "circular"}) == "circular";
  if (!wraps)
    requireNone(starts, [&](const Scalar &start) { return start < 0 || start > capacity - length; },
                "an update at {} of length {} does not fit a cache of {}", {length, capacity});
  return scatter(cache, update.shape(), cache.rank(), [&](Scalars i, const Destination &result) {
    Scalar at =
        wraps ? (starts(i[0]) % capacity + capacity + i[axis]) % capacity : starts(i[0]) + i[axis];
    result.store(replaced(i, axis, at), update.stored(i));
  });
}

Tensor expandReverseSequence(Node &node) {
  Tensor x = node.input(0);
  int64_t time = checkedAxis(node.integer("time_axis"), x.rank());
  int64_t batch = checkedAxis(node.integer("batch_axis"), x.rank());
  if (time == batch)
    reject("time_axis and batch_axis must differ");
  Tensor lengths = requireShape(node.input(1), x.size(batch), "sequence_lens");
  requireNone(lengths, [&](const Scalar &length) { return length < 0 || length > x.size(time); },
              "the sequence length {} is not between 0 and {}", {x.size(time)});
  return map(x.shape(), x.type(), [&](Scalars i) {
    Scalar length = lengths(i[batch]);
    return x.stored(replaced(i, time, select(i[time] < length, length - 1 - i[time], i[time])));
  });
}

} // namespace

void addGatherOperators(Registry &registry) {
  registry.add("Gather", expandGather);
  registry.add("GatherElements", expandGatherElements);
  registry.add("GatherND", expandGatherND);
  registry.add("ReverseSequence", expandReverseSequence);
  registry.add("Scatter", expandScatterElements);
  registry.add("ScatterElements", expandScatterElements);
  registry.add("ScatterND", expandScatterND);
  registry.add("TensorScatter", expandTensorScatter);
}

} // namespace eddy::importer
