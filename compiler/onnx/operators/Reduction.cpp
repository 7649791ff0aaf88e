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

} // namespace

void addReductionOperators(Registry &registry) {
  registry.add("ReduceMax", Reduction{Combine::Max});
  registry.add("ReduceMean", Reduction{Combine::Add, nullptr, mean});
  registry.add("ReduceMin", Reduction{Combine::Min});
  registry.add("ReduceProd", Reduction{Combine::Mul});
  registry.add("ReduceSum", Reduction{Combine::Add});
  registry.add("ReduceSumSquare", Reduction{Combine::Add, square});
}

} // namespace eddy::importer
