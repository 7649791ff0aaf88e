// The model's inputs as arguments of the main function, with the user's options applied.
#pragma once

#include "compiler/artifact/Signature.h"
#include "compiler/frontend/onnx/Node.h"
#include "compiler/frontend/support/InputOptions.h"

namespace eddy::importer {

/// Adds the model's inputs to the current scope, which is that of the main function, and to
/// `signature`. Returns the values of the graph's inputs, with gaps where an initializer stands in,
/// and for the inputs at the positions in `kept`, which are listed as states.
Arguments declareInputs(const Graph &graph, const InputOptions &options, GraphImporter &importer,
                        Signature &signature, llvm::ArrayRef<size_t> kept = {});

/// Adds a state after the arguments so far, and returns it with its growing axis first.
Tensor addState(const StatePort &state);

} // namespace eddy::importer
