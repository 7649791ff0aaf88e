#include "compiler/frontend/onnx/emit/Bits.h"
#include "compiler/frontend/onnx/operators/Expansion.h"

namespace eddy::importer {
namespace {

Tensor expandIsNaN(Node &node) {
  return elementwise(node.inputs(), ElementType::Bool, [](Scalars e) { return isNaN(e[0]); });
}

Tensor expandWhere(Node &node) {
  llvm::SmallVector<Tensor, 2> inputs = node.inputs();
  return elementwise(inputs, inputs[1].type(), [](Scalars e) { return select(e[0], e[1], e[2]); });
}

Tensor expandIsInf(Node &node) {
  return elementwise(node.inputs(), ElementType::Bool, [&](Scalars e) {
    return (node.flag("detect_negative") && e[0] == Scalar::lowest(e[0].type())) ||
           (node.flag("detect_positive") && e[0] == Scalar::highest(e[0].type()));
  });
}

/// Shifting by the width or more leaves no bits. The op itself is undefined for such amounts.
template <Scalar (*move)(Scalar, Scalar)>
Scalar shift(Scalar bits, Scalar amount) {
  unsigned width = bitWidth(bits.type());
  return select(amount < width, move(bits, amount % width), 0);
}

Tensor expandBitShift(Node &node) {
  bool isLeft = node.choice("direction", {"LEFT", "RIGHT"}) == "LEFT";
  return combining(isLeft ? shift<(operator<<)> : shift<(operator>>)>)(node);
}

} // namespace

void addLogicalOperators(Registry &registry) {
  auto test = [](Scalar (*function)(Scalar, Scalar)) {
    return combining(function, ElementType::Bool);
  };
  registry.add("And", test([](Scalar a, Scalar b) { return a && b; }));
  registry.add("BitShift", expandBitShift);
  registry.add("BitwiseAnd", combining(operator&));
  registry.add("BitwiseNot", unary([](const Scalar &x) { return x ^ -1; }));
  registry.add("BitwiseOr", combining(operator|));
  registry.add("BitwiseXor", combining(operator^));
  registry.add("Equal", test(operator==));
  registry.add("Greater", test([](Scalar a, Scalar b) { return a > b; }));
  registry.add("GreaterOrEqual", test([](Scalar a, Scalar b) { return a >= b; }));
  registry.add("IsInf", expandIsInf);
  registry.add("IsNaN", expandIsNaN);
  registry.add("Less", test(operator<));
  registry.add("LessOrEqual", test(operator<=));
  registry.add("Not", unary(operator!));
  registry.add("Or", test([](Scalar a, Scalar b) { return a || b; }));
  registry.add("Where", expandWhere);
  registry.add("Xor", test(operator!=));
}

} // namespace eddy::importer
