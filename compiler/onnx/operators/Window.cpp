#include "compiler/onnx/operators/Window.h"

namespace eddy::importer {

Window::Window(const Node &node, Scalars input, Scalars kernel)
    : input(input), kernel(kernel), strides(node.integers("strides", input.size(), 1)),
      dilations(node.integers("dilations", input.size(), 1)), mayOverhang(node.flag("ceil_mode")) {
  size_t rank = input.size();
  if (kernel.size() != rank)
    fault("its kernel has {} spatial axes, but its input has {}", kernel.size(), rank);
  llvm::SmallVector<int64_t> pads = node.integers("pads", 2 * rank, 0);
  auto isOutside = [](int64_t least) {
    return [least](int64_t n) { return n < least || n > INT32_MAX; };
  };
  if (llvm::any_of(strides, isOutside(1)) || llvm::any_of(dilations, isOutside(1)) ||
      llvm::any_of(pads, isOutside(0)))
    reject("strides and dilations must be positive, pads not negative, and all below 2^31");
  llvm::StringRef autoPad =
      node.choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
  if (autoPad != "NOTSET")
    pads.assign(2 * rank, 0);
  padBefore = scalarsOf(llvm::ArrayRef(pads).take_front(rank));
  padAfter = scalarsOf(llvm::ArrayRef(pads).take_back(rank));
  for (size_t axis : llvm::seq(rank))
    placeAlong(axis, autoPad, mayOverhang && autoPad == "NOTSET");
}

void Window::placeAlong(size_t axis, llvm::StringRef autoPad, bool roundsUp) {
  const Scalar &size = input[axis];
  int64_t stride = strides[axis];
  require(kernel[axis] >= 1 && kernel[axis] <= INT32_MAX, "{} is not a kernel's shape", {kernel});
  Scalar span = (kernel[axis] - 1) * dilations[axis] + 1;
  if (autoPad.starts_with("SAME")) {
    output.push_back(divideRoundingUp(size, stride));
    Scalar total = max((output.back() - 1) * stride + span - size, 0);
    padBefore[axis] = autoPad == "SAME_UPPER" ? total / 2 : total - total / 2;
    padAfter[axis] = total - padBefore[axis];
    return;
  }
  Scalar room = size + (padBefore[axis] + padAfter[axis] - span);
  require(room > (roundsUp ? -stride : -1),
          "a kernel of shape {} does not fit an input of shape {}", {kernel, input});
  if (!roundsUp) {
    output.push_back(room / stride + 1);
    return;
  }
  // A window that would start in the padding after the input is left out.
  Scalar last = (room + (stride - 1)) / stride;
  output.push_back(select(last * stride >= size + padBefore[axis], last, last + 1));
}

Index Window::inPadded(Scalars outputIndex, Scalars kernelIndex) const {
  Index index;
  for (auto [axis, at, offset] : llvm::enumerate(outputIndex, kernelIndex))
    index.push_back(at * strides[axis] + offset * dilations[axis]);
  return index;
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
    inside = inside && at >= 0 && ((padAfter[axis].is(0) && !mayOverhang) || at < input[axis]);
  return inside;
}

Scalars spatialSizes(const Tensor &x) {
  if (x.rank() < 3)
    fault("X must have a batch, a channel and a spatial axis, but has rank {}", x.rank());
  return x.shape().drop_front(2);
}

} // namespace eddy::importer
