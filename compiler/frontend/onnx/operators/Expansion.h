// Everything that the expansion of an operator is written with.
#pragma once

#include "compiler/frontend/onnx/emit/Kernels.h"       // IWYU pragma: export
#include "compiler/frontend/onnx/emit/Views.h"         // IWYU pragma: export
#include "compiler/frontend/onnx/operators/Registry.h" // IWYU pragma: export
#include "compiler/frontend/support/Limits.h"          // IWYU pragma: export

namespace eddy::importer {

/// The expansion that applies `function` to each element of the first input, keeping its type.
inline auto unary(Scalar (*function)(const Scalar &)) {
  return [function](Node &node) {
    Tensor x = node.input(0);
    return map(x.shape(), x.type(), [&](Scalars index) { return function(x(index)); });
  };
}

/// The inputs of an elementwise node, ready for NumPy's broadcasting. Opset 6 could line the second
/// one up with any `axis` of the first.
llvm::SmallVector<Tensor, 2> operandsOf(const Node &node);

/// `x` with axes of size 1 added, so that it broadcasts from `axis` on in a tensor of this rank.
Tensor alignedWith(const Tensor &x, int64_t axis, int64_t rank);

/// The expansion that broadcasts all inputs together and folds `function` over them from the left.
/// The result has the type of the first input, unless one is given.
inline auto combining(Scalar (*function)(Scalar, Scalar),
                      std::optional<ElementType> type = std::nullopt) {
  return [function, type](Node &node) {
    llvm::SmallVector<Tensor, 2> inputs = operandsOf(node);
    return elementwise(inputs, type.value_or(inputs[0].type()), [&](Scalars elements) {
      return llvm::accumulate(elements.drop_front(), elements[0], function);
    });
  };
}

/// As `checkedAxes`, but an axis that is known to repeat an earlier one is left out.
Shape distinctAxes(Scalars axes, int64_t rank);

/// Checks that no element of `tensor` is one for which `isBad` holds. The message may show one such
/// integer as its first detail; `details` follow it.
void requireNone(const Tensor &tensor, llvm::function_ref<Scalar(const Scalar &)> isBad,
                 llvm::StringRef message, llvm::ArrayRef<Detail> details = {});

} // namespace eddy::importer
