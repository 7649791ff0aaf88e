#include "compiler/frontend/onnx/operators/Expansion.h"
#include "compiler/frontend/onnx/operators/RecurrentLayer.h"

namespace eddy::importer {
namespace {

enum LstmGate : uint8_t { Input, Output, Forget, Candidate, LstmGateCount };

struct LstmStep {
  llvm::SmallVector<Tensor, 2> operator()(const RecurrentDirection &direction,
                                          const Tensor &projected,
                                          llvm::ArrayRef<Tensor> states) const {
    const Tensor &cell = states[1];
    Tensor recurrent = direction.recur(states[0]);
    Tensor sums = map(recurrent.shape(), recurrent.type(),
                      [&](Scalars i) { return recurrent(i) + projected(i); });
    auto gate = [&](int64_t which, Scalars i, const Tensor &peekedAt) {
      Scalar column = i[1] + direction.stateShape[1] * which;
      Scalar sum = sums({i[0], column});
      if (which == Candidate)
        return direction.activations[1](direction.clipped(sum));
      return direction.activations[0](direction.clipped(
          peepholes ? sum + (*peepholes)({direction.index, column}) * peekedAt(i) : sum));
    };
    Tensor nextCell = map(direction.stateShape, sums.type(), [&](Scalars i) {
      Scalar admit = gate(Input, i, cell);
      Scalar keep = couplesGates ? 1 - admit : gate(Forget, i, cell);
      return keep * cell(i) + admit * gate(Candidate, i, cell);
    });
    Tensor nextHidden = map(direction.stateShape, sums.type(), [&](Scalars i) {
      return gate(Output, i, nextCell) * direction.activations[2](nextCell(i));
    });
    return {nextHidden, nextCell};
  }

  std::optional<Tensor> peepholes;
  bool couplesGates;
};

Data expandLstm(Node &node) {
  requireRank(node.input(2), 3, "R");
  return expandRecurrentLayer(node, lstmCell(node, node.input(2).size(2)));
}

enum GruGate : uint8_t { Update, Reset, Proposal, GruGateCount };

struct GruStep {
  llvm::SmallVector<Tensor, 2> operator()(const RecurrentDirection &direction,
                                          const Tensor &projected,
                                          llvm::ArrayRef<Tensor> states) const {
    const Tensor &hidden = states[0];
    const Scalar &width = direction.stateShape[1];
    auto at = [&](GruGate gate, Scalars i) { return Index{i[0], i[1] + width * int64_t{gate}}; };
    auto weightsOf = [&](int64_t first, int64_t count) {
      return slice(direction.recurrence, 0, width * first, width * count);
    };
    Tensor recurrent = project(hidden, weightsOf(0, resetsLast ? GruGateCount : Proposal));
    auto gate = [&](GruGate which, Scalars i) {
      return direction.activations[0](
          direction.clipped(projected(at(which, i)) + recurrent(at(which, i))));
    };
    auto reset = [&](llvm::function_ref<Scalar(Scalars)> element) {
      return map(direction.stateShape, hidden.type(),
                 [&](Scalars i) { return gate(Reset, i) * element(i); });
    };
    auto biased = [&](Scalars i) {
      Index own = at(Proposal, i);
      return bias ? recurrent(own) +
                        (*bias)({direction.index, width * int64_t{GruGateCount} + own[1]})
                  : recurrent(own);
    };
    Tensor remembered = resetsLast ? reset(biased) : project(reset(hidden), weightsOf(Proposal, 1));
    return {map(direction.stateShape, hidden.type(), [&](Scalars i) {
      Scalar proposal =
          direction.activations[1](direction.clipped(projected(at(Proposal, i)) + remembered(i)));
      return (1 - gate(Update, i)) * proposal + gate(Update, i) * hidden(i);
    })};
  }

  std::optional<Tensor> bias;
  bool resetsLast;
};

Data expandGru(Node &node) {
  GruStep step{node.optionalInput(3), node.flag("linear_before_reset")};
  return expandRecurrentLayer(
      node, {GruGateCount, 1, {"Sigmoid", "Tanh"}, step, step.resetsLast ? 1 : 0});
}

llvm::SmallVector<Tensor, 2> stepRnn(const RecurrentDirection &direction, const Tensor &projected,
                                     llvm::ArrayRef<Tensor> states) {
  Tensor recurrent = direction.recur(states[0]);
  return {map(direction.stateShape, recurrent.type(), [&](Scalars i) {
    return direction.activations[0](direction.clipped(recurrent(i) + projected(i)));
  })};
}

} // namespace

RecurrentCell lstmCell(const Node &node, const Scalar &hidden) {
  LstmStep step{node.optionalInput(7), node.flag("input_forget")};
  if (step.peepholes)
    step.peepholes = requireShape(*step.peepholes, {node.input(2).size(0), hidden * 3}, "P");
  return {LstmGateCount, 2, {"Sigmoid", "Tanh", "Tanh"}, step};
}

void addRecurrentOperators(Registry &registry) {
  registry.add("GRU", expandGru);
  registry.add("LSTM", expandLstm);
  registry.add("RNN",
               [](Node &node) { return expandRecurrentLayer(node, {1, 1, {"Tanh"}, stepRnn}); });
}

} // namespace eddy::importer
