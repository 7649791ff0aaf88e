// The model's outputs as results of the main function.
#pragma once

#include "compiler/artifact/Signature.h"
#include "compiler/frontend/onnx/emit/Datum.h"
#include "compiler/frontend/onnx/model/Graph.h"

namespace eddy::importer {

/// Adds the model's outputs to `ports`, and returns the values that the main function returns.
/// Leaves out those at the positions in `kept`.
llvm::SmallVector<mlir::Value> declareOutputs(const Graph &graph, const Data &outputs,
                                              llvm::ArrayRef<size_t> kept,
                                              std::vector<Port> &ports);

/// How the main function returns a tensor.
mlir::Value resultOf(const Tensor &tensor);

} // namespace eddy::importer
