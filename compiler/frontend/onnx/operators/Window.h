// The geometry of convolutions and pooling.
#pragma once

#include "compiler/frontend/onnx/Node.h"

namespace eddy::importer {

/// A node's `strides`, `dilations`, `pads` and `auto_pad`, checked.
struct WindowAttributes {
  WindowAttributes(const Node &node, size_t rank);

  bool padsToSame() const { return autoPad.starts_with("SAME"); }
  /// The part of an automatic padding that comes first.
  Scalar shareBefore(const Scalar &total) const;
  /// How many positions the dilated kernel covers along one axis. Checks the kernel's size.
  Scalar span(Scalars kernel, size_t axis) const;
  /// The position in the padded input that an element of the kernel meets, for one output position.
  Index inPadded(Scalars outputIndex, Scalars kernelIndex) const;

  llvm::SmallVector<int64_t> strides, dilations, pads;
  llvm::StringRef autoPad;
};

/// How the kernel of a convolution or pooling slides over the spatial axes of its input.
class Window : public WindowAttributes {
public:
  /// A pooling also reads `ceil_mode`, and its kernel may be larger than its input.
  Window(const Node &node, Scalars input, Scalars kernel, bool isPooling = false);

  /// As `inPadded`, but in the input itself. The position may lie outside.
  Index inInput(Scalars outputIndex, Scalars kernelIndex) const;
  Scalar isInside(Scalars inputIndex) const;

  Shape input, kernel, output;
  Shape padBefore, padAfter;

private:
  void placeAlong(size_t axis, bool isPooling, bool roundsUp);

  /// For each axis, whether the last window may reach beyond the padding.
  llvm::SmallVector<bool> mayOverhang;
};

/// The sizes after the batch and channel axes. Faults if there are none.
Scalars spatialSizes(const Tensor &x);

/// The `group` attribute, checked.
int64_t groupCount(const Node &node);

/// The weights of a convolution, checked against `kernel_shape` and the rank of its input.
Tensor checkedKernels(const Node &node, const Tensor &w, int64_t rank);

void requireMatchingChannels(const Tensor &x, const Tensor &w, int64_t groups);

} // namespace eddy::importer
