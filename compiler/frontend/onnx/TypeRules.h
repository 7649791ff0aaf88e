// Where the types of imported values meet those of ONNX's schemas.
#pragma once

#include "compiler/frontend/onnx/Node.h"

namespace eddy::importer {

/// Rejects the node unless its schema allows inputs of these types, together.
void checkInputTypes(const onnx::OpSchema &schema, const Arguments &arguments);

/// The types of a node's inputs, for a schema to build its function from.
std::vector<onnx::TypeProto> inputTypes(const Node &node);

/// What is left of a type inside any optional and any sequence.
const onnx::TypeProto &heldType(const onnx::TypeProto &type);

/// A declared type, taken apart.
struct DeclaredType {
  /// Throws `Error` for a type that cannot be compiled.
  explicit DeclaredType(const onnx::TypeProto &type);

  /// An optional of this type that holds nothing.
  Datum absent() const;
  /// As `Datum` spells it.
  std::string payloadTypeName() const;

  bool isOptional = false;
  bool isSequence = false;
  ElementType element;
  /// Set for a map or a sequence of maps, whose values are of type `element`.
  std::optional<ElementType> key;
  /// Null if the rank is not declared.
  const onnx::TensorShapeProto *shape = nullptr;
};

} // namespace eddy::importer
