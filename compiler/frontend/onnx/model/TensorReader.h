// Turns a model's tensors into constants, from whichever field or file holds their elements.
#pragma once

#include "compiler/frontend/onnx/model/ElementType.h"
#include "compiler/frontend/onnx/model/ExternalData.h"
#include "compiler/frontend/onnx/model/ModelFile.h"

#include <mlir/IR/BuiltinAttributeInterfaces.h>
#include <mlir/IR/BuiltinTypes.h>

namespace eddy::importer {

class TensorReader {
public:
  TensorReader(const ModelFile &file, mlir::MLIRContext &context)
      : contents(file.contents), external(file.path), context(&context) {}

  /// Each element is as `toMlir` describes. Throws `Error`.
  std::pair<mlir::TypedAttr, ElementType> read(const onnx::TensorProto &tensor);

  std::set<std::filesystem::path> externalFiles() const { return external.files(); }

private:
  mlir::RankedTensorType typeOf(const onnx::TensorProto &tensor) const;
  mlir::TypedAttr readDense(const onnx::TensorProto &tensor);
  mlir::TypedAttr readSparse(const onnx::SparseTensorProto &tensor, mlir::RankedTensorType type);
  /// The elements' little-endian bytes, if a file or `raw_data` has them in that form.
  std::optional<ExternalData::Range> findRaw(const onnx::TensorProto &tensor, uint64_t size);

  MappedFile contents;
  ExternalData external;
  mlir::MLIRContext *context;
};

/// A tensor that `TensorReader` reads as the dense form of `sparse`.
onnx::TensorProto wrapSparse(const onnx::SparseTensorProto &sparse);

} // namespace eddy::importer
