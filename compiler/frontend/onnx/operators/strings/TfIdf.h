// TfIdfVectorizer, which counts n-grams.
#pragma once

#include "compiler/frontend/onnx/Node.h"

namespace eddy::importer {

Tensor expandTfIdfVectorizer(Node &node);

} // namespace eddy::importer
