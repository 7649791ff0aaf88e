// Tensors defined by index. A body runs at compile time, to emit the code of one element; for a
// small result it runs once per element, with constant indices, and leaves no kernel at all.
//
// A kernel cannot fail, so a body must read only within bounds and must not call `require`.
#pragma once

#include "compiler/frontend/onnx/emit/Tensor.h"

namespace eddy::importer {

/// The tensor whose element at each index is what `body` gives, converted to `type`. Like `cast`,
/// `reduce` and `scatter`, it leaves 16-bit floats unrounded.
Tensor map(Scalars shape, ElementType type, llvm::function_ref<Scalar(Scalars index)> body);

/// Broadcasts the operands together, and gives `body` one element of each.
Tensor elementwise(llvm::ArrayRef<Tensor> operands, ElementType type,
                   llvm::function_ref<Scalar(Scalars elements)> body);

Tensor filledWith(Scalars shape, const Scalar &value);
Tensor cast(const Tensor &tensor, ElementType type);
/// Stores an unrounded tensor in its own type, and leaves any other as it is.
Tensor rounded(const Tensor &tensor);

/// For booleans, `Max` is "any" and `Min` is "all".
enum class Combine : uint8_t { Add, Mul, Max, Min };

/// The tensor whose element at each index combines what `body` gives for every `inner` index
/// within `extents`. A 16-bit float accumulates as a float.
Tensor reduce(Combine combine, Scalars shape, Scalars extents, ElementType type,
              llvm::function_ref<Scalar(Scalars index, Scalars inner)> body);

/// A sum like `reduce`'s. A few terms are written out, so that the result can fuse with its
/// readers.
Tensor sumOfFew(Scalars shape, Scalars extents, ElementType type,
                llvm::function_ref<Scalar(Scalars index, Scalars inner)> body);

/// Reduces `body(index)`, for each index within `shape`, along sorted `axes`, which are dropped.
Tensor reduceAxes(Combine combine, Scalars shape, llvm::ArrayRef<int64_t> axes, ElementType type,
                  llvm::function_ref<Scalar(Scalars index)> body);

/// Reduces `body(index)`, for each index within `shape`, to one value.
Scalar reduceAll(Combine combine, Scalars shape, ElementType type,
                 llvm::function_ref<Scalar(Scalars index)> body);

/// Where along `axis`, which is dropped, the maximum or minimum first or last occurs. A NaN counts
/// as the extreme, as it does in NumPy.
Tensor locateExtreme(const Tensor &x, int64_t axis, Combine extreme, bool wantsLast = false);

/// The tensor that a scatter is changing.
class Destination {
public:
  explicit Destination(ElementType storage) : storage(storage) {}
  Scalar load(Scalars index) const;
  void store(Scalars index, const Scalar &value) const;

  /// Whether a store has rounded its value to 16 bits.
  bool hasRounded() const { return rounds; }

private:
  ElementType storage;
  mutable bool rounds = false;
};

/// `initial` after `body` has run for each index within `extents`, in row-major order. Runs that
/// differ only in the last `independent` indices must touch different elements.
Tensor scatter(const Tensor &initial, Scalars extents, int64_t independent,
               llvm::function_ref<void(Scalars index, const Destination &)> body);

/// A tensor for a scatter to store every element of.
Tensor uninitialised(Scalars shape, ElementType type);

/// Unlike `select`, computes only the side that is chosen, so it can guard a read.
Scalar ifElse(const Scalar &condition, llvm::function_ref<Scalar()> whenTrue,
              llvm::function_ref<Scalar()> whenFalse);
/// Guards the stores of a scatter.
void onlyIf(const Scalar &condition, llvm::function_ref<void()> action);

/// Calls the runtime's `eddy_rt_NAME`, which fills in one result of `shape` for each of `types`.
llvm::SmallVector<Tensor, 2> routine(const std::string &name, mlir::ValueRange arguments,
                                     Scalars shape, llvm::ArrayRef<ElementType> types);

} // namespace eddy::importer
