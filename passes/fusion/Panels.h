// Copies of a constant in the layout of a `kernel::EncodingAttr`.
#pragma once

#include "dialects/analysis/IterationSpace.h"
#include "dialects/kernel/Ops.h"

namespace eddy {

/// A read of a constant, as a walk over it along some of an iteration space's indices.
struct WeightWalk {
  /// Follows the indices along which the read varies, and all from `firstKept` on.
  static std::optional<WeightWalk> of(const IterationSpace &space, nn::ExtractOp read,
                                      size_t firstKept);

  mlir::Type element() const;

  mlir::TypedAttr source;
  int64_t offset = 0;
  llvm::SmallVector<int64_t> shape, strides;
  llvm::SmallVector<mlir::Value> indices;
};

/// A packed copy, or with a null `stored` none.
struct PackedWeight {
  kernel::EncodingAttr encoding;
  mlir::TypedAttr stored;
};

/// Cuts the axis `columns` of a walk into panels.
class Panels {
public:
  Panels(const WeightWalk &walk, size_t columns, int64_t width, int64_t group);

  PackedWeight copy() const;
  /// Of f32 as f16, unless one overflows.
  PackedWeight copyAsHalves() const;
  /// Of i16 as i8, unless one does not fit.
  PackedWeight copyAsBytes() const;
  /// Of groups of bytes. It has no marks if too many would take the slow way.
  PackedWeight copyWithMarks() const;

  /// The weight that one of the copies stands for.
  mlir::Value decode(mlir::ImplicitLocOpBuilder &builder, PackedWeight weight) const;

private:
  template <typename Wide, typename Narrow>
  PackedWeight narrowedCopy(mlir::Type element, auto suffices) const;
  size_t termAxes() const { return walk.shape.size() - columns - 1; }
  bool fill(size_t axis, int64_t first, int64_t count, llvm::MutableArrayRef<char> slice) const;

  const WeightWalk &walk;
  size_t columns;
  int64_t width, group;
  /// The leading axes of the copy, and their strides in the source.
  llvm::SmallVector<int64_t> rows, strides;
};

} // namespace eddy
