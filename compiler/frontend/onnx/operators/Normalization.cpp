#include "compiler/frontend/onnx/operators/Normalization.h"

#include "compiler/frontend/onnx/operators/Arithmetic.h"
#include "compiler/frontend/onnx/operators/Expansion.h"

namespace eddy::importer {
namespace {

Axes axesFrom(int64_t first, int64_t rank) { return llvm::to_vector(llvm::seq(first, rank)); }

Tensor peaksOf(const Tensor &x, const Axes &axes) {
  return reduceAxes(Combine::Max, x.shape(), axes, computeType(x.type()), x);
}

/// What Softmax and LogSoftmax share. Subtracting the maximum keeps the exponentials finite.
struct Exponentials {
  Exponentials(const Tensor &x, const Axes &axes) : Exponentials(x, axes, peaksOf(x, axes)) {}
  Exponentials(const Tensor &x, const Axes &axes, const Tensor &peaks)
      : x(x), axes(axes), peaks(peaks),
        terms(map(x.shape(), peaks.type(), [&](Scalars i) { return exp(shifted(i)); })),
        sums(reduceAxes(Combine::Add, x.shape(), axes, peaks.type(), terms)) {}

  Scalar shifted(Scalars index) const { return x(index) - peaks(withoutAxes(index, axes)); }

  /// Each term times the `scale` of its row's sum.
  Tensor scaledBy(Scalar (*scale)(const Scalar &sum)) const {
    Tensor scales = map(sums.shape(), sums.type(), [&](Scalars i) { return scale(sums(i)); });
    return map(x.shape(), x.type(),
               [&](Scalars i) { return terms(i) * scales(withoutAxes(i, axes)); });
  }

  Tensor x;
  Axes axes;
  Tensor peaks, terms, sums;
};

/// Before opset 13, all axes from the given one on count as one.
Axes softmaxAxes(const Node &node) {
  int64_t rank = node.input(0).rank();
  int64_t axis = checkedAxis(node.integer("axis"), rank);
  return axesFrom(axis, node.opset() < 13 ? rank : axis + 1);
}

/// The mean of `term` along some axes of `x`.
Tensor average(const Tensor &x, const Axes &axes, llvm::function_ref<Scalar(Scalars)> term) {
  Tensor sums = reduceAxes(Combine::Add, x.shape(), axes, computeType(x.type()), term);
  Scalar count = product(picked(x.shape(), axes)).to(sums.type());
  return map(sums.shape(), sums.type(), [&](Scalars i) { return sums(i) / count; });
}

Tensor inverseRoots(const Tensor &squares, double epsilon) {
  return map(squares.shape(), squares.type(),
             [&](Scalars i) { return 1 / sqrt(squares(i) + epsilon); });
}

/// The mean and variance along some axes. Taking them in two passes avoids cancellation.
struct Moments {
  Moments(const Tensor &x, const Axes &axes, double epsilon)
      : x(x), axes(axes), means(average(x, axes, x)),
        variances(average(x, axes, [&](Scalars i) { return centred(i) * centred(i); })),
        inverseDeviations(inverseRoots(variances, epsilon)) {}

  Scalar centred(Scalars index) const { return x(index) - means(withoutAxes(index, axes)); }
  Scalar standardised(Scalars index) const {
    return centred(index) * inverseDeviations(withoutAxes(index, axes));
  }

  Tensor x;
  Axes axes;
  Tensor means, variances, inverseDeviations;
};

/// A statistic of the input along `axes`, as a layer normalisation gives it out.
Tensor stashed(const Node &node, const Tensor &statistic, const Axes &axes) {
  return reshape(cast(statistic, node.elementType("stash_type")),
                 withUnitAxes(node.input(0).shape(), axes));
}

Data expandLayerNormalization(Node &node) {
  Tensor x = node.input(0);
  Tensor scale = broadcastTo(node.input(1), x.shape());
  std::optional<Tensor> bias;
  if (node.hasInput(2))
    bias = broadcastTo(node.input(2), x.shape());
  int64_t first =
      node.integer("axis") == x.rank() ? x.rank() : checkedAxis(node.integer("axis"), x.rank());
  Moments moments(x, axesFrom(first, x.rank()), node.real("epsilon"));
  Tensor y = map(x.shape(), x.type(), [&](Scalars i) {
    Scalar scaled = moments.standardised(i) * scale(i);
    return bias ? scaled + (*bias)(i) : scaled;
  });
  return {y, stashed(node, moments.means, moments.axes),
          stashed(node, moments.inverseDeviations, moments.axes)};
}

/// onnxruntime calls it SimplifiedLayerNormalization, and gives it a second output.
Data expandRmsNormalization(Node &node) {
  Tensor x = node.input(0);
  Tensor scale = broadcastTo(node.input(1), x.shape());
  int64_t first = checkedAxis(node.integer("axis"), x.rank());
  Axes axes = axesFrom(first, x.rank());
  Tensor factors =
      inverseRoots(average(x, axes, [&](Scalars i) { return x(i) * x(i); }), node.real("epsilon"));
  Tensor y = map(x.shape(), scale.type(), [&](Scalars i) {
    return x(i) * factors(i.take_front(first)) * scale(i).to(factors.type());
  });
  return {y, stashed(node, factors, axes)};
}

Scalar channelsOf(const Tensor &x) {
  if (x.rank() < 2)
    fault("the input must have a batch and a channel axis, but has rank {}", x.rank());
  return x.size(1);
}

Tensor expandInstanceNormalization(Node &node) {
  Tensor x = node.input(0);
  Tensor scale = requireShape(node.input(1), channelsOf(x), "scale");
  Tensor bias = requireShape(node.input(2), channelsOf(x), "B");
  Moments moments(x, axesFrom(2, x.rank()), node.real("epsilon"));
  return map(x.shape(), x.type(),
             [&](Scalars i) { return moments.standardised(i) * scale(i[1]) + bias(i[1]); });
}

Tensor expandGroupNormalization(Node &node) {
  Tensor x = node.input(0);
  int64_t groups = node.integer("num_groups");
  require(groups > 0 && channelsOf(x) % groups == 0, "{} channels do not form {} groups",
          {x.size(1), groups});
  Shape channels{groups, x.size(1) / groups};
  // Before opset 21, the channels of a group share their parameters.
  auto parameter = [&](size_t input, llvm::StringRef role) {
    return node.opset() < 21
               ? stretch(unsqueeze(requireShape(node.input(input), channels[0], role), 1), channels)
               : reshape(requireShape(node.input(input), x.size(1), role), channels);
  };
  Tensor scale = parameter(1, "scale");
  Tensor bias = parameter(2, "bias");
  Tensor grouped = reshape(x, joined(x.size(0), channels, x.shape().drop_front(2)));
  Moments moments(grouped, axesFrom(2, grouped.rank()), node.real("epsilon"));
  Tensor y = map(grouped.shape(), x.type(), [&](Scalars i) {
    return moments.standardised(i) * scale(i.slice(1, 2)) + bias(i.slice(1, 2));
  });
  return reshape(y, x.shape());
}

Data expandBatchNormalization(Node &node) {
  Tensor given = node.input(0);
  Tensor x = given.rank() == 1 ? unsqueeze(given, 1) : given;
  // Opset 7 can keep statistics for every position too.
  Shape features = node.integer("spatial", 1) ? Shape{channelsOf(x)}
                                              : joined(channelsOf(x), x.shape().drop_front(2));
  ElementType type = computeType(x.type());
  auto parameter = [&](size_t input, llvm::StringRef role) {
    return cast(requireShape(node.input(input), features, role), type);
  };
  Tensor scale = parameter(1, "scale"), bias = parameter(2, "B");
  Tensor runningMeans = parameter(3, "the mean"), runningVariances = parameter(4, "the variance");
  auto normalise = [&](const Tensor &means, const Tensor &variances) {
    Tensor factors = map(features, type, [&](Scalars f) {
      return scale(f) / sqrt(variances(f) + node.real("epsilon"));
    });
    Tensor y = map(x.shape(), x.type(), [&](Scalars i) {
      Scalars f = i.slice(1, features.size());
      return (x(i) - means(f)) * factors(f) + bias(f);
    });
    return reshape(y, given.shape());
  };
  bool trains = node.opset() >= 14  ? node.flag("training_mode")
                : node.opset() >= 7 ? node.wantsOutput(1)
                                    : !node.flag("is_test");
  if (!trains)
    return {normalise(runningMeans, runningVariances)};

  Axes axes = axesFrom(std::ssize(features), x.rank());
  axes[0] = 0;
  Moments batch(x, axes, 0);
  double momentum = node.real("momentum");
  auto update = [&](const Tensor &running, const Tensor &current) {
    return map(features, node.datum(3).element,
               [&](Scalars f) { return running(f) * momentum + current(f) * (1 - momentum); });
  };
  return {normalise(batch.means, batch.variances), update(runningMeans, batch.means),
          update(runningVariances, batch.variances), cast(batch.means, x.type()),
          cast(batch.variances, x.type())};
}

Tensor expandLpNormalization(Node &node) {
  Tensor x = node.input(0);
  int64_t axis = checkedAxis(node.integer("axis"), x.rank());
  int64_t p = node.integer("p");
  if (p != 1 && p != 2)
    reject("p must be 1 or 2, but is {}", p);
  Tensor sums = reduceAxes(Combine::Add, x.shape(), axis, computeType(x.type()),
                           [&](Scalars i) { return p == 1 ? abs(x(i)) : x(i) * x(i); });
  Tensor norms =
      map(sums.shape(), sums.type(), [&](Scalars i) { return p == 1 ? sums(i) : sqrt(sums(i)); });
  return map(x.shape(), x.type(), [&](Scalars i) {
    return select(norms(erased(i, axis)) == 0, 0, x(i) / norms(erased(i, axis)));
  });
}

Tensor expandLrn(Node &node) {
  Tensor x = node.input(0);
  int64_t size = node.integer("size");
  if (size < 1 || size > INT32_MAX)
    reject("size cannot be {}", size);
  Scalar channels = channelsOf(x);
  ElementType type = computeType(x.type());
  Tensor squares = reduce(Combine::Add, x.shape(), Scalar(size), type, [&](Scalars i, Scalars k) {
    Index at = replaced(i, 1, i[1] + k[0] - (size - 1) / 2);
    return ifElse(
        at[1] >= 0 && at[1] < channels, [&] { return x(at) * x(at); },
        [&] { return Scalar(0).to(type); });
  });
  double weight = node.real("alpha") / static_cast<double>(size);
  return map(x.shape(), x.type(), [&](Scalars i) {
    return x(i) / power(node.real("bias") + weight * squares(i), node.real("beta"));
  });
}

/// Before opset 9 it has flags instead of axes. As in onnxruntime, axes that the input lacks are
/// ignored, and there is no epsilon: the schema's function has one, but its formula does not.
Tensor expandMeanVarianceNormalization(Node &node) {
  Tensor x = node.input(0);
  Axes listed = node.has("axes")               ? node.integers("axes")
                : node.flag("across_channels") ? Axes{0, 1, 2, 3}
                                               : Axes{0, 2, 3};
  llvm::erase_if(listed, [&](int64_t axis) { return axis >= x.rank(); });
  Axes axes = constantsOf(distinctAxes(scalarsOf(listed), x.rank())).value();
  llvm::sort(axes);
  Moments moments(x, axes.empty() ? axesFrom(0, x.rank()) : axes, 0);
  return map(x.shape(), x.type(), [&](Scalars i) {
    return node.integer("normalize_variance", 1) ? moments.standardised(i) : moments.centred(i);
  });
}

} // namespace

Tensor softmax(const Tensor &x, const Axes &axes) {
  return Exponentials(x, axes).scaledBy([](const Scalar &sum) { return 1 / sum; });
}

Tensor maskedSoftmax(const Tensor &x, const Axes &axes) {
  Tensor peaks = peaksOf(x, axes);
  Tensor shifts = map(peaks.shape(), peaks.type(), [&](Scalars i) {
    return select(peaks(i) == Scalar::lowest(peaks.type()), 0, peaks(i));
  });
  return Exponentials(x, axes, shifts).scaledBy([](const Scalar &sum) {
    return select(sum == 0, 0, 1 / sum);
  });
}

Tensor logSoftmax(const Tensor &x, const Axes &axes) {
  Exponentials e(x, axes);
  Tensor logs = map(e.sums.shape(), e.sums.type(), [&](Scalars i) { return log(e.sums(i)); });
  return map(x.shape(), x.type(),
             [&](Scalars i) { return e.shifted(i) - logs(withoutAxes(i, axes)); });
}

void addNormalizationOperators(Registry &registry) {
  registry.add("BatchNormalization", expandBatchNormalization);
  registry.add("GroupNormalization", expandGroupNormalization);
  registry.add("InstanceNormalization", expandInstanceNormalization);
  registry.add("LRN", expandLrn);
  registry.add("LayerNormalization", expandLayerNormalization);
  registry.add("LogSoftmax",
               [](Node &node) { return logSoftmax(node.input(0), softmaxAxes(node)); });
  registry.add("LpNormalization", expandLpNormalization);
  registry.add("MeanVarianceNormalization", expandMeanVarianceNormalization);
  registry.add("RMSNormalization", expandRmsNormalization);
  registry.add("SimplifiedLayerNormalization", expandRmsNormalization);
  registry.add("Softmax", [](Node &node) { return softmax(node.input(0), softmaxAxes(node)); });
}

} // namespace eddy::importer
