// Inputs that are compiled as constants: by `--bind`, or by their initializers.
#pragma once

#include "compiler/artifact/Signature.h"
#include "compiler/frontend/onnx/Node.h"

namespace eddy::importer {

/// The constant that `--bind` gives as `text`, for a tensor whose open sizes do not exist in
/// `declared`. It is also added to the signature.
Tensor bindInput(const Port &port, std::optional<Shape> declared, llvm::StringRef text,
                 Signature &signature);

/// Adds to the signature an input that its initializer stands in for.
void listInitializedInput(const Port &port, const onnx::TensorProto &initializer,
                          GraphImporter &importer, Signature &signature);

} // namespace eddy::importer
