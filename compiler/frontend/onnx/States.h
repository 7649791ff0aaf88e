// The outputs that `--state` makes the inputs of the next run.
#pragma once

#include "compiler/artifact/Signature.h"
#include "compiler/frontend/onnx/Node.h"
#include "compiler/frontend/support/InputOptions.h"

namespace eddy::importer {

class States {
public:
  /// If a state has open sizes, this imports the graph once on the side, to see what they do.
  States(const Graph &graph, const InputOptions &options, GraphImporter &importer);

  /// Adds the inputs and then the states, as `declareInputs` does.
  Arguments declare(Signature &signature);
  /// Their positions among the graph's outputs.
  llvm::ArrayRef<size_t> outputs() const { return outputPositions; }
  /// The main function's last results.
  llvm::SmallVector<mlir::Value> nextValues(const Data &outputs) const;

private:
  /// An axis of another input.
  struct Leader {
    size_t input;
    int64_t axis;
  };

  struct State {
    StatePort declared;
    /// By axis, for those that are as long as another input's, such as a batch.
    std::map<int64_t, Leader> leaders;
    /// As the graph was given it.
    Shape shape;
  };

  void matchNames();
  void settleOpenAxes();
  void settle(size_t state, const Arguments &arguments, const Tensor &next);
  std::optional<Leader> leaderOf(const Scalar &size, const std::string &name,
                                 const Arguments &arguments) const;
  Tensor nextValue(size_t state, const Data &outputs) const;
  std::string describe(size_t state) const;

  const Graph &graph;
  const InputOptions &options;
  GraphImporter &importer;
  /// All three are in the order of the inputs.
  std::vector<size_t> inputPositions, outputPositions;
  std::vector<State> states;
};

} // namespace eddy::importer
