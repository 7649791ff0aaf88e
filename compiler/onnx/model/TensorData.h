#pragma once

#include "compiler/onnx/model/ElementType.h"

#include <llvm/ADT/SmallVector.h>
#include <mlir/IR/AsmState.h>
#include <onnx/onnx_pb.h>

#include <filesystem>

namespace eddy::importer {

/// A constant's elements in row-major order, little-endian, each as `toMlir` describes.
struct TensorData {
  ElementType type;
  llvm::SmallVector<int64_t> shape;
  mlir::AsmResourceBlob bytes;
  /// Where they came from, with links unresolved. Empty if that is the model itself.
  std::filesystem::path externalFile;
};

/// Decodes a tensor from whichever field or external file holds it. External files must lie in the
/// folder of `modelFile`. Throws `Error`.
TensorData readTensorData(const onnx::TensorProto &tensor, const std::filesystem::path &modelFile);

} // namespace eddy::importer
