// Optimisers. After the rate and the step's number, each takes lists of tensors to update, of their
// gradients, and of each kind of state that it keeps for them.

#include "compiler/frontend/onnx/operators/Arithmetic.h"
#include "compiler/frontend/onnx/operators/Expansion.h"

namespace eddy::importer {
namespace {

/// One element of a tensor to update. The gradient includes the regularisation.
struct Element {
  Scalar rate, step, value, gradient;
  Scalars states;
};

/// `update` gives the new value, and then the new states.
Data optimise(const Node &node, size_t states, llvm::function_ref<Shape(const Element &)> update) {
  constexpr size_t kFirstTensor = 2;
  size_t lists = 2 + states;
  size_t count = (node.inputCount() - kFirstTensor) / lists;
  if (kFirstTensor + count * lists != node.inputCount())
    reject("it needs {} inputs for each tensor that it updates", lists);
  llvm::SmallVector<Tensor, 2> inputs = node.inputs();
  Scalar rate = node.scalar(0);
  Scalar step = node.scalar(1);

  Data results;
  for (size_t output = 0; output < count * (1 + states); ++output) {
    auto operands = llvm::map_to_vector<2>(llvm::seq(lists), [&](size_t list) {
      return inputs[kFirstTensor + list * count + output % count];
    });
    ElementType type = operands[0].type();
    results.push_back(elementwise(operands, type, [&](Scalars e) {
      return update({rate.to(type), step.to(type), e[0],
                     node.real("norm_coefficient") * e[0] + e[1], e.drop_front(2)})[output / count];
    }));
  }
  return results;
}

Data expandAdagrad(Node &node) {
  return optimise(node, 1, [&](const Element &e) {
    Scalar rate = e.rate / (1 + e.step * node.real("decay_factor"));
    Scalar squares = e.states[0] + e.gradient * e.gradient;
    return Shape{e.value - rate * e.gradient / (sqrt(squares) + node.real("epsilon")), squares};
  });
}

Data expandAdam(Node &node) {
  double alpha = node.real("alpha");
  double beta = node.real("beta");
  return optimise(node, 2, [&](const Element &e) {
    Scalar step = e.step.to(ElementType::Double);
    Scalar correction = sqrt(1 - power(beta, step)) / (1 - power(alpha, step));
    Scalar rate = e.rate * select(step > 0, correction, 1).to(e.rate.type());
    Scalar mean = alpha * e.states[0] + (1 - alpha) * e.gradient;
    Scalar squares = beta * e.states[1] + (1 - beta) * e.gradient * e.gradient;
    Scalar moved = e.value - rate * mean / (sqrt(squares) + node.real("epsilon"));
    return Shape{(1 - node.real("norm_coefficient_post")) * moved, mean, squares};
  });
}

Data expandMomentum(Node &node) {
  bool isNesterov = node.choice("mode", {"standard", "nesterov"}) == "nesterov";
  double alpha = node.real("alpha");
  return optimise(node, 1, [&](const Element &e) {
    Scalar momentum =
        alpha * e.states[0] + select(e.step > 0, node.real("beta") * e.gradient, e.gradient);
    return Shape{e.value - e.rate * (isNesterov ? e.gradient + alpha * momentum : momentum),
                 momentum};
  });
}

} // namespace

void addTrainingOperators(Registry &registry) {
  registry.add("ai.onnx.preview.training.Adagrad", expandAdagrad);
  registry.add("ai.onnx.preview.training.Adam", expandAdam);
  registry.add("ai.onnx.preview.training.Momentum", expandMomentum);
}

} // namespace eddy::importer
