// Sorts the nodes of a graph topologically.
#pragma once

#include "compiler/frontend/onnx/model/Graph.h"

namespace eddy::importer {

/// Puts each node after those it reads from, otherwise keeping the order of the file, and fills in
/// the nodes' last uses and the graph's captures. Throws `Error` if the nodes form a cycle.
void schedule(Graph &graph, llvm::StringRef place);

} // namespace eddy::importer
