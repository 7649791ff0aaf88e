#include "compiler/frontend/onnx/emit/Bits.h"

#include <mlir/Dialect/Arith/IR/Arith.h>

using namespace mlir;

namespace eddy::importer {
namespace {

template <typename Op>
Scalar combine(Scalar lhs, Scalar rhs) {
  unify(lhs, rhs);
  return apply<Op>(lhs, rhs);
}

} // namespace

Scalar operator&(Scalar lhs, Scalar rhs) { return combine<arith::AndIOp>(lhs, rhs); }

Scalar operator|(Scalar lhs, Scalar rhs) { return combine<arith::OrIOp>(lhs, rhs); }

Scalar operator^(Scalar lhs, Scalar rhs) { return combine<arith::XOrIOp>(lhs, rhs); }

Scalar operator<<(Scalar value, Scalar count) { return combine<arith::ShLIOp>(value, count); }

Scalar operator>>(Scalar value, Scalar count) {
  return isSignedInteger(value.type()) ? combine<arith::ShRSIOp>(value, count)
                                       : combine<arith::ShRUIOp>(value, count);
}

Scalar bitCast(const Scalar &value, ElementType type) {
  if (bitWidth(type) < 8) {
    int spare = 8 - static_cast<int>(bitWidth(type));
    Scalar byte(value.value(), isSignedInteger(type) ? ElementType::Int8 : ElementType::UInt8);
    return {(byte << spare >> spare).value(), type};
  }
  Type target = toMlir(type, Scope::context());
  if (value.value().getType() == target)
    return {value.value(), type};
  return {Scope::current().compute<arith::BitcastOp>(target, value.value()), type};
}

} // namespace eddy::importer
