#include "compiler/frontend/onnx/emit/RunningTotals.h"
#include "compiler/frontend/onnx/operators/Arithmetic.h"
#include "compiler/frontend/onnx/operators/Expansion.h"

namespace eddy::importer {
namespace {

using enum ElementType;

/// The sorted axes that a node reduces.
Axes reducedAxes(const Node &node, int64_t rank) {
  Shape given = node.listOrAttribute(1, "axes").value_or(Shape());
  // onnxruntime does not look at the axes of a scalar.
  Shape listed = rank == 0 ? Shape() : distinctAxes(given, rank);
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

/// Gives a result its reduced axes back, if the node keeps them.
Tensor withKeptAxes(const Node &node, const Tensor &result, const Axes &axes) {
  return node.flag("keepdims") ? reshape(result, withUnitAxes(node.input(0).shape(), axes))
                               : result;
}

/// A reduction that may transform each element first, and the result afterwards.
struct Reduction {
  Combine combine;
  /// What 32-bit integers are combined in, to saturate only at the end. Those of 64 bits wrap.
  std::optional<ElementType> wider = std::nullopt;
  Scalar (*before)(const Scalar &element) = nullptr;
  /// A function of real numbers, for which all integers are combined as doubles.
  Scalar (*after)(const Scalar &combined) = nullptr;

  Tensor operator()(Node &node) const {
    Tensor x = node.input(0);
    Axes axes = reducedAxes(node, x.rank());
    ElementType type = isFloat(x.type())          ? computeType(x.type())
                       : after                    ? Double
                       : bitWidth(x.type()) == 32 ? wider.value_or(x.type())
                                                  : x.type();
    Tensor combined = reduceAxes(combine, x.shape(), axes, type, [&](Scalars index) {
      return before ? before(x(index).to(type)) : x(index);
    });
    if (!after && type == x.type())
      return withKeptAxes(node, combined, axes);
    Tensor result = map(combined.shape(), x.type(), [&](Scalars index) {
      Scalar value = combined(index);
      // A product of integers is NaN if it has overflowed, and then met a zero.
      if (combine == Combine::Mul && !isFloat(x.type()))
        value = select(isNaN(value), 0, value);
      return saturated(after ? after(value) : value, x.type());
    });
    return withKeptAxes(node, result, axes);
  }
};

Scalar square(const Scalar &x) { return x * x; }

/// No type holds the sum of 64-bit integers, so their quotients and remainders are added up apart.
Tensor meanOfWideIntegers(const Tensor &x, const Axes &axes, const Scalar &count) {
  auto sumOf = [&](Scalar (*part)(Scalar, Scalar)) {
    return reduceAxes(Combine::Add, x.shape(), axes, x.type(),
                      [&](Scalars i) { return part(x(i), count); });
  };
  Tensor quotients = sumOf(operator/);
  Tensor remainders = sumOf(operator%);
  return map(quotients.shape(), x.type(), [&](Scalars i) {
    Scalar whole = quotients(i) + remainders(i) / count;
    Scalar rest = remainders(i) % count;
    // The mean is truncated towards zero.
    return whole + (whole < 0 && rest > 0).to(x.type()) - (whole > 0 && rest < 0).to(x.type());
  });
}

/// The mean of nothing is zero, as in onnxruntime.
Tensor expandReduceMean(Node &node) {
  Tensor x = node.input(0);
  Axes axes = reducedAxes(node, x.rank());
  Scalar count = max(product(picked(x.shape(), axes)), 1);
  if (!isFloat(x.type()) && bitWidth(x.type()) == 64)
    return withKeptAxes(node, meanOfWideIntegers(x, axes, count.to(x.type())), axes);
  ElementType type = isFloat(x.type()) ? computeType(x.type()) : Int64;
  Tensor sums = reduceAxes(Combine::Add, x.shape(), axes, type, x);
  return withKeptAxes(
      node, map(sums.shape(), x.type(), [&](Scalars i) { return sums(i) / count.to(type); }), axes);
}

/// Subtracting the maximum keeps the exponentials finite.
Tensor expandReduceLogSumExp(Node &node) {
  Tensor x = node.input(0);
  Axes axes = reducedAxes(node, x.rank());
  ElementType type = isFloat(x.type()) ? computeType(x.type()) : Double;
  Tensor peaks = reduceAxes(Combine::Max, x.shape(), axes, type, x);
  auto shift = [&](Scalars i) {
    return select(abs(peaks(i)) < Scalar::highest(type), peaks(i), 0);
  };
  Tensor sums = reduceAxes(Combine::Add, x.shape(), axes, type, [&](Scalars i) {
    return exp(x(i).to(type) - shift(withoutAxes(i, axes)));
  });
  Tensor result = map(sums.shape(), x.type(),
                      [&](Scalars i) { return saturated(log(sums(i)) + shift(i), x.type()); });
  return withKeptAxes(node, result, axes);
}

/// The running sums or products along an axis.
Tensor accumulate(const Node &node, Combine combine) {
  Tensor x = node.input(0);
  int64_t axis = decide(checkedAxes(node.scalar(1).to(Int64), x.rank())[0], 0, x.rank() - 1);
  int64_t step = node.flag("reverse") ? -1 : 1;
  bool isExclusive = node.flag("exclusive");
  // The error of a running sum grows with its length.
  constexpr int64_t kLongestInSinglePrecision = 2048;
  bool needsDouble = combine == Combine::Add && isFloat(x.type()) &&
                     !(x.size(axis) <= kLongestInSinglePrecision).isTrue();
  ElementType type = needsDouble ? Double : computeType(x.type());
  auto inOrder = [&](Scalars index) {
    return replaced(index, axis, step > 0 ? index[axis] : x.size(axis) - 1 - index[axis]);
  };
  Scalar neutral = Scalar(combine == Combine::Mul ? 1 : 0).to(type);
  // Whether a product of floats overflows or underflows depends on its order.
  if (ParallelScans::areWanted() && !(combine == Combine::Mul && isFloat(type))) {
    Tensor terms = map(x.shape(), type, [&](Scalars i) {
      Scalar place = isExclusive ? i[axis] - 1 : i[axis];
      return select(place >= 0, x(inOrder(replaced(i, axis, max(place, 0)))).to(type), neutral);
    });
    Tensor totals = runningTotals(combine, terms, axis);
    return map(x.shape(), x.type(), [&](Scalars i) { return totals(inOrder(i)); });
  }
  auto storeNext = [&](Scalars index, const Destination &totals) {
    Index here = inOrder(index);
    Index before = replaced(here, axis, here[axis] - step);
    totals.store(here,
                 ifElse(
                     index[axis] == 0, [&] { return isExclusive ? neutral : x(here).to(type); },
                     [&] {
                       Scalar term = x(isExclusive ? before : here).to(type);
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
  registry.add("ReduceL1", Reduction{Combine::Add, Int64, abs});
  registry.add("ReduceL2", Reduction{Combine::Add, Double, square, sqrt});
  registry.add("ReduceLogSum", Reduction{Combine::Add, Double, nullptr, log});
  registry.add("ReduceLogSumExp", expandReduceLogSumExp);
  registry.add("ReduceMax", Reduction{Combine::Max});
  registry.add("ReduceMean", expandReduceMean);
  registry.add("ReduceMin", Reduction{Combine::Min});
  registry.add("ReduceProd", Reduction{Combine::Mul, Double});
  registry.add("ReduceSum", Reduction{Combine::Add, Int64});
  registry.add("ReduceSumSquare", Reduction{Combine::Add, Double, square});
}

} // namespace eddy::importer
