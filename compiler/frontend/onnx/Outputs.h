// The model's outputs as results of the main function.
#pragma once

#include "compiler/artifact/Signature.h"
#include "compiler/frontend/onnx/emit/Datum.h"
#include "compiler/frontend/onnx/model/Graph.h"

namespace eddy::importer {

/// Adds the model's outputs to `ports`, and returns the values that the main function returns.
llvm::SmallVector<mlir::Value> declareOutputs(const Graph &graph, const Data &outputs,
                                              std::vector<Port> &ports);

} // namespace eddy::importer
