#include "compiler/onnx/operators/Expansion.h"
#include "compiler/onnx/operators/Pad.h"
#include "compiler/onnx/operators/Window.h"

namespace eddy::importer {
namespace {

/// Each channel has its own kernel. There is too little arithmetic to pay for a padded copy.
Tensor convolveDepthwise(const Tensor &x, const Tensor &w, const Window &window) {
  ElementType type = computeType(x.type());
  return reduce(Combine::Add, joined(x.shape().take_front(2), window.output), window.kernel, type,
                [&](Scalars index, Scalars k) {
                  Index at = window.inInput(index.drop_front(2), k);
                  Scalar element = ifElse(
                      window.isInside(at), [&] { return x(joined(index.take_front(2), at)); },
                      [&] { return Scalar(0).to(type); });
                  return element * w(joined({index[1], 0}, k));
                });
}

Tensor convolveDense(const Tensor &x, const Tensor &w, const Window &window, int64_t groups) {
  Tensor padded =
      padWithConstant(x, joined({0, 0}, window.padBefore), joined({0, 0}, window.padAfter), 0);
  // With several groups, the output channels are split in two axes to keep the indices linear.
  Scalar perGroup = w.size(0) / groups;
  Shape channels = groups == 1 ? Shape{perGroup} : Shape{groups, perGroup};
  Tensor sums =
      reduce(Combine::Add, joined(x.size(0), channels, window.output), w.shape().drop_front(),
             computeType(x.type()), [&](Scalars index, Scalars k) {
               Scalar group = groups == 1 ? Scalar(0) : index[1];
               Index at = window.inPadded(index.take_back(window.output.size()), k.drop_front());
               return padded(joined({index[0], group * w.size(1) + k[0]}, at)) *
                      w(joined(group * perGroup + index[channels.size()], k));
             });
  return reshape(sums, joined({x.size(0), w.size(0)}, window.output));
}

Tensor expandConv(Node &node) {
  Tensor x = node.input(0);
  Tensor w = node.input(1);
  std::optional<Tensor> bias = node.optionalInput(2);
  Scalars spatial = spatialSizes(x);
  w = checkedKernels(node, w, x.rank());
  int64_t groups = groupCount(node);
  requireMatchingChannels(x, w, groups);
  if (bias)
    bias = requireShape(*bias, w.size(0), "B");

  Window window(node, spatial, w.shape().drop_front(2));
  Tensor sums = groups > 1 && w.size(0).is(groups) && w.size(1).is(1)
                    ? convolveDepthwise(reshape(x, x.shape()), w, window)
                    : convolveDense(reshape(x, x.shape()), w, window, groups);
  if (!bias)
    return cast(sums, x.type());
  return map(sums.shape(), x.type(), [&](Scalars i) { return sums(i) + (*bias)(i[1]); });
}

} // namespace

void addConvolutionOperators(Registry &registry) { registry.add("Conv", expandConv); }

} // namespace eddy::importer
