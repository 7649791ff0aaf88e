#include "compiler/frontend/onnx/operators/Pad.h"

#include "compiler/frontend/onnx/operators/Expansion.h"

namespace eddy::importer {
namespace {

Shape paddedShape(const Tensor &x, Scalars before, Scalars after) {
  Shape shape;
  for (auto [size, front, back] : llvm::zip_equal(x.shape(), before, after))
    shape.push_back(size + (front + back));
  return shape;
}

/// The position within `size` that supplies a padding at `position`.
Scalar sourceOfPadding(llvm::StringRef mode, const Scalar &position, const Scalar &size) {
  if (mode == "edge")
    return clamp(position, 0, size - 1);
  if (mode == "wrap")
    return (position % size + size) % size;
  Scalar period = max(2 * (size - 1), 1);
  Scalar phase = abs(position) % period;
  return min(phase, period - phase);
}

Tensor padFromInside(const Tensor &x, Scalars before, Scalars after, llvm::StringRef mode) {
  Shape shape = paddedShape(x, before, after);
  require(x.count() > 0 || product(shape) == 0, "cannot pad the empty shape {} from its elements",
          {x.shape()});
  return map(shape, x.type(), [&](Scalars index) {
    Index source;
    for (auto [axis, size] : llvm::enumerate(x.shape())) {
      Scalar at = index[axis] - before[axis];
      bool isPadded = !before[axis].is(0) || !after[axis].is(0);
      source.push_back(ifElse(
          !isPadded || (at >= 0 && at < size), [&] { return at; },
          [&] { return sourceOfPadding(mode, at, size); }));
    }
    return x.stored(source);
  });
}

Tensor expandPad(Node &node) {
  Tensor x = node.input(0);
  llvm::StringRef mode = node.choice("mode", {"constant", "reflect", "edge", "wrap"});
  Shape pads = node.listOrAttribute(1, "pads").value_or(Shape());
  Shape axes = node.hasInput(3) ? checkedAxes(node.list(3), x.rank())
                                : scalarsOf(llvm::to_vector(llvm::seq(x.rank())));
  if (pads.size() != 2 * axes.size())
    fault("it has {} pads for {} axes", pads.size(), axes.size());
  Shape before = spreadOverAxes(Scalars(pads).take_front(axes.size()), axes, x.rank(), 0);
  Shape after = spreadOverAxes(Scalars(pads).take_back(axes.size()), axes, x.rank(), 0);
  for (const Scalar &pad : pads)
    require(pad >= -kMaxSize && pad <= kMaxSize, "the pads {} are too large", {pads});
  requireValidShape(paddedShape(x, before, after));

  // Negative pads crop. One that crops more than there is also takes from the other side's padding.
  for (int64_t axis : llvm::seq(x.rank())) {
    Scalar size = x.size(axis);
    Scalar total = size + (before[axis] + after[axis]);
    Scalar start = clamp(-before[axis], 0, size);
    Scalar kept = max(size + min(after[axis], 0) - start, 0);
    x = slice(x, axis, start, kept);
    before[axis] = kept.isSameAs(size) ? max(before[axis], 0) : clamp(before[axis], 0, total);
    after[axis] = total - kept - before[axis];
  }
  if (mode != "constant")
    return padFromInside(x, before, after, mode);
  bool hasValue = node.hasInput(2) && !node.input(2).count().is(0);
  return padWithConstant(x, before, after,
                         hasValue            ? node.scalar(2)
                         : node.has("value") ? node.real("value")
                                             : 0.0);
}

/// The schema's function does not take a shape of int32.
Tensor expandCenterCropPad(Node &node) {
  Tensor x = node.input(0);
  Axes axes = node.has("axes") ? node.integers("axes") : llvm::to_vector(llvm::seq(x.rank()));
  axes = constantsOf(checkedAxes(scalarsOf(axes), x.rank())).value();
  Shape sizes = node.list(1);
  if (sizes.size() != axes.size())
    fault("it has {} sizes for {} axes", sizes.size(), axes.size());
  Shape shape(x.shape());
  for (auto [axis, size] : llvm::zip_equal(axes, sizes))
    shape[axis] = size;
  requireValidShape(shape);
  Shape before(x.rank(), 0);
  Shape after(x.rank(), 0);
  for (int64_t axis : axes) {
    Scalar kept = min(shape[axis], x.size(axis));
    x = slice(x, axis, (x.size(axis) - kept) / 2, kept);
    before[axis] = (shape[axis] - kept) / 2;
    after[axis] = shape[axis] - kept - before[axis];
  }
  return reshape(padWithConstant(x, before, after, 0), shape);
}

} // namespace

Tensor padWithConstant(const Tensor &x, Scalars before, Scalars after, const Scalar &value) {
  Shape shape = paddedShape(x, before, after);
  if (areSame(shape, x.shape()))
    return x;
  return map(shape, x.type(), [&](Scalars index) {
    Index source;
    Scalar isInside = true;
    for (auto [axis, size] : llvm::enumerate(x.shape())) {
      const Scalar &at = source.emplace_back(index[axis] - before[axis]);
      isInside = isInside && at >= 0 && (after[axis].is(0) || at < size);
    }
    ElementType type = storageFor(value, x.storage());
    return ifElse(
        isInside, [&] { return x.stored(source).to(type); }, [&] { return value.to(type); });
  });
}

void addPadOperators(Registry &registry) {
  registry.add("CenterCropPad", expandCenterCropPad);
  registry.add("Pad", expandPad);
}

} // namespace eddy::importer
