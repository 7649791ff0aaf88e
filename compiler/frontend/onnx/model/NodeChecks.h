// Checks a node against its operator's schema.
#pragma once

#include "compiler/frontend/onnx/model/Graph.h"

namespace eddy::importer {

/// A copy of the node with its resolved attributes, but without the weights and graphs in them.
onnx::NodeProto outline(const GraphNode &node);

/// Throws `Error` unless the node has the inputs, outputs, attributes and subgraphs that its
/// operator takes. The types of its inputs are not known yet.
void checkAgainstSchema(const GraphNode &node, const std::string &description);

} // namespace eddy::importer
