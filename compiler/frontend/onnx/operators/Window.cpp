#include "compiler/frontend/onnx/operators/Window.h"

namespace eddy::importer {

WindowAttributes::WindowAttributes(const Node &node, size_t rank)
    : strides(node.integers("strides", rank, 1)), dilations(node.integers("dilations", rank, 1)),
      pads(node.integers("pads", 2 * rank, 0)),
      autoPad(node.choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"})) {
  auto isOutside = [](int64_t least) {
    return [least](int64_t n) { return n < least || n > INT32_MAX; };
  };
  if (llvm::any_of(strides, isOutside(1)) || llvm::any_of(dilations, isOutside(1)) ||
      llvm::any_of(pads, isOutside(0)))
    reject("strides and dilations must be positive, pads not negative, and all below 2^31");
  if (autoPad != "NOTSET")
    pads.assign(2 * rank, 0);
}

Scalar WindowAttributes::shareBefore(const Scalar &total) const {
  return autoPad == "SAME_UPPER" ? total / 2 : (total + 1) / 2;
}

Scalar WindowAttributes::span(Scalars kernel, size_t axis) const {
  require(kernel[axis] >= 1 && kernel[axis] <= INT32_MAX, "{} is not a kernel's shape", {kernel});
  return (kernel[axis] - 1) * dilations[axis] + 1;
}

Index WindowAttributes::inPadded(Scalars outputIndex, Scalars kernelIndex) const {
  Index index;
  for (auto [axis, at, offset] : llvm::enumerate(outputIndex, kernelIndex))
    index.push_back(at * strides[axis] + offset * dilations[axis]);
  return index;
}

Window::Window(const Node &node, Scalars input, Scalars kernel, bool isPooling)
    : WindowAttributes(node, input.size()), input(input), kernel(kernel),
      mayOverhang(input.size()) {
  size_t rank = input.size();
  if (kernel.size() != rank)
    fault("its kernel has {} spatial axes, but its input has {}", kernel.size(), rank);
  padBefore = scalarsOf(llvm::ArrayRef(pads).take_front(rank));
  padAfter = scalarsOf(llvm::ArrayRef(pads).take_back(rank));
  for (size_t axis : llvm::seq(rank))
    placeAlong(axis, isPooling, node.flag("ceil_mode"));
}

void Window::placeAlong(size_t axis, bool isPooling, bool roundsUp) {
  const Scalar &size = input[axis];
  int64_t stride = strides[axis];
  Scalar covered = span(kernel, axis);
  if (padsToSame()) {
    output.push_back(divideRoundingUp(size, stride));
    Scalar total = (output.back() - 1) * stride + covered - size;
    // Where strides skip elements the padding can be negative, and then it crops a pooling's input.
    if (!isPooling || (covered >= stride).isTrue())
      total = max(total, 0);
    padBefore[axis] = shareBefore(total);
    padAfter[axis] = total - padBefore[axis];
    return;
  }
  Scalar room = size + (padBefore[axis] + padAfter[axis] - covered);
  // As in shape inference, the division truncates: a pooling that lacks less than a stride has one
  // window, and one that lacks less than two has none.
  require(room > (isPooling ? -2 * stride : -1),
          "a kernel of shape {} does not fit an input of shape {}", {kernel, input});
  mayOverhang[axis] = roundsUp && !(room % stride).is(0);
  if (!roundsUp) {
    output.push_back(room / stride + 1);
    return;
  }
  // A window that would start in the padding after the input is left out.
  Scalar last = select(room > 0, room + (stride - 1), room) / stride;
  output.push_back(select(last * stride >= size + padBefore[axis], last, last + 1));
}

Index Window::inInput(Scalars outputIndex, Scalars kernelIndex) const {
  Index index = inPadded(outputIndex, kernelIndex);
  for (auto [at, pad] : llvm::zip_equal(index, padBefore))
    at = at - pad;
  return index;
}

Scalar Window::isInside(Scalars inputIndex) const {
  Scalar inside = true;
  for (auto [axis, at] : llvm::enumerate(inputIndex))
    inside =
        inside && at >= 0 && ((padAfter[axis].is(0) && !mayOverhang[axis]) || at < input[axis]);
  return inside;
}

Scalars spatialSizes(const Tensor &x) {
  if (x.rank() < 3)
    fault("X must have a batch, a channel and a spatial axis, but has rank {}", x.rank());
  return x.shape().drop_front(2);
}

int64_t groupCount(const Node &node) {
  int64_t groups = node.integer("group", 1);
  if (groups < 1 || groups > INT32_MAX)
    reject("it cannot have {} groups", groups);
  return groups;
}

Tensor checkedKernels(const Node &node, const Tensor &w, int64_t rank) {
  requireRank(w, rank, "W");
  if (!node.has("kernel_shape"))
    return w;
  return requireShape(w, joined(w.shape().take_front(2), scalarsOf(node.integers("kernel_shape"))),
                      "W");
}

void requireMatchingChannels(const Tensor &x, const Tensor &w, int64_t groups) {
  require(x.size(1) == w.size(1) * groups && w.size(0) % groups == 0,
          "X of shape {} does not suit W of shape {} with {} groups",
          {x.shape(), w.shape(), groups});
}

} // namespace eddy::importer
