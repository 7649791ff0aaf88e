// From a decoder's logits to the scores that tokens are chosen by. There is a row for each beam.
#pragma once

#include "compiler/frontend/onnx/generation/Settings.h"

namespace eddy::importer::generation {

class Scoring {
public:
  Scoring(const Settings &settings, const Request &request)
      : settings(settings), request(request) {}

  /// Applies the penalty, and rules out the tokens that may not follow `sequences`.
  Tensor constrained(Tensor scores, const Tensor &sequences) const;

  Scalar samples() const { return request.temperature > 0; }
  /// Applies the temperature, and rules out unlikely tokens but for the best `fewest`.
  Tensor sharpened(const Tensor &scores, int64_t fewest) const;

  /// Adds Gumbel noise, for the token after `length` others. The highest results are then a sample
  /// from the softmax, without replacement.
  Tensor perturbed(const Tensor &scores, const Scalar &length) const;

  Scalar isEnd(const Scalar &token) const;

  const Settings &settings;
  const Request &request;

private:
  Tensor penalised(const Tensor &scores, const Tensor &sequences) const;
  Tensor withoutRepeats(const Tensor &scores, const Tensor &sequences) const;
  Tensor withoutBadWords(Tensor scores, const Tensor &sequences) const;
  /// Per row, the lowest score that top-k and top-p keep.
  Tensor cutOff(const Tensor &scores, const Scalar &count, int64_t fewest) const;
};

/// `change` of the tensor if the condition holds, and else the tensor.
Tensor changedIf(const Scalar &condition, const Tensor &tensor,
                 llvm::function_ref<Tensor()> change);

} // namespace eddy::importer::generation
