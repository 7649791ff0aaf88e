// One step of a decoder: what each input of its graph is given, and what is kept of its outputs.
#pragma once

#include "compiler/artifact/Signature.h"
#include "compiler/frontend/onnx/generation/Network.h"

namespace eddy::importer::generation {

/// What a decoder carries from one step to the next. The loop has its time axis first.
struct Cache {
  /// For one sequence.
  StatePort state;
  std::string output;
  ElementType type;
  /// As the loop has it.
  int64_t batchAxis = 0;

  bool grows() const { return state.growingAxis.has_value(); }
  /// As the loop has it.
  Shape shape(const Scalar &rows, const Scalar &length) const;
};

class Decoder {
public:
  /// `first`, if there is one, reads a prompt that nothing comes before. So does `later` if it has
  /// a `use_cache_branch`.
  Decoder(std::optional<Network> first, Network later, Names names);

  /// Makes an encoder's outputs known to the steps.
  void attendTo(const llvm::StringMap<Tensor> &encoded);

  /// For every input of this role, and for one sequence.
  void give(llvm::StringRef role, const Tensor &tensor) { fixed.try_emplace(role, tensor); }

  struct Step {
    /// Of the last position, as floats.
    Tensor logits;
    Data caches;
  };

  /// Reads `count` positions of each of `sequences`, after the `seen` that the caches hold.
  Step step(const Tensor &sequences, const Scalar &seen, const Scalar &count, const Data &caches,
            bool isFirst);

  Data emptyCaches() const;
  bool hasFirstGraph() const { return first.has_value(); }
  bool takesSeveralRows() const { return !fixesBatch; }

  std::vector<Cache> caches;
  /// The logits may have more columns.
  int64_t vocabulary = 0;
  /// For a prompt with padding: the mask and the position of each token, and the next position.
  struct Padding {
    Tensor mask, positions;
    Scalar next;
  };
  std::optional<Padding> padding;
  /// Whether a step is given the tokens that its caches hold too.
  bool takesWholeSequence = false;

private:
  struct Reading {
    const Tensor &sequences;
    Scalar seen, count;
    const Data &caches;
    bool isFirst;
  };

  std::optional<std::string> outputFor(const std::string &input) const;
  Cache describeCache(const onnx::ValueInfoProto &input, const std::string &output) const;
  Tensor feed(const onnx::ValueInfoProto &input, const Reading &reading) const;

  std::optional<Network> first;
  Network later;
  Names names;
  std::string logits;
  bool fixesBatch = false;
  /// Keys and values of the encoder's positions, which are computed once.
  std::vector<Cache> crossCaches;
  /// For one sequence, by the name or the role of the input that takes it.
  llvm::StringMap<Tensor> fixed;
};

} // namespace eddy::importer::generation
