// Elementary functions.

#include "compiler/frontend/onnx/operators/Expansion.h"

#include <mlir/Dialect/Math/IR/Math.h>

namespace eddy::importer {
namespace {

/// NaN stays as it is, and adding zero takes the sign off a zero.
Scalar sign(const Scalar &x) { return select(x > 0, 1, select(x < 0, -1, x + 0)); }

/// musl gives numbers for some that are far below 1.
Scalar acosh(const Scalar &x) { return apply<mlir::math::AcoshOp>(select(x < 0, 0, x)); }

} // namespace

void addMathOperators(Registry &registry) {
  registry.add("Acos", unary(apply<mlir::math::AcosOp>));
  registry.add("Acosh", unary(acosh));
  registry.add("Asin", unary(apply<mlir::math::AsinOp>));
  registry.add("Asinh", unary(apply<mlir::math::AsinhOp>));
  registry.add("Atan", unary(apply<mlir::math::AtanOp>));
  registry.add("Atanh", unary(apply<mlir::math::AtanhOp>));
  registry.add("Ceil", unary(ceil));
  registry.add("Cos", unary(cos));
  registry.add("Cosh", unary(apply<mlir::math::CoshOp>));
  registry.add("Erf", unary([](const Scalar &x) {
                 return erf(isFloat(x.type()) ? x : x.to(ElementType::Double));
               }));
  registry.add("Exp", unary(exp));
  registry.add("Floor", unary(floor));
  registry.add("Log", unary(log));
  registry.add("Round", unary(roundToEven));
  registry.add("Sign", unary(sign));
  registry.add("Sin", unary(sin));
  registry.add("Sinh", unary(apply<mlir::math::SinhOp>));
  registry.add("Sqrt", unary(sqrt));
  registry.add("Tan", unary(apply<mlir::math::TanOp>));
}

} // namespace eddy::importer
