// Where the types of imported values meet those of ONNX's schemas.
#pragma once

#include "compiler/onnx/Node.h"

namespace eddy::importer {

/// Rejects the node unless its schema allows inputs of these types, together.
void checkInputTypes(const onnx::OpSchema &schema, const Arguments &arguments);

/// The types of a node's inputs, for a schema to build its function from.
std::vector<onnx::TypeProto> inputTypes(const Node &node);

/// A declared type, taken apart.
struct DeclaredType {
  /// Throws `Error` for anything but a tensor, a sequence of tensors, or an optional one of these.
  explicit DeclaredType(const onnx::TypeProto &type);

  /// An optional of this type that holds nothing.
  Datum absent() const;

  bool isOptional = false;
  bool isSequence = false;
  ElementType element;
  /// Null if the rank is not declared.
  const onnx::TensorShapeProto *shape = nullptr;
};

} // namespace eddy::importer
