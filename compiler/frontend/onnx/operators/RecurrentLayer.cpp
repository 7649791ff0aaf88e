#include "compiler/frontend/onnx/operators/RecurrentLayer.h"

#include "compiler/frontend/onnx/operators/Activations.h"
#include "compiler/frontend/onnx/operators/Expansion.h"

namespace eddy::importer {
namespace {

/// The activations of all directions. Each takes its parameters off the front of the two lists.
llvm::SmallVector<Activation> readActivations(const Node &node, const RecurrentCell &cell,
                                              int64_t directions) {
  size_t count = cell.defaultActivations.size() * directions;
  auto nameOf = [&](int i) -> llvm::StringRef {
    if (!node.has("activations"))
      return cell.defaultActivations[i % cell.defaultActivations.size()];
    if (i >= node.attribute("activations").strings_size())
      reject("it needs {} activations", count);
    return node.attribute("activations").strings(i);
  };
  auto take = [&](llvm::StringRef list, int &next, std::optional<double> fallback) -> double {
    if (fallback && node.has(list) && next < node.attribute(list).floats_size())
      return node.attribute(list).floats(next++);
    return fallback.value_or(0);
  };
  llvm::SmallVector<Activation> activations;
  for (int i = 0, alphas = 0, betas = 0; activations.size() < count; ++i) {
    const ActivationKind *kind = findActivation(nameOf(i));
    if (!kind)
      reject("'{}' is not an activation", nameOf(i).str());
    double alpha = take("activation_alpha", alphas, kind->alpha);
    double beta = take("activation_beta", betas, kind->beta);
    activations.emplace_back([=](const Scalar &x) { return kind->apply(x, alpha, beta); });
  }
  return activations;
}

/// A layer's inputs, checked, with time as the first axis of X and direction as that of the states.
class Layer {
public:
  Layer(const Node &node, const RecurrentCell &cell);
  Data run() const;

private:
  Tensor multiply(const Tensor &rows, size_t input, int64_t direction) const {
    return cell.multiply ? cell.multiply(rows, input, direction)
                         : project(rows, take(input == 1 ? w : r, 0, direction));
  }
  Tensor projectInput(int64_t direction) const;
  Data runDirection(int64_t index) const;
  Trip step(const RecurrentDirection &direction, const Tensor &projected, const Scalar &time,
            const Data &states) const;

  const Node &node;
  const RecurrentCell &cell;
  bool isBatchFirst = node.flag("layout");
  llvm::StringRef way = node.choice("direction", {"forward", "reverse", "bidirectional"});
  int64_t directions = way == "bidirectional" ? 2 : 1;
  Tensor x = node.input(0), w = node.input(1), r = node.input(2);
  std::optional<Tensor> bias = node.optionalInput(3), lengths = node.optionalInput(4);
  Shape stateShape;
  llvm::SmallVector<Tensor, 2> initialStates;
  llvm::SmallVector<Activation> activations = readActivations(node, cell, directions);
};

Layer::Layer(const Node &node, const RecurrentCell &cell) : node(node), cell(cell) {
  requireRank(x, 3, "X");
  requireRank(r, 3, "R");
  requireRank(w, 3, "W");
  if (cell.multiply)
    for (Tensor *weight : {&w, &r})
      *weight = transpose(*weight, {0, 2, 1});
  if (node.has("clip") && !(node.real("clip") >= 0))
    reject("clip must be at least 0, but is {}", node.real("clip"));
  if (isBatchFirst)
    x = transpose(x, {1, 0, 2});
  Scalar hidden = node.has("hidden_size") ? node.integer("hidden_size") : r.size(2);
  r = requireShape(r, {directions, hidden * cell.gates, hidden}, "R");
  w = requireShape(w, {directions, r.size(1), x.size(2)}, "W");
  stateShape = {x.size(1), r.size(2)};
  if (bias)
    bias = requireShape(*bias, {directions, r.size(1) * 2}, "B");
  Shape shape = inserted(stateShape, isBatchFirst ? 1 : 0, directions);
  for (size_t i : llvm::seq(cell.states)) {
    Tensor state = node.hasInput(5 + i) ? requireShape(node.input(5 + i), shape, "an initial state")
                                        : filledWith(shape, Scalar(0).to(x.type()));
    initialStates.push_back(moveAxis(state, isBatchFirst ? 1 : 0, 0));
  }
  if (!lengths)
    return;
  lengths = cast(requireShape(*lengths, x.size(1), "sequence_lens"), ElementType::Int64);
  requireNone(*lengths, [&](const Scalar &length) { return length < 0 || length > x.size(0); },
              "the sequence length {} is not between 0 and {}", {x.size(0)});
}

/// One matrix product serves all the steps.
Tensor Layer::projectInput(int64_t direction) const {
  Tensor products = multiply(reshape(x, x.shape()), 1, direction);
  if (!bias)
    return products;
  Tensor both = map(r.size(1), products.type(), [&](Scalars gate) {
    Scalar isShared = gate[0] < stateShape[1] * (cell.gates - cell.gatesWithOwnBias);
    return (*bias)({direction, gate[0]}) +
           select(isShared, (*bias)({direction, gate[0] + r.size(1)}), 0);
  });
  return map(products.shape(), products.type(),
             [&](Scalars i) { return products(i) + both(i[2]); });
}

Trip Layer::step(const RecurrentDirection &direction, const Tensor &projected, const Scalar &time,
                 const Data &states) const {
  auto present =
      llvm::map_to_vector<2>(states, [](const Datum &state) { return state.versions[0]; });
  llvm::SmallVector<Tensor, 2> next = cell.step(direction, take(projected, 0, time), present);
  // Past its length, a sequence keeps its states and gives zeros.
  auto whileRunning = [&](const Tensor &running, const Tensor &ended) {
    return !lengths ? running : map(stateShape, running.type(), [&](Scalars i) {
      return select(time < (*lengths)(i[0]), running(i), ended(i));
    });
  };
  Trip trip;
  for (auto [after, before] : llvm::zip_equal(next, present))
    trip.carried.push_back(whileRunning(after, before));
  if (node.wantsOutput(0))
    trip.scanned.push_back(
        whileRunning(next[0], filledWith(stateShape, Scalar(0).to(next[0].type()))));
  return trip;
}

/// Returns the last states and then, if it is wanted, Y.
Data Layer::runDirection(int64_t index) const {
  size_t count = cell.defaultActivations.size();
  RecurrentDirection direction{
      index, stateShape, take(r, 0, index),
      [&](const Tensor &hidden) { return multiply(hidden, 2, index); },
      llvm::to_vector(llvm::ArrayRef(activations).slice(index * count, count))};
  if (node.has("clip"))
    direction.clip = node.real("clip");
  Tensor projected = projectInput(index);
  Loop loop{x.size(0)};
  for (const Tensor &state : initialStates)
    loop.initial.push_back(cast(take(state, 0, index), projected.type()));
  bool isBackward = index == 1 || way == "reverse";
  Data results = loop.runInfallible([&](const Scalar &counter, const Data &states) {
    return step(direction, projected, isBackward ? x.size(0) - 1 - counter : counter, states);
  });
  // A sequence without steps ends in zeros, as in onnxruntime.
  for (size_t state : llvm::seq(cell.states))
    if (Tensor last = results[state].versions[0];
        node.hasInput(5 + state) && (lengths || !(x.size(0) > 0).isTrue()))
      results[state] = map(stateShape, last.type(), [&](Scalars i) {
        return select((lengths ? (*lengths)(i[0]) : x.size(0)) > 0, last(i), 0);
      });
  if (isBackward && node.wantsOutput(0))
    results.back() = reverse(results.back().versions[0], 0);
  return results;
}

Data Layer::run() const {
  auto byDirection =
      llvm::map_to_vector<2>(llvm::seq(directions), [&](int64_t i) { return runDirection(i); });
  auto stack = [&](size_t result, int64_t axis) {
    auto parts = llvm::map_to_vector<2>(byDirection, [&](const Data &results) {
      return unsqueeze(results[result].versions[0], axis);
    });
    return cast(concat(parts, axis), x.type());
  };
  Data outputs{Datum(x.type())};
  if (node.wantsOutput(0))
    outputs[0] = moveAxis(stack(cell.states, 1), 2, isBatchFirst ? 0 : 2);
  for (size_t state : llvm::seq(cell.states))
    outputs.push_back(stack(state, isBatchFirst ? 1 : 0));
  return outputs;
}

} // namespace

Tensor project(const Tensor &x, const Tensor &w) {
  return reduce(
      Combine::Add, joined(x.shape().drop_back(), w.size(0)), w.size(1), computeType(x.type()),
      [&](Scalars i, Scalars k) { return x(joined(i.drop_back(), k)) * w({i.back(), k[0]}); });
}

Data expandRecurrentLayer(const Node &node, const RecurrentCell &cell) {
  return Layer(node, cell).run();
}

} // namespace eddy::importer
