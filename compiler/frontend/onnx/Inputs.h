// The model's inputs as arguments of the main function, with the user's options applied.
#pragma once

#include "compiler/artifact/Signature.h"
#include "compiler/frontend/onnx/Node.h"
#include "compiler/frontend/support/InputOptions.h"

namespace eddy::importer {

/// Adds the model's inputs to the current scope, which is that of the main function, and to
/// `signature`. Returns the values of the graph's inputs, with gaps where an initializer stands in.
Arguments declareInputs(const Graph &graph, const InputOptions &options, GraphImporter &importer,
                        Signature &signature);

} // namespace eddy::importer
