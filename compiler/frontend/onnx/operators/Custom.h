// Operators that are the user's own C functions.
#pragma once

#include "compiler/frontend/onnx/Node.h"
#include "compiler/frontend/support/CustomOperator.h"

namespace eddy::importer {

/// Emits a call of the user's function for a node with these attributes.
Data expandCustomOperator(const Node &node, const Attributes &attributes,
                          const CustomOperator &binding);

} // namespace eddy::importer
