#pragma once

#include "compiler/Signature.h"
#include "compiler/onnx/emit/Datum.h"
#include "compiler/onnx/model/Graph.h"

namespace eddy::importer {

/// Adds the model's outputs to `ports`, and returns the values that the main function returns.
llvm::SmallVector<mlir::Value> declareOutputs(const Graph &graph, const Data &outputs,
                                              std::vector<Port> &ports);

} // namespace eddy::importer
