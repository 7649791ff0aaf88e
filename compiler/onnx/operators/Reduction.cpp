#include "compiler/onnx/operators/Expansion.h"

namespace eddy::importer {
namespace {

/// The sorted axes that a node reduces.
Axes reducedAxes(const Node &node, int64_t rank) {
  Shape listed = checkedAxes(node.listOrAttribute(1, "axes").value_or(Shape()), rank);
  if (listed.empty())
    return node.flag("noop_with_empty_axes") ? Axes() : llvm::to_vector(llvm::seq(rank));
  Axes axes;
  for (auto [axis, isListed] :
       llvm::enumerate(spreadOverAxes(Shape(listed.size(), true), listed, rank, false))) {
    // The listed axes all differ, so their number settles the last ones.
    size_t missing = listed.size() - axes.size();
    if (missing > 0 && (missing == rank - axis || decide(isListed)))
      axes.push_back(static_cast<int64_t>(axis));
  }
  return axes;
}

/// A reduction that transforms each element first, or the result afterwards, given their number.
struct Reduction {
  Combine combine;
  Scalar (*before)(const Scalar &element) = nullptr;
  Scalar (*after)(const Scalar &combined, const Scalar &count) = nullptr;

  Tensor operator()(Node &node) const {
    Tensor x = node.input(0);
    Axes axes = reducedAxes(node, x.rank());
    Tensor combined =
        reduceAxes(combine, x.shape(), axes, after ? computeType(x.type()) : x.type(),
                   [&](Scalars index) { return before ? before(x(index)) : x(index); });
    Scalar count = product(picked(x.shape(), axes));
    Tensor result = !after ? combined : map(combined.shape(), x.type(), [&](Scalars index) {
      return after(combined(index), count);
    });
    return node.flag("keepdims") ? reshape(result, withUnitAxes(x.shape(), axes)) : result;
  }
};

Scalar mean(const Scalar &sum, const Scalar &count) { return sum / count.to(sum.type()); }

Scalar square(const Scalar &x) { return x * x; }

/// Integers are taken as doubles.
Scalar asReal(const Scalar &x) { return isFloat(x.type()) ? x : x.to(ElementType::Double); }

Scalar root(const Scalar &sum, const Scalar &) { return sqrt(asReal(sum)); }

Scalar logarithm(const Scalar &sum, const Scalar &) { return log(asReal(sum)); }

/// Subtracting the maximum keeps the exponentials finite.
Tensor expandReduceLogSumExp(Node &node) {
  Tensor x = node.input(0);
  Axes axes = reducedAxes(node, x.rank());
  ElementType type = isFloat(x.type()) ? computeType(x.type()) : ElementType::Double;
  Tensor peaks = reduceAxes(Combine::Max, x.shape(), axes, type, x);
  auto shift = [&](Scalars i) {
    return select(abs(peaks(i)) < Scalar::highest(type), peaks(i), 0);
  };
  Tensor sums = reduceAxes(Combine::Add, x.shape(), axes, type, [&](Scalars i) {
    return exp(x(i).to(type) - shift(withoutAxes(i, axes)));
  });
  Tensor result = map(sums.shape(), x.type(), [&](Scalars i) { return log(sums(i)) + shift(i); });
  return node.flag("keepdims") ? reshape(result, withUnitAxes(x.shape(), axes)) : result;
}

/// The running sums or products along an axis.
Tensor accumulate(const Node &node, Combine combine) {
  Tensor x = node.input(0);
  int64_t axis =
      decide(checkedAxes(node.scalar(1).to(ElementType::Int64), x.rank())[0], 0, x.rank() - 1);
  int64_t step = node.flag("reverse") ? -1 : 1;
  bool isExclusive = node.flag("exclusive");
  ElementType type = computeType(x.type());
  auto storeNext = [&](Scalars index, const Destination &totals) {
    Index here = replaced(index, axis, step > 0 ? index[axis] : x.size(axis) - 1 - index[axis]);
    Index before = replaced(here, axis, here[axis] - step);
    totals.store(here, ifElse(
                           index[axis] == 0,
                           [&] {
                             return isExclusive ? Scalar(combine == Combine::Mul ? 1 : 0).to(type)
                                                : x(here);
                           },
                           [&] {
                             Scalar term = x(isExclusive ? before : here);
                             return combine == Combine::Mul ? totals.load(before) * term
                                                            : totals.load(before) + term;
                           }));
  };
  return cast(scatter(uninitialised(x.shape(), type), x.shape(), x.rank() - 1 - axis, storeNext),
              x.type());
}

} // namespace

void addReductionOperators(Registry &registry) {
  registry.add("CumProd", [](Node &node) { return accumulate(node, Combine::Mul); });
  registry.add("CumSum", [](Node &node) { return accumulate(node, Combine::Add); });
  registry.add("ReduceL1", Reduction{Combine::Add, abs});
  registry.add("ReduceL2", Reduction{Combine::Add, square, root});
  registry.add("ReduceLogSum", Reduction{Combine::Add, nullptr, logarithm});
  registry.add("ReduceLogSumExp", expandReduceLogSumExp);
  registry.add("ReduceMax", Reduction{Combine::Max});
  registry.add("ReduceMean", Reduction{Combine::Add, nullptr, mean});
  registry.add("ReduceMin", Reduction{Combine::Min});
  registry.add("ReduceProd", Reduction{Combine::Mul});
  registry.add("ReduceSum", Reduction{Combine::Add});
  registry.add("ReduceSumSquare", Reduction{Combine::Add, square});
}

} // namespace eddy::importer
