// Operators whose elements are chosen by their position.

#include "compiler/frontend/onnx/operators/Expansion.h"

namespace eddy::importer {
namespace {

/// 0 on the main diagonal of the last two axes, and positive above it.
Scalar diagonalOf(Scalars index) { return index.back() - index.drop_back().back(); }

Tensor expandTrilu(Node &node) {
  Tensor x = node.input(0);
  if (x.rank() < 2)
    fault("the input must be a matrix, but has rank {}", x.rank());
  Scalar k = node.hasInput(1) ? node.scalar(1) : 0;
  return map(x.shape(), x.type(), [&](Scalars i) {
    return select(node.flag("upper") ? diagonalOf(i) >= k : diagonalOf(i) <= k, x(i), 0);
  });
}

Tensor expandEyeLike(Node &node) {
  Tensor x = node.input(0);
  requireRank(x, 2, "the input");
  return map(x.shape(), node.has("dtype") ? node.elementType("dtype") : x.type(),
             [&](Scalars i) { return diagonalOf(i) == node.integer("k"); });
}

Tensor expandOneHot(Node &node) {
  Tensor indices = node.input(0);
  Scalar depth = node.scalar(1).to(ElementType::Int64);
  Tensor values = requireShape(node.input(2), Scalar(2), "values");
  int64_t axis = checkedAxis(node.integer("axis"), indices.rank() + 1);
  Shape shape = inserted(indices.shape(), axis, depth);
  requireValidShape(shape);
  Shape offAndOn = values.elements();
  return map(shape, values.type(), [&](Scalars i) {
    Scalar given = indices(erased(i, axis));
    Scalar hot = given.to(ElementType::Int64);
    if (node.opset() >= 11)
      hot = select(given < 0 && hot < 0, hot + depth, hot);
    return select(hot == i[axis], offAndOn[1], offAndOn[0]);
  });
}

} // namespace

void addPatternOperators(Registry &registry) {
  registry.add("EyeLike", expandEyeLike);
  registry.add("OneHot", expandOneHot);
  registry.add("Trilu", expandTrilu);
}

} // namespace eddy::importer
