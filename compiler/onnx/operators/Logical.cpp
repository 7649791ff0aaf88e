#include "compiler/onnx/operators/Expansion.h"

namespace eddy::importer {
namespace {

Tensor expandIsNaN(Node &node) {
  return elementwise(node.inputs(), ElementType::Bool, [](Scalars e) { return isNaN(e[0]); });
}

Tensor expandWhere(Node &node) {
  llvm::SmallVector<Tensor, 2> inputs = node.inputs();
  return elementwise(inputs, inputs[1].type(), [](Scalars e) { return select(e[0], e[1], e[2]); });
}

} // namespace

void addLogicalOperators(Registry &registry) {
  auto test = [](Scalar (*function)(Scalar, Scalar)) {
    return combining(function, ElementType::Bool);
  };
  registry.add("And", test([](Scalar a, Scalar b) { return a && b; }));
  registry.add("Equal", test(operator==));
  registry.add("Greater", test([](Scalar a, Scalar b) { return a > b; }));
  registry.add("GreaterOrEqual", test([](Scalar a, Scalar b) { return a >= b; }));
  registry.add("IsNaN", expandIsNaN);
  registry.add("Less", test(operator<));
  registry.add("LessOrEqual", test(operator<=));
  registry.add("Not", unary(operator!));
  registry.add("Or", test([](Scalar a, Scalar b) { return a || b; }));
  registry.add("Where", expandWhere);
  registry.add("Xor", test(operator!=));
}

} // namespace eddy::importer
