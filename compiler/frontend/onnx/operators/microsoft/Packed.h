// Codes of 2, 4 or 8 bits that fill bytes from the lowest bits up.
#pragma once

#include "compiler/frontend/onnx/Node.h"
#include "compiler/frontend/onnx/operators/quantised/Known.h"

namespace eddy::importer::microsoft {

/// Attributes, checked.
int64_t bitsOf(const Node &node, llvm::StringRef name = "bits");
int64_t blockSizeOf(const Node &node);
int64_t sizeOf(const Node &node, llvm::StringRef name);

/// `given`, of any shape, as a matrix. Checks the number of its elements.
Tensor rowsOf(const Tensor &given, int64_t rows, int64_t length, llvm::StringRef role);

/// The code at `index`, where the last axis of `bytes` holds several in each element.
Scalar fieldOf(const Tensor &bytes, Scalars index, int64_t bits);
float fieldOf(const Known &bytes, int64_t row, int64_t number, int64_t bits);

/// Four bytes of a row of `length`, with zeros beyond its end.
uint32_t wordOf(const Known &bytes, int64_t length, int64_t row, int64_t number);

} // namespace eddy::importer::microsoft
