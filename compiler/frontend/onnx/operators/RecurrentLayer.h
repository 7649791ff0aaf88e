// The loop that RNN, GRU and LSTM share.
#pragma once

#include "compiler/frontend/onnx/Node.h"

namespace eddy::importer {

using Activation = std::function<Scalar(const Scalar &)>;

/// One direction of a recurrent layer, as its cell sees it.
struct RecurrentDirection {
  int64_t index;
  /// Of the states: [batch, hidden].
  Shape stateShape;
  /// R, of shape [gates * hidden, hidden].
  Tensor recurrence;
  /// Multiplies a hidden state by all of R.
  std::function<Tensor(const Tensor &)> recur;
  llvm::SmallVector<Activation> activations;
  std::optional<double> clip;

  /// What a gate's activation is applied to.
  Scalar clipped(const Scalar &sum) const { return clip ? clamp(sum, -*clip, *clip) : sum; }
};

/// What tells one kind of recurrent layer from another.
struct RecurrentCell {
  int64_t gates;
  /// The hidden state comes first. The initial states are the node's inputs from 5 on.
  size_t states;
  llvm::SmallVector<llvm::StringRef> defaultActivations;
  /// Gives the next states from the present ones and from `X W^T + Wb + Rb` for this step.
  std::function<llvm::SmallVector<Tensor, 2>(const RecurrentDirection &, const Tensor &projected,
                                             llvm::ArrayRef<Tensor> states)>
      step;
  /// How many of the last gates leave `Rb` out of that sum, because `step` adds it elsewhere.
  int64_t gatesWithOwnBias = 0;
  /// If set, it multiplies by one direction of the input W or R, whose last two axes are swapped.
  std::function<Tensor(const Tensor &x, size_t input, int64_t direction)> multiply;
};

/// In Recurrent.cpp.
RecurrentCell lstmCell(const Node &node, const Scalar &hidden);

/// Runs `cell` over the node's input, in every direction and layout. Returns Y and the last states.
Data expandRecurrentLayer(const Node &node, const RecurrentCell &cell);

/// `x w^T`, for an `x` of any rank and a matrix `w`.
Tensor project(const Tensor &x, const Tensor &w);

} // namespace eddy::importer
