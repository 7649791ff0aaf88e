// What decides a generator's tokens, with the meanings of `generate` in transformers.
#pragma once

#include "compiler/frontend/onnx/emit/Tensor.h"

namespace eddy::importer::generation {

using Tokens = std::vector<int64_t>;

enum class EarlyStopping : uint8_t {
  WhenUnlikely, ///< no open beam would be better if it ended now
  WhenEnough,   ///< as many beams have ended as there are
  Never,        ///< no open beam could be better at any length
};

/// What is known when compiling.
struct Settings {
  Tokens endTokens, suppressed, suppressedAtFirst;
  /// The last token of each may not follow its others.
  std::vector<Tokens> badWords;
  /// If not empty, one of these follows a prompt of one token, and one of those ends a full run.
  Tokens forcedFirst, forcedLast;
  int64_t noRepeatNgramSize = 0;
  double minP = 0;
  /// Sampling rules out none of this many best tokens.
  int64_t fewestKept = 1;
  EarlyStopping earlyStopping = EarlyStopping::WhenUnlikely;
  /// Whether a beam's probabilities add up to one again after some have been ruled out.
  bool renormalises = false;
  /// A prompt that is shorter than it should be goes on with the likeliest language, and the rest.
  Tokens languages, afterLanguage;
  /// onnxruntime's beams count the prompt in their length, and not the end token.
  bool scoresAsOnnxruntime = false;
};

/// What each run may choose anew.
struct Request {
  Scalar promptLength;
  /// New tokens.
  Scalar most, least;
  Scalar beams = 1, topK = 0;
  /// Floats. A temperature of zero is greedy.
  Scalar temperature, topP, repetitionPenalty, lengthPenalty;
  /// Over the vocabulary: what is added to every score, and to those for the first token.
  std::optional<Tensor> bias, firstBias;
  /// What every score is divided by, also without sampling.
  Scalar divisor;
  /// Where it exists, random numbers come from it rather than from the context.
  Scalar seed;
};

} // namespace eddy::importer::generation
