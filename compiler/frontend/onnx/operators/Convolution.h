// The convolution behind Conv and its quantised and fused forms.
#pragma once

#include "compiler/frontend/onnx/operators/Window.h"

namespace eddy::importer {

/// The checked geometry of a node with Conv's attributes, and the sums over its windows.
class Convolution {
public:
  Convolution(const Node &node, const Tensor &x, const Tensor &w);

  /// Each channel has its own kernel. There is too little arithmetic to pay for a padded copy.
  bool isDepthwise() const {
    return groups > 1 && filters.size(0).is(groups) && filters.size(1).is(1);
  }
  Tensor sumDepthwise(llvm::function_ref<Scalar(Scalars)> pixel, const Tensor &w,
                      ElementType type) const;

  Tensor pad(const Tensor &x, const Scalar &value, int64_t moreChannels = 0) const;
  /// The result has the `productType`.
  Tensor sumDense(const Tensor &padded, const Tensor &w) const;
  /// Of the pixels alone, for each group of so many channels.
  Tensor sumWindows(const Tensor &padded, const Scalar &channels, ElementType type) const;

  Tensor filters;
  int64_t groups;
  Window window;
  Tensor image;
};

} // namespace eddy::importer
