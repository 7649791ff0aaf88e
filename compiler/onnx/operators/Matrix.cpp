#include "compiler/onnx/operators/Expansion.h"

namespace eddy::importer {
namespace {

Scalar innerSize(const Scalar &columns, const Scalar &rows) {
  require(columns == rows, "A has {} columns, but B has {} rows", {columns, rows});
  return columns;
}

Tensor expandMatMul(Node &node) {
  Tensor a = node.input(0);
  Tensor b = node.input(1);
  if (a.rank() == 0 || b.rank() == 0)
    fault("it cannot multiply scalars");
  // A vector has no rows on the left, and no columns on the right.
  size_t rowAxes = a.rank() > 1 ? 1 : 0;
  size_t columnAxes = b.rank() > 1 ? 1 : 0;
  Shape rows(a.shape().drop_back().take_back(rowAxes));
  Shape columns(b.shape().take_back(columnAxes));
  Scalar inner = innerSize(a.size(-1), b.shape().drop_back(columnAxes).back());
  size_t aBatchAxes = a.rank() - rowAxes - 1;
  size_t bBatchAxes = b.rank() - columnAxes - 1;
  Shape batch = broadcastShapes(a.shape().take_front(aBatchAxes), b.shape().take_front(bBatchAxes));
  a = stretch(a, joined(Scalars(batch).take_back(aBatchAxes), rows, inner));
  b = stretch(b, joined(Scalars(batch).take_back(bBatchAxes), inner, columns));

  return reduce(Combine::Add, joined(batch, rows, columns), inner, a.type(),
                [&](Scalars index, Scalars k) {
                  Scalars n = index.take_front(batch.size());
                  return a(joined(n.take_back(aBatchAxes), index.slice(batch.size(), rowAxes), k)) *
                         b(joined(n.take_back(bBatchAxes), k, index.take_back(columnAxes)));
                });
}

Tensor expandGemm(Node &node) {
  auto matrix = [&](size_t index, llvm::StringRef role, llvm::StringRef transposed) {
    Tensor tensor = node.input(index);
    requireRank(tensor, 2, role);
    return node.flag(transposed) ? transpose(tensor, {1, 0}) : tensor;
  };
  Tensor a = matrix(0, "A", "transA");
  Tensor b = matrix(1, "B", "transB");
  std::optional<Tensor> c = node.optionalInput(2);
  Shape shape{a.size(0), b.size(1)};
  Scalar inner = innerSize(a.size(1), b.size(0));
  if (c)
    c = broadcastTo(*c, shape);

  Tensor sums = reduce(Combine::Add, shape, inner, computeType(a.type()),
                       [&](Scalars i, Scalars k) { return a({i[0], k[0]}) * b({k[0], i[1]}); });
  double alpha = node.real("alpha");
  double beta = node.real("beta");
  bool addsC = c && beta != 0;
  if (alpha == 1 && !addsC)
    return cast(sums, a.type());
  ElementType type =
      isFloat(a.type()) || (alpha == 1 && beta == 1) ? sums.type() : ElementType::Double;
  return map(shape, a.type(), [&](Scalars i) {
    Scalar scaled = sums(i).to(type) * alpha;
    return addsC ? scaled + (*c)(i).to(type) * beta : scaled;
  });
}

} // namespace

void addMatrixOperators(Registry &registry) {
  registry.add("Gemm", expandGemm);
  registry.add("MatMul", expandMatMul);
}

} // namespace eddy::importer
