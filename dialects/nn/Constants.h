// The bytes of constant tensors. Booleans take a byte each, as they do at run time.
#pragma once

#include "dialects/nn/Storage.h"

#include <mlir/IR/BuiltinAttributes.h>
#include <mlir/IR/BuiltinTypes.h>
#include <mlir/IR/Value.h>

namespace eddy::nn {

/// Constants with more elements are blobs, which are neither hashed nor copied by a reshape, and
/// which folders leave to the `fold-weights` pass.
inline constexpr int64_t kSmallConstantElements = 64;

int64_t elementBytes(mlir::Type element);

/// Makes a constant piece by piece, so that a large one is never resident as a whole. What is not
/// written is zero.
class ConstantWriter {
public:
  explicit ConstantWriter(mlir::RankedTensorType type);

  /// Continues in row-major order.
  void append(llvm::ArrayRef<char> bytes);
  /// Sets a range of indices along `axis`, which starts at `first` and is as long as `slice`
  /// allows.
  void writeSlice(size_t axis, int64_t first, llvm::ArrayRef<char> slice);
  mlir::TypedAttr finish();

private:
  void flush();

  mlir::RankedTensorType type;
  Storage storage;
  llvm::SmallVector<char, 0> pending;
  size_t appended = 0;
};

/// Sets the zeroed `slice` to `count` indices along `axis`, from `first` on, or gives up.
using SliceFiller = llvm::function_ref<bool(size_t axis, int64_t first, int64_t count,
                                            llvm::MutableArrayRef<char> slice)>;

/// Makes a constant in a few slices, or null if `fill` gives up. `strides` are those of the source
/// for the leading axes, and choose the axis that lets each slice read a small part of it. The
/// constant must have an axis and an element.
mlir::TypedAttr makeConstantInSlices(mlir::RankedTensorType type, llvm::ArrayRef<int64_t> strides,
                                     SliceFiller fill);

/// Makes a constant whose zeroed bytes `fill` sets all at once.
mlir::TypedAttr makeConstant(mlir::RankedTensorType type,
                             llvm::function_ref<void(llvm::MutableArrayRef<char>)> fill);
mlir::TypedAttr makeConstant(mlir::RankedTensorType type, llvm::ArrayRef<char> bytes);

/// A constant that refers to `bytes`, which `owner` keeps alive, unless it is small.
mlir::TypedAttr borrowConstant(mlir::RankedTensorType type, llvm::ArrayRef<char> bytes,
                               std::shared_ptr<const void> owner);

/// All the elements, in row-major order, at any alignment. They last until the weights that a stage
/// has left unused are released.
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

/// Copies `count` elements of `size` bytes. The strides count elements.
void copyElements(char *to, int64_t toStride, const char *from, int64_t fromStride, int64_t count,
                  int64_t size);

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
