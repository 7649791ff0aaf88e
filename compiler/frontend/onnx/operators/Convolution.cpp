#include "compiler/frontend/onnx/operators/Convolution.h"

#include "compiler/frontend/onnx/operators/Expansion.h"
#include "compiler/frontend/onnx/operators/Matrix.h"
#include "compiler/frontend/onnx/operators/Pad.h"
#include "compiler/frontend/onnx/operators/quantised/Dequantised.h"

namespace eddy::importer {
namespace {

Window checkedWindow(const Node &node, const Tensor &x, const Tensor &w, int64_t groups) {
  requireMatchingChannels(x, w, groups);
  return {node, spatialSizes(x), w.shape().drop_front(2)};
}

Tensor convolve(const Node &node, const Tensor &x, const Tensor &w) {
  if (std::optional<Tensor> sums = convolveDequantised(node, x, w))
    return *sums;
  Convolution convolution(node, x, w);
  if (convolution.isDepthwise())
    return convolution.sumDepthwise(convolution.image, convolution.filters, computeType(x.type()));
  return convolution.sumDense(convolution.pad(convolution.image, 0), convolution.filters);
}

Tensor expandConv(Node &node) {
  Tensor x = node.input(0), sums = convolve(node, x, node.input(1));
  if (!node.hasInput(2))
    return cast(sums, x.type());
  Tensor bias = requireShape(node.input(2), sums.size(1), "B");
  return map(sums.shape(), x.type(), [&](Scalars i) { return sums(i) + bias(i[1]); });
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

Convolution::Convolution(const Node &node, const Tensor &x, const Tensor &w)
    : filters(checkedKernels(node, w, std::ssize(spatialSizes(x)) + 2)), groups(groupCount(node)),
      window(checkedWindow(node, x, filters, groups)), image(reshape(x, x.shape())) {}

Tensor Convolution::sumDepthwise(llvm::function_ref<Scalar(Scalars)> pixel, const Tensor &w,
                                 ElementType type) const {
  return reduce(Combine::Add, joined(image.shape().take_front(2), window.output), window.kernel,
                type, [&](Scalars index, Scalars k) {
                  Index at = window.inInput(index.drop_front(2), k);
                  Scalar element = ifElse(
                      window.isInside(at), [&] { return pixel(joined(index.take_front(2), at)); },
                      [&] { return Scalar(0).to(type); });
                  return element * w(joined({index[1], 0}, k)).to(type);
                });
}

Tensor Convolution::pad(const Tensor &x, const Scalar &value, int64_t moreChannels) const {
  return padWithConstant(cast(x, computeType(x.type())), joined({0, 0}, window.padBefore),
                         joined({0, moreChannels}, window.padAfter), value);
}

Tensor Convolution::sumDense(const Tensor &padded, const Tensor &w) const {
  // With several groups, the output channels are split in two axes to keep the indices linear.
  Scalar perGroup = w.size(0) / groups;
  Shape channels = groups == 1 ? Shape{perGroup} : Shape{groups, perGroup};
  ElementType type = productType(padded.type());
  Tensor sums = reduce(Combine::Add, joined(padded.size(0), channels, window.output),
                       w.shape().drop_front(), type, [&](Scalars index, Scalars k) {
                         Scalar group = groups == 1 ? Scalar(0) : index[1];
                         Index at =
                             window.inPadded(index.take_back(window.output.size()), k.drop_front());
                         return padded(joined({index[0], group * w.size(1) + k[0]}, at)).to(type) *
                                w(joined(group * perGroup + index[channels.size()], k)).to(type);
                       });
  return reshape(sums, joined({padded.size(0), w.size(0)}, window.output));
}

Tensor Convolution::sumWindows(const Tensor &padded, const Scalar &channels,
                               ElementType type) const {
  return reduce(Combine::Add, joined({padded.size(0), groups}, window.output),
                joined(channels, window.kernel), type, [&](Scalars index, Scalars k) {
                  return padded(joined({index[0], index[1] * channels + k[0]},
                                       window.inPadded(index.drop_front(2), k.drop_front())));
                });
}

void addConvolutionOperators(Registry &registry) {
  registry.add("CausalConvWithState", expandCausalConvWithState);
  registry.add("Conv", expandConv);
}

} // namespace eddy::importer
