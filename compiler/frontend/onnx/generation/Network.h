// An encoder's or a decoder's graph, whose inputs and outputs are known by their names.
#pragma once

#include "compiler/frontend/onnx/Node.h"

namespace eddy::importer::generation {

/// How an exporter has named things.
struct Names {
  /// The usual name for each of its own that differs, such as `input_ids` or `logits`.
  std::map<std::string, std::string> usual;
  /// Patterns for a cache's input and for its output. The first that fits counts.
  std::vector<std::pair<std::string, std::string>> caches = {{"past_key_values*", "present*"},
                                                             {"past*", "present*"}};
  /// For a cache that leaves its last axis open.
  std::optional<int64_t> headSize;
  /// For logits that do.
  std::optional<int64_t> vocabulary;

  std::string roleOf(const std::string &name) const;
};

/// A graph, and how to import it into the current scope.
struct Network {
  /// Has only the last position's logits computed, where the graph ends in a product.
  void narrowToLastPosition(const Names &names, GraphImporter &importer) const;

  /// Gives each input that has no initializer what `feed` says, converted to its declared type.
  llvm::StringMap<Tensor> run(llvm::function_ref<Tensor(const onnx::ValueInfoProto &)> feed) const;

  const Graph *graph = nullptr;
  std::function<Data(const Arguments &)> evaluate;
};

} // namespace eddy::importer::generation
