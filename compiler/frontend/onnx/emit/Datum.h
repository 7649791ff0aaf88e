// The importer's view of any ONNX value.
#pragma once

#include "compiler/frontend/onnx/emit/Tensor.h"

namespace eddy::importer {

/// The shapes that something may have: at most one for each rank, by increasing rank. A size that
/// is not always the same is a scalar that does not exist.
using ShapeSet = llvm::SmallVector<Shape, 1>;

/// As ONNX's schemas spell it: `optional(seq(tensor(float)))`. With a `key`, it is of maps.
std::string typeNameOf(ElementType element, bool isSequence, bool isOptional,
                       std::optional<ElementType> key = {});

/// Any ONNX value: a tensor or a sequence, either of which may be optional, a map, or a sequence of
/// maps.
struct Datum {
  Datum(const Tensor &tensor) // NOLINT(google-explicit-constructor)
      : element(tensor.type()), versions({tensor}) {}
  /// Neither a tensor nor a sequence yet.
  explicit Datum(ElementType element) : element(element) {}

  bool isSequence() const { return static_cast<bool>(sequence); }
  bool isOptional() const { return present.exists(); }
  bool holdsMaps() const { return !mapIndex.empty(); }
  bool isTensor() const { return !isSequence() && !isOptional() && !holdsMaps(); }
  std::string typeName() const;
  /// The same without `optional`.
  std::string payloadTypeName() const;

  ElementType element;
  /// Whether an optional holds anything.
  Scalar present;

  /// A tensor has a version for each rank it may have, by increasing rank: nearly always just one.
  /// If there are several, `rank` tells which is real, and the others hold nothing.
  llvm::SmallVector<Tensor, 1> versions;
  Scalar rank;

  mlir::Value sequence;
  ShapeSet itemShapes;

  /// Maps have all their values in one vector, as the only version. This has the vector of their
  /// keys and, for a sequence of maps, that of their ends; see runtime/core/Maps.h.
  llvm::SmallVector<Tensor, 0> mapIndex;
};

using Data = llvm::SmallVector<Datum, 2>;

/// Leaves an optional as it is.
Datum wrapInOptional(Datum datum);
/// Checks that an optional holds something. Leaves any other value as it is.
Datum unwrapOptional(Datum datum);
/// Rounds each version of a tensor. The items of a sequence are always rounded.
Datum rounded(Datum datum);

/// What holds of a value whichever way it arrives where control flow meets: at the end of a branch,
/// at the head of a loop, or in a function. It fixes how the value is passed.
struct Form {
  /// The form that has only `datum` in it.
  static Form of(const Datum &datum);

  /// The narrowest form that has both in it, for use in the current scope. Each is given with the
  /// scope it arrives from. Rejects the node if they differ in kind or element type.
  static Form join(const Form &lhs, Scope &lhsScope, const Form &rhs, Scope &rhsScope);

  /// Keeps only the sizes that are constant, which also makes a form usable in another function.
  void forgetRunTimeSizes();
  bool isSameAs(const Form &other) const;

  llvm::SmallVector<mlir::Type> slotTypes() const;
  /// The values that pass `datum`. A small tensor is passed as scalars.
  llvm::SmallVector<mlir::Value> pack(const Datum &datum) const;
  /// Takes this form's values off the front of `slots`.
  Datum unpack(mlir::ValueRange &slots) const;

  ElementType element;
  bool isSequence = false;
  bool isOptional = false;
  /// Of the tensor, or of the sequence's items.
  ShapeSet shapes;
  llvm::SmallVector<ElementType, 2> mapIndexTypes;
  bool isUnrounded = false;

private:
  ElementType storage() const { return isUnrounded ? ElementType::Float : element; }
};

using Forms = llvm::SmallVector<Form, 2>;

llvm::SmallVector<mlir::Type> slotTypes(llvm::ArrayRef<Form> forms);
llvm::SmallVector<mlir::Value> pack(llvm::ArrayRef<Form> forms, llvm::ArrayRef<Datum> data);
Data unpack(llvm::ArrayRef<Form> forms, mlir::ValueRange slots);
/// Gives the block of `scope` the arguments that pass values of these forms.
Data addArguments(Scope &scope, llvm::ArrayRef<Form> forms);

/// `value` as a tensor that has the sizes that exist in `known`, and its own for the others.
Tensor withKnownSizes(mlir::Value value, ElementType type, Scalars known);

} // namespace eddy::importer
