#include "compiler/onnx/operators/Expansion.h"

#include <mlir/Dialect/Arith/IR/Arith.h>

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

template <typename Op>
Scalar bitwise(Scalar lhs, Scalar rhs) {
  unify(lhs, rhs);
  return apply<Op>(lhs, rhs);
}

/// Shifting by the width or more leaves no bits. The op itself is undefined for such amounts.
template <typename Op>
Scalar shift(Scalar bits, Scalar amount) {
  unsigned width = bitWidth(bits.type());
  return select(amount < width, apply<Op>(bits, amount % width), 0);
}

Tensor expandBitShift(Node &node) {
  bool isLeft = node.choice("direction", {"LEFT", "RIGHT"}) == "LEFT";
  return combining(isLeft ? shift<mlir::arith::ShLIOp> : shift<mlir::arith::ShRUIOp>)(node);
}

} // namespace

void addLogicalOperators(Registry &registry) {
  auto test = [](Scalar (*function)(Scalar, Scalar)) {
    return combining(function, ElementType::Bool);
  };
  registry.add("And", test([](Scalar a, Scalar b) { return a && b; }));
  registry.add("BitShift", expandBitShift);
  registry.add("BitwiseAnd", combining(bitwise<mlir::arith::AndIOp>));
  registry.add("BitwiseNot",
               unary([](const Scalar &x) { return bitwise<mlir::arith::XOrIOp>(x, -1); }));
  registry.add("BitwiseOr", combining(bitwise<mlir::arith::OrIOp>));
  registry.add("BitwiseXor", combining(bitwise<mlir::arith::XOrIOp>));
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
