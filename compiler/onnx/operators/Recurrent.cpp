#include "compiler/onnx/operators/Expansion.h"
#include "compiler/onnx/operators/RecurrentLayer.h"

namespace eddy::importer {
namespace {

enum LstmGate : uint8_t { Input, Output, Forget, Candidate, LstmGateCount };

struct LstmStep {
  llvm::SmallVector<Tensor, 2> operator()(const RecurrentDirection &direction,
                                          const Tensor &projected,
                                          llvm::ArrayRef<Tensor> states) const {
    const Tensor &cell = states[1];
    Tensor recurrent = project(states[0], direction.recurrence);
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
  LstmStep step{node.optionalInput(7), node.flag("input_forget")};
  if (step.peepholes) {
    Tensor r = node.input(2);
    requireRank(r, 3, "R");
    step.peepholes = requireShape(*step.peepholes, {r.size(0), r.size(2) * 3}, "P");
  }
  return expandRecurrentLayer(node, {LstmGateCount, 2, {"Sigmoid", "Tanh", "Tanh"}, step});
}

} // namespace

void addRecurrentOperators(Registry &registry) { registry.add("LSTM", expandLstm); }

} // namespace eddy::importer
