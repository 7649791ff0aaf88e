// Parses a binary model, but leaves the elements of its large tensors in the file.
#pragma once

#include <llvm/ADT/StringRef.h>
#include <onnx/onnx_pb.h>

#include <optional>

namespace eddy::importer {

/// False if `file`, which must be smaller than 2 GiB, is malformed or nests too deeply.
bool parseBinaryModel(llvm::StringRef file, onnx::ModelProto &model);

/// The encoded value of the tensor's field with this number, if that was left in `file`.
std::optional<llvm::StringRef> fieldLeftInFile(const onnx::TensorProto &tensor, int field,
                                               llvm::StringRef file);

} // namespace eddy::importer
