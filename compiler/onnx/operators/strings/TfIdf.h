#pragma once

#include "compiler/onnx/Node.h"

namespace eddy::importer {

Tensor expandTfIdfVectorizer(Node &node);

} // namespace eddy::importer
