// Tensors of the compiled program, with what is known of their sizes and elements.
#pragma once

#include "compiler/frontend/onnx/emit/Shape.h"

#include <mlir/IR/BuiltinTypes.h>

namespace eddy::importer {

struct Quantised;

/// A tensor of the program being built. Its rank is known, and each of its sizes is a scalar.
///
/// A tensor of 16-bit floats may be *unrounded*: what is computed stays in floats until something
/// asks for `rounded`, so that a value between two nodes can pass the narrow type's range.
class Tensor {
public:
  /// Reads the sizes from `value`.
  Tensor(mlir::Value value, ElementType type);

  /// From all its elements in row-major order. The shape must be constant.
  static Tensor fromScalars(Scalars elements, Scalars shape, ElementType type);
  static Tensor fromScalar(const Scalar &element) {
    return fromScalars(element, {}, element.type());
  }
  /// A one-dimensional tensor of int64.
  static Tensor fromList(Scalars list) {
    return fromScalars(list, Scalar(list.size()), ElementType::Int64);
  }

  mlir::Value value() const { return ssa; }
  ElementType type() const { return elementType; }
  /// The type of the elements in memory: `type`, or float if the tensor is unrounded.
  ElementType storage() const;
  bool isUnrounded() const { return storage() != elementType; }
  int64_t rank() const { return std::ssize(sizes); }
  Scalars shape() const { return sizes; }
  /// A negative axis counts from the back.
  Scalar size(int64_t axis) const { return sizes[axis < 0 ? axis + rank() : axis]; }
  Scalar count() const { return product(sizes); }

  /// The element at `index`, which must be in range. A narrower float is widened to a float.
  Scalar operator()(Scalars index) const;
  /// The same, of type `storage`.
  Scalar stored(Scalars index) const;
  /// The only element, whatever the rank. Checks that there is exactly one.
  Scalar item() const;
  /// Every element, not widened. The shape must be constant.
  Shape elements() const;

  /// What it was dequantised from, if that is known. An operator may work on that instead.
  std::shared_ptr<const Quantised> quantised;

private:
  mlir::Value ssa;
  ElementType elementType;
  Shape sizes;
};

/// Whether tensors of this shape are held as separate scalars, so that no kernel computes them:
/// those with at most one element, and the short lists of integers that shapes are made of.
bool isSmall(Scalars shape, ElementType type);

/// The type in which a tensor of `type` keeps `element` without rounding it to 16 bits.
ElementType storageFor(const Scalar &element, ElementType type);

/// Every index within a constant shape, in row-major order.
llvm::SmallVector<Index> allIndices(Scalars shape);

/// The type of a result of this shape, and the sizes that the op must list. A size that does not
/// exist is dynamic, and is not listed.
struct ResultType {
  ResultType(Scalars shape, ElementType element);
  mlir::RankedTensorType type;
  llvm::SmallVector<mlir::Value> dynamicSizes;
};

/// Faults unless the rank is as expected. `role` names the tensor as the specification does.
void requireRank(const Tensor &tensor, int64_t rank, llvm::StringRef role);
/// The same for the rank and every size. Returns the tensor with exactly that shape.
Tensor requireShape(const Tensor &tensor, Scalars shape, llvm::StringRef role);

} // namespace eddy::importer
