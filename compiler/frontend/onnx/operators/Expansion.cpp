#include "compiler/frontend/onnx/operators/Expansion.h"

namespace eddy::importer {

llvm::SmallVector<Tensor, 2> operandsOf(const Node &node) {
  llvm::SmallVector<Tensor, 2> operands = node.inputs();
  if (node.flag("broadcast") && node.has("axis") && operands[1].rank() > 0)
    operands[1] = alignedWith(operands[1], node.integer("axis"), operands[0].rank());
  return operands;
}

Tensor alignedWith(const Tensor &x, int64_t axis, int64_t rank) {
  int64_t trailing = rank - checkedAxis(axis, rank) - x.rank();
  if (trailing < 0)
    fault("{} axes from axis {} on do not fit in rank {}", x.rank(), axis, rank);
  return reshape(x, joined(x.shape(), Shape(trailing, 1)));
}

Shape distinctAxes(Scalars axes, int64_t rank) {
  Shape distinct;
  for (const Scalar &axis : axes) {
    Scalar position = checkedAxes(axis, rank)[0];
    if (llvm::none_of(distinct, [&](const Scalar &other) { return other.isSameAs(position); }))
      distinct.push_back(position);
  }
  return checkedAxes(distinct, rank);
}

void requireNone(const Tensor &tensor, llvm::function_ref<Scalar(const Scalar &)> isBad,
                 llvm::StringRef message, llvm::ArrayRef<Detail> details) {
  auto check = [&](const Scalar &isFine, const Scalar &example) {
    llvm::SmallVector<Detail, 2> all{example};
    llvm::append_range(all, details);
    require(isFine, message, all);
  };
  if (isSmall(tensor.shape(), tensor.type())) {
    for (const Scalar &element : tensor.elements())
      check(!isBad(element), element);
    return;
  }
  // The lowest int64 stands for "none", so it is reported as its successor.
  Scalar none = Scalar::lowest(ElementType::Int64);
  Scalar worst = reduceAll(Combine::Max, tensor.shape(), ElementType::Int64, [&](Scalars index) {
    Scalar element = tensor(index);
    return select(isBad(element), max(element.to(ElementType::Int64), none + 1), none);
  });
  check(worst == none, worst);
}

} // namespace eddy::importer
