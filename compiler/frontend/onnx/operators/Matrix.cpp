#include "compiler/frontend/onnx/operators/Matrix.h"

#include "compiler/frontend/onnx/operators/Expansion.h"
#include "compiler/frontend/onnx/operators/Search.h"
#include "compiler/frontend/onnx/operators/quantised/Dequantised.h"

namespace eddy::importer {
namespace {

Scalar innerSize(const Scalar &columns, const Scalar &rows) {
  require(columns == rows, "A has {} columns, but B has {} rows", {columns, rows});
  return columns;
}

Tensor expandMatMul(Node &node) {
  return cast(multiplyMatrices(node.input(0), node.input(1)), node.datum(0).element);
}

Tensor expandGemm(Node &node) {
  auto matrix = [&](size_t index, llvm::StringRef role, llvm::StringRef transposed) {
    Tensor tensor = node.input(index);
    // onnxruntime takes a vector for A as one row.
    if (index == 0 && tensor.rank() == 1)
      tensor = unsqueeze(tensor, 0);
    requireRank(tensor, 2, role);
    return node.flag(transposed) ? transpose(tensor, {1, 0}) : tensor;
  };
  Tensor a = matrix(0, "A", "transA");
  Tensor b = matrix(1, "B", "transB");
  std::optional<Tensor> c = node.optionalInput(2);
  Tensor sums = multiplyMatrices(a, b);
  Shape shape(sums.shape());
  if (c)
    c = broadcastTo(*c, shape);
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

/// One step of Gaussian elimination on a batch of matrices: swaps the best pivot into row `k`, and
/// clears the column below it. Returns the matrices and the determinants so far.
Data eliminate(const Tensor &a, const Tensor &determinants, const Scalar &k) {
  Tensor sizes = map(a.shape().drop_back(), a.type(),
                     [&](Scalars i) { return select(i[1] < k, -1, abs(a(joined(i, k)))); });
  Tensor best = locateExtreme(sizes, 1, Combine::Max);
  auto pivotRow = [&](const Scalar &matrix, const Scalar &column) {
    return a({matrix, best(matrix), column});
  };
  Tensor cleared = map(a.shape(), a.type(), [&](Scalars i) {
    Scalar row = select(i[1] == best(i[0]), k, i[1]);
    Scalar factor = select(pivotRow(i[0], k) == 0, 0, a({i[0], row, k}) / pivotRow(i[0], k));
    return a({i[0], row, i[2]}) - factor * pivotRow(i[0], i[2]);
  });
  return {cleared, map(determinants.shape(), a.type(), [&](Scalars i) {
            return determinants(i) * select(best(i) == k, pivotRow(i[0], k), -pivotRow(i[0], k));
          })};
}

Tensor expandDet(Node &node) {
  Tensor x = node.input(0);
  if (x.rank() < 2)
    fault("X must be a matrix, but has rank {}", x.rank());
  require(x.size(-2) == x.size(-1), "X must be square, but has the shape {}", {x.shape()});
  Scalars batch = x.shape().drop_back(2);
  Tensor matrices =
      cast(reshape(x, {product(batch), x.size(-1), x.size(-1)}), computeType(x.type()));
  Loop loop{x.size(-1), {matrices, filledWith(product(batch), Scalar(1).to(matrices.type()))}};
  Data results = loop.runInfallible([](const Scalar &k, const Data &carried) {
    return Trip{eliminate(carried[0].versions[0], carried[1].versions[0], k)};
  });
  return reshape(cast(results[1].versions[0], x.type()), batch);
}

} // namespace

Tensor multiplyMatrices(Tensor a, Tensor b) {
  if (a.rank() == 0 || b.rank() == 0)
    fault("it cannot multiply scalars");
  if (std::optional<Tensor> sums = multiplyDequantised(a, b))
    return *sums;
  // A vector has no rows on the left, and no columns on the right.
  size_t rowAxes = a.rank() > 1 ? 1 : 0;
  size_t columnAxes = b.rank() > 1 ? 1 : 0;
  Shape rows(a.shape().drop_back().take_back(rowAxes));
  Shape columns(b.shape().take_back(columnAxes));
  Scalar inner = innerSize(a.size(-1), b.shape().drop_back(columnAxes).back());
  size_t aBatchAxes = a.rank() - rowAxes - 1;
  size_t bBatchAxes = b.rank() - columnAxes - 1;
  Shape batch = broadcastShapes(a.shape().take_front(aBatchAxes), b.shape().take_front(bBatchAxes));
  // Rows of half-precision numbers are widened once, rather than for each tile of columns.
  a = stretch(cast(a, computeType(a.type())),
              joined(Scalars(batch).take_back(aBatchAxes), rows, inner));
  b = stretch(b, joined(Scalars(batch).take_back(bBatchAxes), inner, columns));

  ElementType type = productType(a.type());
  return reduce(
      Combine::Add, joined(batch, rows, columns), inner, type, [&](Scalars index, Scalars k) {
        Scalars n = index.take_front(batch.size());
        return a(joined(n.take_back(aBatchAxes), index.slice(batch.size(), rowAxes), k)).to(type) *
               b(joined(n.take_back(bBatchAxes), k, index.take_back(columnAxes))).to(type);
      });
}

void addMatrixOperators(Registry &registry) {
  registry.add("Det", expandDet);
  registry.add("Gemm", expandGemm);
  registry.add("MatMul", expandMatMul);
}

} // namespace eddy::importer
