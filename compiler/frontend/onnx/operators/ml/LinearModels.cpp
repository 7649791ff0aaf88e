// Linear models, and support vector machines, which are linear in the values of their kernel.

#include "compiler/frontend/onnx/emit/Tables.h"
#include "compiler/frontend/onnx/operators/Arithmetic.h"
#include "compiler/frontend/onnx/operators/Expansion.h"
#include "compiler/frontend/onnx/operators/Lists.h"
#include "compiler/frontend/onnx/operators/Matrix.h"
#include "compiler/frontend/onnx/operators/ml/Models.h"

namespace eddy::importer {
namespace {

using enum ElementType;

/// The contests of a classifier are one dense product, which grows with the square of its classes.
constexpr int64_t kMostContestWeights = int64_t{1} << 28;

/// A list attribute that holds `count` vectors, each with a value for every column of `x`.
Tensor vectorsOf(const Node &node, llvm::StringRef name, int64_t count, const Tensor &x) {
  Tensor list = requiredList(node, name);
  if (count < 1 || lengthOfList(list) % count != 0)
    reject("the {} values of '{}' do not make {} vectors", lengthOfList(list), name.str(), count);
  int64_t length = lengthOfList(list) / count;
  require(x.size(1) == length, "there are {} features, but the model is for {}",
          {x.size(1), length});
  return reshape(list, {count, length});
}

/// The product of each sample with each of `vectors`, plus its offset.
Tensor project(const Tensor &x, const Tensor &vectors, std::optional<Tensor> offsets) {
  Tensor sums = multiplyMatrices(x, transpose(vectors, {1, 0}));
  if (!offsets)
    return sums;
  offsets = broadcastTo(*offsets, sums.shape());
  return map(sums.shape(), Float, [&](Scalars i) { return sums(i) + (*offsets)(i); });
}

Tensor linearScores(const Node &node, const Tensor &x, int64_t count, llvm::StringRef offsets) {
  return project(x, vectorsOf(node, "coefficients", count, x), optionalList(node, offsets));
}

Tensor expandLinearRegressor(Node &node) {
  return transformed(
      linearScores(node, samplesOf(node, Float), node.integer("targets"), "intercepts"),
      postTransformOf(node));
}

Data expandLinearClassifier(Node &node) {
  int64_t count = lengthOfList(optionalList(node, {"intercepts"}).value_or(classLabels(node)));
  Tensor scores = linearScores(node, samplesOf(node, Float), count, "intercepts");
  Data results = classify(node, count == 1 ? withFirstClass(scores, 0) : scores);
  // onnxruntime makes two raw scores add up to 1, although it still decides by the sign.
  if (count == 1 && postTransformOf(node) == PostTransform::None)
    results[1] = withFirstClass(scores, 1);
  return results;
}

/// The kernel's value for each sample and each of the `count` support vectors.
Tensor kernelValues(const Node &node, const Tensor &x, int64_t count) {
  Tensor vectors = vectorsOf(node, "support_vectors", count, x);
  llvm::StringRef kernel = node.choice("kernel_type", {"LINEAR", "POLY", "RBF", "SIGMOID"});
  if (kernel == "LINEAR")
    return project(x, vectors, std::nullopt);
  std::vector<double> parameters = realsIn(requiredList(node, {"kernel_params"}));
  checkLength("kernel_params", parameters.size(), 3);
  double gamma = parameters[0];
  if (kernel == "RBF") {
    Tensor columns = transpose(vectors, {1, 0});
    Tensor distances =
        reduce(Combine::Add, {x.size(0), count}, x.size(1), Float, [&](Scalars i, Scalars k) {
          Scalar difference = x({i[0], k[0]}) - columns({k[0], i[1]});
          return difference * difference;
        });
    return map(distances.shape(), Float, [&](Scalars i) { return exp(-gamma * distances(i)); });
  }
  Tensor products = project(x, vectors, std::nullopt);
  return map(products.shape(), Float, [&](Scalars i) {
    Scalar scaled = gamma * products(i) + parameters[1];
    return kernel == "POLY" ? power(scaled, parameters[2]) : tanh(scaled);
  });
}

Tensor expandSVMRegressor(Node &node) {
  Tensor x = samplesOf(node, Float);
  int64_t count = node.integer("n_supports");
  Tensor scores = linearScores(node, count == 0 ? x : kernelValues(node, x, count), 1, "rho");
  if (node.flag("one_class"))
    return map(scores.shape(), Float, [&](Scalars i) { return select(scores(i) > 0, 1, -1); });
  return transformed(scores, postTransformOf(node));
}

/// One classifier for each two classes, in the order (0, 1), (0, 2), ... A positive score is a vote
/// for the first of the two.
struct Contests {
  Tensor scores;
  std::vector<int64_t> first, second;
};

Contests holdContests(const Node &node, const Tensor &x, llvm::ArrayRef<int64_t> vectorsPerClass) {
  std::vector<double> coefficients = realsIn(requiredList(node, {"coefficients"}));
  std::vector<int64_t> starts{0};
  for (int64_t count : vectorsPerClass) {
    if (count < 0 || count > std::ssize(coefficients))
      reject("a class cannot have {} vectors", count);
    starts.push_back(starts.back() + count);
  }
  int64_t classes = std::ssize(vectorsPerClass);
  int64_t total = starts.back();
  Tensor offsets = requiredList(node, {"rho"});
  checkLength("coefficients", coefficients.size(), (classes - 1) * total);
  checkLength("rho", lengthOfList(offsets), classes * (classes - 1) / 2);
  if (lengthOfList(offsets) * total > kMostContestWeights)
    reject("its {} pairs of classes times its {} vectors exceed the limit of {}",
           lengthOfList(offsets), total, kMostContestWeights);
  Tensor values = kernelValues(node, x, total);

  // Each vector has a coefficient for its contest with every other class.
  std::vector<int64_t> first, second;
  std::vector<float> weights(lengthOfList(offsets) * total);
  auto addWeights = [&](int64_t own, int64_t row) {
    for (int64_t vector : llvm::seq(starts[own], starts[own + 1]))
      weights[first.size() * total + vector] =
          static_cast<float>(coefficients[row * total + vector]);
  };
  for (int64_t one : llvm::seq(classes))
    for (int64_t other : llvm::seq(one + 1, classes)) {
      addWeights(one, other - 1);
      addWeights(other, one);
      first.push_back(one);
      second.push_back(other);
    }
  return {project(values, reshape(tableOf(weights, Float), {first.size(), total}), offsets), first,
          second};
}

Tensor countVotes(const Contests &contests, int64_t classes) {
  const Tensor &scores = contests.scores;
  Tensor first = tableOf(contests.first, Int64);
  Tensor second = tableOf(contests.second, Int64);
  return reduce(Combine::Add, {scores.size(0), classes}, scores.size(1), Int32,
                [&](Scalars i, Scalars contest) {
                  return select(scores({i[0], contest[0]}) > 0, first(contest), second(contest)) ==
                         i[1];
                });
}

/// By Platt's scaling of each contest, and then pairwise coupling.
Tensor classProbabilities(const Node &node, const Tensor &scores, int64_t classes) {
  constexpr double kLeastChance = 1e-7;
  Tensor slopes = requireShape(requiredList(node, {"prob_a"}), scores.size(1), "prob_a");
  Tensor offsets = requireShape(requiredList(node, {"prob_b"}), scores.size(1), "prob_b");
  Tensor chances = map(scores.shape(), Float, [&](Scalars i) {
    return clamp(sigmoid(-(scores(i) * slopes(i[1]) + offsets(i[1]))), kLeastChance,
                 1 - kLeastChance);
  });
  return routine("couple_classes",
                 {chances.value(), scores.size(0).value(), Scalar(classes).value()},
                 {scores.size(0), classes}, Float)[0];
}

Data expandSVMClassifier(Node &node) {
  Tensor x = samplesOf(node, Float);
  Tensor labels = classLabels(node);
  int64_t classes = lengthOfList(labels);
  llvm::SmallVector<int64_t> vectorsPerClass = node.integers("vectors_per_class");
  if (vectorsPerClass.empty())
    return classify(node, linearScores(node, x, classes, "rho"));
  checkLength("vectors_per_class", vectorsPerClass.size(), classes);

  Contests contests = holdContests(node, x, vectorsPerClass);
  Tensor scores = contests.scores;
  if (optionalList(node, {"prob_a"}))
    scores = classProbabilities(node, scores, classes);
  else if (classes == 2)
    scores = withFirstClass(scores, 0);
  return {bestLabels(labels, countVotes(contests, classes)),
          transformed(scores, postTransformOf(node))};
}

} // namespace

void addLinearModelOperators(Registry &registry) {
  registry.add("ai.onnx.ml.LinearClassifier", expandLinearClassifier, kProbitLimit);
  registry.add("ai.onnx.ml.LinearRegressor", expandLinearRegressor, kProbitLimit);
  registry.add("ai.onnx.ml.SVMClassifier", expandSVMClassifier,
               fmt::format("{}; pairs of classes times vectors up to {}", kProbitLimit,
                           kMostContestWeights));
  registry.add("ai.onnx.ml.SVMRegressor", expandSVMRegressor, kProbitLimit);
}

} // namespace eddy::importer
