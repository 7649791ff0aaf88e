// Lists of sizes, indices and axes, and the arithmetic on them.
#pragma once

#include "compiler/frontend/onnx/emit/Scalar.h"

namespace eddy::importer {

/// A list of int64 scalars: the sizes of a tensor, a position in one, or an operator's parameters.
using Shape = llvm::SmallVector<Scalar, 4>;
using Index = Shape;
using Scalars = llvm::ArrayRef<Scalar>;
using Axes = llvm::SmallVector<int64_t>;

Shape scalarsOf(llvm::ArrayRef<int64_t> numbers);
llvm::SmallVector<mlir::Value> valuesOf(Scalars scalars);
std::optional<llvm::SmallVector<int64_t>> constantsOf(Scalars scalars);
bool areSame(Scalars lhs, Scalars rhs);

/// The lists one after another.
Shape joined(Scalars first, Scalars second, Scalars third = {});
Shape replaced(Scalars list, int64_t position, const Scalar &value);
Shape inserted(Scalars list, int64_t position, const Scalar &value);
Shape erased(Scalars list, int64_t position);
/// The items at `positions`, in that order.
Shape picked(Scalars list, llvm::ArrayRef<int64_t> positions);
/// The other items: an index into the result of a reduction along `axes`.
Shape withoutAxes(Scalars list, llvm::ArrayRef<int64_t> axes);
/// The shape that a reduction along `axes` has if it keeps them.
Shape withUnitAxes(Scalars shape, llvm::ArrayRef<int64_t> axes);

/// The number of elements of a tensor of this shape.
Scalar product(Scalars shape);
/// The row-major position of `index` within `shape`.
Scalar linearise(Scalars index, Scalars shape);

/// How many of `start`, `start + step`, ... come before `limit`. The step must not be zero. A count
/// beyond the range of int64 comes out negative.
Scalar countSteps(const Scalar &start, const Scalar &limit, const Scalar &step);

/// A value in the message of a check.
class Detail {
public:
  // NOLINTBEGIN(google-explicit-constructor)
  Detail(const Scalar &scalar) : scalars({scalar}) {}
  Detail(std::integral auto number) : Detail(Scalar(number)) {}
  Detail(Scalars list) : scalars(list), isList(true) {}
  Detail(const Shape &list) : Detail(Scalars(list)) {}
  // NOLINTEND(google-explicit-constructor)

  Shape scalars;
  bool isList = false;
};

/// Fails the run unless `condition` holds, which is known from then on. Each `{}` in the message
/// stands for a detail, and any further ones are left out. Throws `Fault` if the condition is known
/// to be false.
void require(const Scalar &condition, llvm::StringRef message, llvm::ArrayRef<Detail> details = {});

/// Checks that a shape computed from a model's data is one that a tensor can have.
void requireValidShape(Scalars shape);

/// Checks that the sizes `merged`, each a product of some of `shape`, did not overflow. Broadcasts
/// and products can give a shape of any count, as long as nothing stores all its elements.
void requireMergeable(Scalars shape, Scalars merged);

/// `index` as an int64, with `size` added if it is negative.
Scalar fromFront(const Scalar &index, const Scalar &size);
/// Checks that `index` lies in [-size, size), and counts it from the front.
Scalar checkedIndex(const Scalar &index, const Scalar &size, llvm::StringRef noun = "index");
/// The same for an axis that is known at compile time.
int64_t checkedAxis(int64_t axis, int64_t rank);
/// The same for each of a list of axes, which must differ.
Shape checkedAxes(Scalars axes, int64_t rank);

/// For each axis below `rank`, the value that goes with it in `axes`, or `fallback`.
Shape spreadOverAxes(Scalars values, Scalars axes, int64_t rank, const Scalar &fallback);

/// The shape that both broadcast to, by NumPy's rules. Checks that there is one.
Shape broadcastShapes(Scalars lhs, Scalars rhs);

} // namespace eddy::importer
