#pragma once

#include "compiler/onnx/Node.h"

namespace eddy::importer {

/// How the kernel of a convolution or pooling slides over the spatial axes of its input.
class Window {
public:
  /// Reads `strides`, `dilations`, `pads`, `auto_pad` and `ceil_mode`.
  Window(const Node &node, Scalars input, Scalars kernel);

  /// The position in the padded input that an element of the kernel meets, for one output position.
  Index inPadded(Scalars outputIndex, Scalars kernelIndex) const;
  /// The same position in the input itself. It may lie outside.
  Index inInput(Scalars outputIndex, Scalars kernelIndex) const;
  Scalar isInside(Scalars inputIndex) const;

  Shape input, kernel, output;
  Shape padBefore, padAfter;

private:
  void placeAlong(size_t axis, llvm::StringRef autoPad, bool roundsUp);

  llvm::SmallVector<int64_t> strides, dilations;
  /// With `ceil_mode`, the last window may reach beyond the padding.
  bool mayOverhang = false;
};

/// The sizes after the batch and channel axes. Faults if there are none.
Scalars spatialSizes(const Tensor &x);

} // namespace eddy::importer
