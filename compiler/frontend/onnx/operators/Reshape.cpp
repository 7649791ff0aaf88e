// Operators that keep the elements and their order.

#include "compiler/frontend/onnx/operators/Expansion.h"
#include "compiler/frontend/onnx/operators/Sizes.h"

namespace eddy::importer {
namespace {

bool isAmong(const Scalar &size, Scalars sizes) {
  return llvm::any_of(sizes, [&](const Scalar &one) { return one.isSameAs(size); });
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

/// A requested size of 0 stands for the input's size along the same axis. `infers` tells whether
/// another size may be -1.
Scalar resolveZero(const Scalar &requested, const Tensor &x, int64_t axis, bool infers) {
  if (axis >= x.rank()) {
    require(requested != 0, "size {} is 0, but the input has only {} axes to copy from",
            {axis, x.rank()});
    return requested;
  }
  Scalar copying = select(requested == 0, x.size(axis), requested);
  if (requested.constant() || !(requested >= 0).isTrue())
    return copying;
  // The size of some tensor is worth keeping as it is, since that keeps what is inferred from it
  // constant. A factor that the input has on this axis makes no difference by being 0.
  Shape factors = factorsOf(requested);
  llvm::erase_if(factors, [&](const Scalar &factor) {
    return (factor > 0).isTrue() || isAmong(factor, factorsOf(x.size(axis)));
  });
  // One that it has elsewhere is 0 only for an empty input.
  Shape own = withBroadcastOperands(factorsOf(x.shape()));
  if (!llvm::all_of(factors, [&](const Scalar &factor) {
        return (factor >= 0).isTrue() && isAmong(factor, own);
      }))
    return copying;
  if (!infers) {
    // A copy then fits only if a second axis is empty too, which is not worth a second program.
    require(requested != 0 || x.size(axis) == 0,
            "cannot reshape {}: size {} is 0, which copies the input's; set allowzero",
            {x.shape(), axis});
    return requested;
  }
  // Later nodes mostly fail on the shape that a copy gives, so that arm is soon only a check.
  bool isPositive =
      llvm::all_of(factors, [](const Scalar &factor) { return specialise(factor > 0); });
  return isPositive ? requested : x.size(axis);
}

Tensor expandReshape(Node &node) {
  Tensor x = node.input(0);
  Shape requested = node.list(1);
  Shape shape = requested;
  Shape given;
  Scalar inferred = 0;
  Scalar isValid = true;
  bool infers = llvm::any_of(requested, [](const Scalar &size) { return !(size == -1).is(0); });
  for (auto [axis, size] : llvm::enumerate(shape)) {
    if (!node.flag("allowzero"))
      size = resolveZero(size, x, static_cast<int64_t>(axis), infers);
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
    divides = divides && size > 0;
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
  Shape listed = node.listOrAttribute(1, "axes").value_or(Shape());
  if (listed.empty())
    return reshape(x, llvm::filter_to_vector<4>(
                          x.shape(), [](const Scalar &size) { return !decide(size == 1); }));
  Shape axes = distinctAxes(listed, x.rank());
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
  registry.add("Reshape", expandReshape);
  registry.add("Squeeze", expandSqueeze);
  registry.add("Unsqueeze", expandUnsqueeze);
}

} // namespace eddy::importer
