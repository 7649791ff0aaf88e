// The bytes of constant tensors. Booleans take a byte each, as they do at run time.
#pragma once

#include <mlir/IR/BuiltinAttributes.h>
#include <mlir/IR/BuiltinTypes.h>
#include <mlir/IR/Value.h>

namespace eddy::nn {

/// Constants with more elements are blobs, which are neither hashed nor copied by a reshape, and
/// which folders leave to the `fold-weights` pass.
inline constexpr int64_t kSmallConstantElements = 64;

int64_t elementBytes(mlir::Type element);

/// Makes a constant whose zeroed bytes `fill` sets.
mlir::TypedAttr makeConstant(mlir::RankedTensorType type,
                             llvm::function_ref<void(llvm::MutableArrayRef<char>)> fill);
mlir::TypedAttr makeConstant(mlir::RankedTensorType type, llvm::ArrayRef<char> bytes);

/// All the elements, in row-major order. They last until the weights that a stage has left unused
/// are released.
llvm::ArrayRef<char> constantBytes(mlir::Attribute constant);

/// The constant that `tensor` is, or null.
mlir::TypedAttr constantOf(mlir::Value tensor);

/// The element at a row-major position, which must be in range.
mlir::TypedAttr constantElement(mlir::TypedAttr constant, int64_t position);

/// Calls `visit(to, from)` for each index within `shape`, where `to` counts in row-major order and
/// `from` is `offset` plus the index weighted by `strides`.
template <typename Visit>
void forEachStrided(llvm::ArrayRef<int64_t> shape, llvm::ArrayRef<int64_t> strides, int64_t offset,
                    const Visit &visit, int64_t position = 0) {
  if (shape.empty())
    return visit(position, offset);
  int64_t size = shape[0];
  int64_t stride = strides[0];
  if (shape.size() == 1) {
    for (int64_t i = 0; i < size; ++i)
      visit(position * size + i, offset + i * stride);
    return;
  }
  for (int64_t i = 0; i < size; ++i)
    forEachStrided(shape.drop_front(), strides.drop_front(), offset + i * stride, visit,
                   position * size + i);
}

/// Whether every position that `offset` and `strides` give for `shape` is below `count`.
bool staysWithin(int64_t count, llvm::ArrayRef<int64_t> shape, llvm::ArrayRef<int64_t> strides,
                 int64_t offset);

/// The elements of `source` that `offset` and `strides` select, or null if one is out of range.
mlir::TypedAttr stridedCopy(mlir::TypedAttr source, mlir::RankedTensorType type,
                            llvm::ArrayRef<int64_t> strides, int64_t offset);

/// Constants joined along `axis`, or null if they do not add up to `type`.
mlir::TypedAttr concatenate(llvm::ArrayRef<mlir::Attribute> pieces, int64_t axis,
                            mlir::RankedTensorType type);

} // namespace eddy::nn
