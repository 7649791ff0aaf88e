// Random operators. Each takes one key from the context's stream whenever it runs.

#include "compiler/frontend/onnx/emit/Random.h"
#include "compiler/frontend/onnx/emit/RunningTotals.h"
#include "compiler/frontend/onnx/operators/Expansion.h"

#include <bit>

namespace eddy::importer {
namespace {

using enum ElementType;

RandomKey keyFor(const Node &node) {
  if (!node.has("seed"))
    return RandomKey();
  // It is an integer for Dropout, and a float for the others.
  const onnx::AttributeProto &seed = node.attribute("seed");
  return RandomKey(seed.i() ^ std::bit_cast<uint64_t>(double{seed.f()}));
}

/// Gives the element at a position, as a float or a double, of a result of some type.
using Distribution = Scalar (*)(const Node &, const RandomKey &, const Scalar &, ElementType);

Scalar uniformElement(const Node &node, const RandomKey &key, const Scalar &position,
                      ElementType type) {
  double low = node.real("low");
  double high = node.real("high");
  Scalar share = key.uniform(position, computeType(type));
  Scalar value = ((1 - share) * low + share * high).to(type).to(share.type());
  // Rounding can reach the upper end, which is not part of the range.
  return select(value == high, low, value);
}

Scalar normalElement(const Node &node, const RandomKey &key, const Scalar &position,
                     ElementType type) {
  return key.normal(position, computeType(type)) * node.real("scale") + node.real("mean");
}

/// The shape comes from the node's input, if it has one.
auto drawnFrom(Distribution distribution) {
  return [distribution](Node &node) {
    Shape shape =
        node.hasInput(0) ? Shape(node.input(0).shape()) : scalarsOf(node.integers("shape"));
    requireValidShape(shape);
    ElementType type = node.has("dtype") ? node.elementType("dtype") : node.datum(0).element;
    if (!isFloat(type) || isMinifloat(type))
      reject("it cannot draw elements of type {}", type);
    RandomKey key = keyFor(node);
    return map(shape, type, [&](Scalars index) {
      return distribution(node, key, linearise(index, shape), type);
    });
  };
}

Tensor expandBernoulli(Node &node) {
  Tensor chances = node.input(0);
  RandomKey key = keyFor(node);
  return map(chances.shape(), node.has("dtype") ? node.elementType("dtype") : chances.type(),
             [&](Scalars index) {
               Scalar chance = chances(index);
               return key.uniform(linearise(index, chances.shape()), chance.type()) < chance;
             });
}

/// Along each row, the running sums of weights in proportion to the exponentials of `logits`.
Tensor cumulativeWeights(const Tensor &logits) {
  Tensor greatest = reduceAxes(Combine::Max, logits.shape(), 1, computeType(logits.type()), logits);
  Tensor weights = map(logits.shape(), Double, [&](Scalars i) {
    return select(logits(i) == greatest(i[0]), 1, exp(logits(i) - greatest(i[0])));
  });
  return runningSums(weights);
}

Tensor expandMultinomial(Node &node) {
  Tensor logits = node.input(0);
  requireRank(logits, 2, "input");
  ElementType type = node.elementType("dtype");
  if (type != Int32 && type != Int64)
    reject("'dtype' must be int32 or int64, but is {}", type);
  Shape shape{logits.size(0), node.integer("sample_size")};
  requireValidShape(shape);
  Scalar last = logits.size(1) - 1;
  require(last >= 0 || product(shape) == 0, "there are no classes to choose from");

  RandomKey key = keyFor(node);
  Tensor sums = cumulativeWeights(logits);
  if (last.is(-1))
    return filledWith(shape, Scalar(0).to(type));
  Tensor targets = map(shape, Double, [&](Scalars i) {
    return key.uniform(linearise(i, shape), Double) * sums({i[0], last});
  });
  return reduce(Combine::Add, shape, max(last, 0), type, [&](Scalars i, Scalars candidate) {
    return sums({i[0], candidate[0]}) <= targets(i);
  });
}

Data expandDropout(Node &node) {
  Tensor x = node.input(0);
  constexpr int64_t kFirstOpsetWithBoolMask = 10;
  ElementType maskType = node.opset() < kFirstOpsetWithBoolMask ? x.type() : Bool;
  Scalar trains = node.hasInput(2) ? node.scalar(2) : node.integer("is_test", 1) == 0;
  // Before opset 12 nothing specifies the mask of an inference, and onnxruntime clears it.
  if (trains.is(0))
    return {x, filledWith(x.shape(), Scalar(node.opset() >= 12).to(maskType))};

  ElementType type = computeType(x.type());
  Scalar given = node.hasInput(1) ? node.scalar(1) : node.has("ratio") ? node.real("ratio") : 0.5;
  Scalar ratio = select(trains, given.to(type), 0);
  require(ratio >= 0 && ratio < 1, "the ratio must be at least 0 and less than 1");
  RandomKey key = keyFor(node);
  Tensor mask = map(x.shape(), Bool, [&](Scalars index) {
    return key.uniform(linearise(index, x.shape()), type) >= ratio;
  });
  return {map(x.shape(), x.type(),
              [&](Scalars index) { return x(index) * select(mask(index), 1 / (1 - ratio), 0); }),
          cast(mask, maskType)};
}

} // namespace

void addRandomOperators(Registry &registry) {
  registry.add("Bernoulli", expandBernoulli);
  registry.add("Dropout", expandDropout);
  registry.add("Multinomial", expandMultinomial);
  registry.add("RandomNormal", drawnFrom(normalElement));
  registry.add("RandomNormalLike", drawnFrom(normalElement));
  registry.add("RandomUniform", drawnFrom(uniformElement));
  registry.add("RandomUniformLike", drawnFrom(uniformElement));
}

} // namespace eddy::importer
