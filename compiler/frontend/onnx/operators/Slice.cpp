// Operators that take tensors apart, reorder or repeat their axes, and put them together.

#include "compiler/frontend/onnx/operators/Expansion.h"
#include "compiler/frontend/onnx/operators/Sizes.h"

namespace eddy::importer {
namespace {

Tensor expandSlice(Node &node) {
  Tensor x = node.input(0);
  Shape starts = node.listOrAttribute(1, "starts").value_or(Shape());
  Shape ends = node.listOrAttribute(2, "ends").value_or(Shape());
  Shape leading = scalarsOf(llvm::to_vector(llvm::seq(std::ssize(starts))));
  Shape axes = checkedAxes(node.listOrAttribute(3, "axes").value_or(leading), x.rank());
  Shape steps = node.hasInput(4) ? node.list(4) : Shape(starts.size(), 1);
  starts = spreadOverAxes(starts, axes, x.rank(), 0);
  ends = spreadOverAxes(ends, axes, x.rank(), INT64_MAX);
  steps = spreadOverAxes(steps, axes, x.rank(), 1);

  Shape shape;
  llvm::SmallVector<AxisSource> sources;
  for (auto [axis, size, step] : llvm::enumerate(x.shape(), steps)) {
    require(step != 0, "a step is zero");
    Scalar last = select(step > 0, size, size - 1);
    Scalar start = clamp(fromFront(starts[axis], size), 0, last);
    // onnxruntime takes the greatest integer for "to the far end" in either direction.
    Scalar runsToFront = step < 0 && (ends[axis] == INT64_MAX || ends[axis] == INT32_MAX);
    Scalar end =
        clamp(select(runsToFront, -1, fromFront(ends[axis], size)), select(step > 0, 0, -1), last);
    shape.push_back(countSteps(start, end, step));
    // A step that is never taken may be large enough to overflow a stride.
    bool isModest = (step > INT32_MIN && step < INT32_MAX).isTrue();
    sources.push_back({axis, start, isModest ? step : select(shape.back() > 1, step, 1)});
  }
  return view(x, shape, sources);
}

/// All parts but the last have the same size.
Shape evenSizes(const Scalar &total, size_t parts) {
  Scalar size = divideRoundingUp(total, parts);
  Shape sizes(parts - 1, size);
  sizes.push_back(total - size * (parts - 1));
  return sizes;
}

Data expandSplit(Node &node) {
  Tensor x = node.input(0);
  int64_t axis = checkedAxis(node.integer("axis"), x.rank());
  int64_t parts = static_cast<int64_t>(node.outputCount());
  if (node.integer("num_outputs", parts) != parts)
    reject("num_outputs is {}, but it has {} outputs", node.integer("num_outputs"), parts);
  Shape sizes = node.listOrAttribute(1, "split").value_or(Shape());
  if (sizes.empty())
    sizes = evenSizes(x.size(axis), parts);
  Scalar isValid = std::ssize(sizes) == parts && llvm::accumulate(sizes, Scalar(0)) == x.size(axis);
  for (const Scalar &size : sizes)
    isValid = isValid && size >= 0 && size <= kMaxSize;
  require(isValid, "cannot split {} into {} parts of the sizes {}", {x.size(axis), parts, sizes});

  Data pieces;
  Scalar start = 0;
  for (const Scalar &size : sizes)
    pieces.push_back(slice(x, axis, std::exchange(start, start + size), size));
  return pieces;
}

/// Whether a size is positive, or is the broadcast of one that is. The new keys of a decoder are
/// such a piece, and the cache keeps their batch size if that is not left to the run to choose.
bool countsAsFilled(const Scalar &size) {
  return llvm::any_of(withBroadcastOperands(size),
                      [](const Scalar &one) { return (one > 0).isTrue(); });
}

/// The shape of a piece that is not empty along `axis`, or else that of the first.
Shape shapeOfFilledPiece(llvm::ArrayRef<Tensor> pieces, int64_t axis) {
  for (const Tensor &piece : pieces)
    if (countsAsFilled(piece.size(axis)))
      return Shape(piece.shape());
  Shape shape(pieces[0].shape());
  for (const Tensor &piece : llvm::reverse(pieces))
    for (auto [size, own] : llvm::zip_equal(shape, piece.shape()))
      size = select(piece.size(axis) > 0, own, size);
  return shape;
}

/// As in onnxruntime, an input that adds nothing to the axis may have any other sizes.
Tensor expandConcat(Node &node) {
  llvm::SmallVector<Tensor, 2> pieces = node.inputs();
  int64_t axis = checkedAxis(node.integer("axis"), pieces[0].rank());
  for (const Tensor &piece : pieces)
    requireRank(piece, pieces[0].rank(), "each input");
  Shape common = shapeOfFilledPiece(pieces, axis);
  Scalar total = 0;
  Scalar fits = true;
  for (const Tensor &piece : pieces) {
    Shape shape = replaced(common, axis, piece.size(axis));
    Scalar agrees = true;
    for (auto [expected, found] : llvm::zip_equal(shape, piece.shape()))
      agrees = agrees && expected == found;
    require(agrees || piece.size(axis) == 0, "an input must have the shape {}, but has {}",
            {shape, piece.shape()});
    total = total + piece.size(axis);
    fits = fits && total <= kMaxSize;
  }
  require(fits, "the joined axis is longer than {}", {kMaxSize});
  for (Tensor &piece : pieces)
    piece = reshape(piece, replaced(common, axis, piece.size(axis)));
  return concat(pieces, axis);
}

Tensor expandTranspose(Node &node) {
  Tensor x = node.input(0);
  Axes identity = llvm::to_vector(llvm::seq(x.rank()));
  Axes permutation =
      node.has("perm") ? node.integers("perm") : llvm::to_vector(llvm::reverse(identity));
  if (!std::ranges::is_permutation(permutation, identity))
    fault("[{}] is not a permutation of {} axes", fmt::join(permutation, ", "), x.rank());
  return transpose(x, permutation);
}

Tensor expandExpand(Node &node) {
  Tensor x = node.input(0);
  Shape shape = broadcastShapes(x.shape(), node.list(1));
  requireValidShape(shape);
  return stretch(x, shape);
}

Tensor expandTile(Node &node) {
  Tensor x = node.input(0);
  Shape repeats = node.list(1);
  if (std::ssize(repeats) != x.rank())
    fault("it has {} repeats for rank {}", repeats.size(), x.rank());
  requireValidShape(joined(repeats, x.shape()));
  Tensor tiled = x;
  for (auto [position, times] : llvm::enumerate(repeats)) {
    auto axis = static_cast<int64_t>(position);
    if (!times.is(1))
      tiled = reshape(stretch(unsqueeze(tiled, axis), inserted(tiled.shape(), axis, times)),
                      replaced(tiled.shape(), axis, tiled.size(axis) * times));
  }
  return tiled;
}

/// The side of the blocks that DepthToSpace and SpaceToDepth move.
int64_t blockSize(const Node &node, const Tensor &x) {
  requireRank(x, 4, "the input");
  int64_t side = node.integer("blocksize");
  if (side < 1 || side > INT16_MAX)
    reject("blocksize cannot be {}", side);
  return side;
}

Tensor expandDepthToSpace(Node &node) {
  Tensor x = node.input(0);
  int64_t side = blockSize(node, x);
  require(x.size(1) % (side * side) == 0, "{} channels do not fill blocks of side {}",
          {x.size(1), side});
  Shape shape{x.size(0), x.size(1) / (side * side), x.size(2) * side, x.size(3) * side};
  requireValidShape(shape);
  bool isDepthFirst = node.choice("mode", {"DCR", "CRD"}) == "DCR";
  Shape depth = isDepthFirst ? Shape{side, side, shape[1]} : Shape{shape[1], side, side};
  Tensor blocks = reshape(x, joined(x.size(0), depth, x.shape().drop_front(2)));
  return reshape(transpose(blocks, isDepthFirst ? Axes{0, 3, 4, 1, 5, 2} : Axes{0, 1, 4, 2, 5, 3}),
                 shape);
}

Tensor expandSpaceToDepth(Node &node) {
  Tensor x = node.input(0);
  int64_t side = blockSize(node, x);
  require(x.size(2) % side == 0 && x.size(3) % side == 0,
          "the shape {} does not divide into blocks of side {}", {x.shape(), side});
  Shape shape{x.size(0), x.size(1) * (side * side), x.size(2) / side, x.size(3) / side};
  requireValidShape(shape);
  Tensor blocks = reshape(x, {x.size(0), x.size(1), shape[2], side, shape[3], side});
  return reshape(transpose(blocks, {0, 3, 5, 1, 2, 4}), shape);
}

} // namespace

void addSliceOperators(Registry &registry) {
  registry.add("Concat", expandConcat);
  registry.add("DepthToSpace", expandDepthToSpace);
  registry.add("DynamicSlice", expandSlice);
  registry.add("Expand", expandExpand);
  registry.add("Slice", expandSlice);
  registry.add("SpaceToDepth", expandSpaceToDepth);
  registry.add("Split", expandSplit);
  registry.add("Tile", expandTile);
  registry.add("Transpose", expandTranspose);
}

} // namespace eddy::importer
