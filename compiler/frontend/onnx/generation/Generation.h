// The loops that generate one sequence.
#pragma once

#include "compiler/frontend/onnx/generation/Decoder.h"
#include "compiler/frontend/onnx/generation/Scores.h"

namespace eddy::importer::generation {

/// A sequence of int64 tokens, of which the caches hold the first `seen`.
struct Sequence {
  Tensor tokens;
  Scalar seen;
  Data caches;
};

struct Generated {
  Sequence sequence;
  /// For the token after those that were seen, as one row.
  Tensor logits;
};

/// Shows the run's token of this number to the caller. Returns `mayGoOn`, unless they say stop.
using Show =
    std::function<Scalar(const Scalar &number, const Scalar &token, const Scalar &mayGoOn)>;

/// The scores are indexed by a sequence's tokens, so a prompt must pass this.
void requireTokens(const Tensor &tokens, int64_t vocabulary);

/// Reads what is unseen of the sequence, and adds tokens one by one. If `searches` holds, it only
/// reads, and leaves the rest to `searchBeams`.
Generated generate(Decoder &decoder, const Scoring &scoring, const Sequence &start,
                   const Scalar &searches, const Show &show);

/// The sequences that a beam search has ended, best first.
struct Hypotheses {
  /// One row for each beam, with the prompt. What follows its length means nothing.
  Tensor sequences;
  Tensor lengths, scores;
};

/// Goes on from a prompt that has been read, for at least one token.
Hypotheses searchBeams(Decoder &decoder, const Scoring &scoring, const Generated &prompt);

} // namespace eddy::importer::generation
