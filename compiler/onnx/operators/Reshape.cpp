// Operators that keep the elements and their order.

#include "compiler/onnx/operators/Expansion.h"

#include <mlir/Dialect/Arith/IR/Arith.h>

namespace eddy::importer {
namespace {

/// Splits products into their factors.
Shape factorsOf(Scalars sizes) {
  constexpr size_t kMostFactors = 4 * kMaxRank;
  Shape pending(sizes);
  Shape factors;
  while (!pending.empty()) {
    Scalar next = pending.pop_back_val();
    auto multiply = next.value().getDefiningOp<mlir::arith::MulIOp>();
    if (!multiply || factors.size() + pending.size() > kMostFactors)
      factors.push_back(next);
    else
      pending.append({{multiply.getLhs(), next.type()}, {multiply.getRhs(), next.type()}});
  }
  return factors;
}

/// The ratio of two element counts with the common factors cancelled, so that a size inferred for
/// -1 is constant wherever it can be.
struct Ratio {
  Ratio(Scalars above, Scalars below) {
    Shape top = factorsOf(above);
    Shape bottom = factorsOf(below);
    llvm::erase_if(bottom, [&](const Scalar &factor) {
      Scalar *twin = llvm::find_if(top, [&](const Scalar &s) { return s.isSameAs(factor); });
      bool cancels = twin != top.end();
      if (cancels)
        top.erase(twin);
      return cancels;
    });
    numerator = product(top);
    denominator = product(bottom);
  }

  Scalar numerator, denominator;
};

/// A requested size of 0 stands for the input's size along the same axis.
Scalar resolveZero(const Scalar &requested, const Tensor &x, int64_t axis) {
  if (axis >= x.rank()) {
    require(requested != 0, "size {} is 0, but the input has only {} axes to copy from",
            {axis, x.rank()});
    return requested;
  }
  if (requested.constant() || !(requested >= 0).isTrue())
    return select(requested == 0, x.size(axis), requested);
  // This is the size of some tensor. Keeping it as it is keeps it equal to that size, and
  // everything inferred from it constant.
  require(requested != 0 || x.size(axis) == 0,
          "a computed size is 0, which would copy the input's size {}; set allowzero",
          {x.size(axis)});
  return requested;
}

Tensor expandReshape(Node &node) {
  Tensor x = node.input(0);
  Shape requested = node.list(1);
  Shape shape = requested;
  Shape given;
  Scalar inferred = 0;
  Scalar isValid = true;
  for (auto [axis, size] : llvm::enumerate(shape)) {
    if (!node.flag("allowzero"))
      size = resolveZero(size, x, static_cast<int64_t>(axis));
    given.push_back(select(size == -1, 1, size));
    inferred = inferred + (size == -1).to(ElementType::Int64);
    isValid = isValid && size >= -1;
  }
  require(isValid && inferred <= 1, "{} is not a valid shape", {requested});

  Ratio ratio(x.shape(), given);
  if (!ratio.denominator.is(1))
    requireValidShape(given);
  Scalar divides = ratio.numerator % ratio.denominator == 0;
  for (const Scalar &size : given)
    divides = divides && size != 0;
  Scalar matches =
      (ratio.numerator == ratio.denominator).isTrue() ? Scalar(true) : x.count() == product(given);
  require(select(inferred == 1, divides, matches), "cannot reshape {} to {}",
          {x.shape(), requested});
  for (Scalar &size : shape)
    size = select(size == -1, ratio.numerator / ratio.denominator, size);
  requireMergeable(x.shape(), shape);
  return reshape(x, shape);
}

Tensor expandFlatten(Node &node) {
  Tensor x = node.input(0);
  int64_t axis = node.integer("axis");
  if (axis != x.rank())
    axis = checkedAxis(axis, x.rank());
  Shape shape{product(x.shape().take_front(axis)), product(x.shape().drop_front(axis))};
  requireMergeable(x.shape(), shape);
  return reshape(x, shape);
}

/// For each axis below `rank`, its position among those that are not in `axes`, or -1 if it is.
/// Axes that are known only at run time are no obstacle, since the rank is fixed.
Shape positionsAmongOthers(Scalars axes, int64_t rank) {
  Shape positions;
  Scalar next = 0;
  for (const Scalar &isListed : spreadOverAxes(Shape(axes.size(), 1), axes, rank, 0)) {
    positions.push_back(select(isListed == 1, -1, next));
    next = next + (1 - isListed);
  }
  return positions;
}

Tensor expandSqueeze(Node &node) {
  Tensor x = node.input(0);
  std::optional<Shape> listed = node.listOrAttribute(1, "axes");
  if (!listed || (listed->empty() && !node.hasInput(1)))
    return reshape(x, llvm::filter_to_vector<4>(
                          x.shape(), [](const Scalar &size) { return !decide(size == 1); }));
  Shape axes = checkedAxes(*listed, x.rank());
  int64_t rank = x.rank() - std::ssize(axes);

  Shape positions = positionsAmongOthers(axes, x.rank());
  for (auto [axis, position] : llvm::enumerate(positions))
    require(position != -1 || x.shape()[axis] == 1, "cannot drop axis {} of the shape {}",
            {axis, x.shape()});
  return reshape(x, spreadOverAxes(x.shape(), positions, rank, 1));
}

Tensor expandUnsqueeze(Node &node) {
  Tensor x = node.input(0);
  Shape listed = node.listOrAttribute(1, "axes").value_or(Shape());
  int64_t rank = x.rank() + std::ssize(listed);
  if (rank > kMaxRank)
    fault("the result has rank {}; the limit is {}", rank, kMaxRank);
  Shape shape;
  for (const Scalar &position : positionsAmongOthers(checkedAxes(listed, rank), rank)) {
    Scalar &size = shape.emplace_back(1);
    for (auto [axis, candidate] : llvm::enumerate(x.shape()))
      size = select(position == axis, candidate, size);
  }
  return reshape(x, shape);
}

} // namespace

void addReshapeOperators(Registry &registry) {
  registry.add("Flatten", expandFlatten);
  registry.add("Identity", [](Node &node) { return node.datum(0); });
  registry.add("Reshape", expandReshape,
               "without allowzero, a size taken from a tensor's shape may be 0 only where the "
               "input's size is 0 too");
  registry.add("Squeeze", expandSqueeze);
  registry.add("Unsqueeze", expandUnsqueeze);
}

} // namespace eddy::importer
