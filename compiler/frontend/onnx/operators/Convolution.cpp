#include "compiler/frontend/onnx/operators/Convolution.h"

#include "compiler/frontend/onnx/operators/Expansion.h"
#include "compiler/frontend/onnx/operators/Matrix.h"
#include "compiler/frontend/onnx/operators/Pad.h"
#include "compiler/frontend/onnx/operators/Window.h"

namespace eddy::importer {
namespace {

/// Each channel has its own kernel. There is too little arithmetic to pay for a padded copy.
Tensor convolveDepthwise(const Tensor &x, const Tensor &w, const Window &window) {
  ElementType type = productType(x.type());
  return reduce(Combine::Add, joined(x.shape().take_front(2), window.output), window.kernel, type,
                [&](Scalars index, Scalars k) {
                  Index at = window.inInput(index.drop_front(2), k);
                  Scalar element = ifElse(
                      window.isInside(at), [&] { return x(joined(index.take_front(2), at)); },
                      [&] { return Scalar(0).to(computeType(x.type())); });
                  return element.to(type) * w(joined({index[1], 0}, k)).to(type);
                });
}

Tensor convolveDense(const Tensor &x, const Tensor &w, const Window &window, int64_t groups) {
  Tensor padded = padWithConstant(cast(x, computeType(x.type())), joined({0, 0}, window.padBefore),
                                  joined({0, 0}, window.padAfter), 0);
  // With several groups, the output channels are split in two axes to keep the indices linear.
  Scalar perGroup = w.size(0) / groups;
  Shape channels = groups == 1 ? Shape{perGroup} : Shape{groups, perGroup};
  ElementType type = productType(x.type());
  Tensor sums = reduce(Combine::Add, joined(x.size(0), channels, window.output),
                       w.shape().drop_front(), type, [&](Scalars index, Scalars k) {
                         Scalar group = groups == 1 ? Scalar(0) : index[1];
                         Index at =
                             window.inPadded(index.take_back(window.output.size()), k.drop_front());
                         return padded(joined({index[0], group * w.size(1) + k[0]}, at)).to(type) *
                                w(joined(group * perGroup + index[channels.size()], k)).to(type);
                       });
  return reshape(sums, joined({x.size(0), w.size(0)}, window.output));
}

Tensor expandConv(Node &node) {
  Tensor x = node.input(0);
  return cast(convolve(node, x, node.input(1), node.optionalInput(2)), x.type());
}

Data expandCausalConvWithState(Node &node) {
  Tensor x = node.input(0);
  Tensor w = node.input(1);
  requireRank(x, 3, "the input");
  requireRank(w, 3, "the weight");
  w = requireShape(w, {x.size(1), 1, w.size(2)}, "the weight");
  require(w.size(2) > 0, "the kernel is empty");
  Shape stateShape = replaced(x.shape(), 2, w.size(2) - 1);
  Tensor past = node.hasInput(3) ? requireShape(node.input(3), stateShape, "past_state")
                                 : filledWith(stateShape, Scalar(0).to(x.type()));
  std::optional<Tensor> bias = node.optionalInput(2);
  if (bias)
    bias = requireShape(*bias, x.size(1), "the bias");
  bool activates = node.choice("activation", {"none", "silu", "swish"}) != "none";

  Tensor all = concat({past, reshape(x, x.shape())}, 2);
  Tensor sums =
      reduce(Combine::Add, x.shape(), w.size(2), computeType(x.type()), [&](Scalars i, Scalars k) {
        return all({i[0], i[1], i[2] + k[0]}) * w({i[1], 0, k[0]});
      });
  Tensor y = map(x.shape(), x.type(), [&](Scalars i) {
    Scalar sum = bias ? sums(i) + (*bias)(i[1]) : sums(i);
    return activates ? sum * sigmoid(sum) : sum;
  });
  return {y, slice(all, 2, x.size(2), stateShape[2])};
}

} // namespace

Tensor convolve(const Node &node, const Tensor &x, Tensor w, std::optional<Tensor> bias) {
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
    return sums;
  return map(sums.shape(), sums.type(), [&](Scalars i) { return sums(i) + (*bias)(i[1]); });
}

void addConvolutionOperators(Registry &registry) {
  registry.add("CausalConvWithState", expandCausalConvWithState);
  registry.add("Conv", expandConv);
}

} // namespace eddy::importer
