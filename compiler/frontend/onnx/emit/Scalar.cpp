// Constants and conversions.

#include "compiler/frontend/onnx/emit/Scalar.h"

#include "compiler/frontend/onnx/emit/Bits.h"
#include "compiler/frontend/onnx/emit/Minifloats.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/IR/Matchers.h>

#include <cmath>

using namespace mlir;

namespace eddy::importer {
namespace {

template <typename Op>
Scalar convert(const Scalar &x, ElementType type) {
  return {Scope::current().compute<Op>(toMlir(type, Scope::context()), x.value()), type};
}

Scalar floatToFloat(const Scalar &x, ElementType type) {
  if (bitWidth(x.type()) == bitWidth(type))
    return x.to(ElementType::Float).to(type);
  return bitWidth(x.type()) < bitWidth(type) ? convert<arith::ExtFOp>(x, type)
                                             : convert<arith::TruncFOp>(x, type);
}

Scalar integerToInteger(const Scalar &x, ElementType type) {
  if (bitWidth(type) < 8)
    return bitCast(x.to(ElementType::UInt8), type);
  if (x.type() != ElementType::Bool && byteWidth(x.type()) == byteWidth(type))
    return {x.value(), type};
  if (bitWidth(x.type()) > bitWidth(type))
    return convert<arith::TruncIOp>(x, type);
  return isSignedInteger(x.type()) ? convert<arith::ExtSIOp>(x, type)
                                   : convert<arith::ExtUIOp>(x, type);
}

Scalar integerToFloat(const Scalar &x, ElementType type) {
  ElementType wide = computeType(type);
  return (isSignedInteger(x.type()) ? convert<arith::SIToFPOp>(x, wide)
                                    : convert<arith::UIToFPOp>(x, wide))
      .to(type);
}

/// Goes through a wide signed type, as x86 and NumPy do. A value outside that type gives its lowest
/// value, where LLVM's conversion would give poison that no later check could catch.
Scalar floatToInteger(Scalar x, ElementType type) {
  x = x.to(computeType(x.type()));
  bool fitsInt32 = bitWidth(type) < 32 || type == ElementType::Int32;
  ElementType wide = fitsInt32 ? ElementType::Int32 : ElementType::Int64;
  double bound = std::ldexp(1.0, static_cast<int>(bitWidth(wide)) - 1);
  Scalar result =
      select(abs(x) < bound, convert<arith::FPToSIOp>(x, wide), Scalar::lowest(wide)).to(type);
  if (type == ElementType::UInt64)
    return select(x >= bound && x < 2 * bound, convert<arith::FPToUIOp>(x, type), result);
  return result;
}

} // namespace

Scalar Scalar::integer(int64_t number, ElementType type) {
  Type stored = toMlir(type, Scope::context());
  APInt bits = APInt(64, number, /*isSigned=*/true).trunc(stored.getIntOrFloatBitWidth());
  return {Scope::current().constant(IntegerAttr::get(stored, bits)), type};
}

Scalar Scalar::real(double number, ElementType type) {
  if (isMinifloat(type))
    return toMinifloat(number, type, {.saturates = true});
  return {Scope::current().constant(FloatAttr::get(toMlir(type, Scope::context()), number)), type};
}

Scalar Scalar::lowest(ElementType type) {
  if (isFloat(type))
    return real(-std::numeric_limits<double>::infinity(), type);
  return integer(isSignedInteger(type) ? llvm::minIntN(bitWidth(type)) : 0, type);
}

Scalar Scalar::highest(ElementType type) {
  if (isFloat(type))
    return real(std::numeric_limits<double>::infinity(), type);
  return integer(isSignedInteger(type) ? llvm::maxIntN(bitWidth(type))
                                       : static_cast<int64_t>(llvm::maxUIntN(bitWidth(type))),
                 type);
}

std::optional<int64_t> Scalar::constant() const {
  APInt bits;
  if (!matchPattern(value(), m_ConstantInt(&bits)))
    return std::nullopt;
  return isSignedInteger(elementType) ? bits.getSExtValue()
                                      : static_cast<int64_t>(bits.getZExtValue());
}

std::optional<double> Scalar::constantReal() const {
  if (FloatAttr number; matchPattern(ssa, m_Constant(&number)))
    return number.getValueAsDouble();
  return std::nullopt;
}

Scalar Scalar::to(ElementType type) const {
  if (type == elementType)
    return {ssa, type};
  if (type == ElementType::Bool)
    return to(computeType(elementType)) != 0;
  // Where an operator fills in zeros, it fills in empty strings.
  if (type == ElementType::String && (is(0) || constantReal() == 0))
    return integer(0, type);
  if (type == ElementType::String || elementType == ElementType::String)
    reject("it cannot use strings as numbers");
  if (isMinifloat(elementType))
    return fromMinifloat(*this).to(type);
  if (isMinifloat(type))
    return toMinifloat(*this, type);
  if (!isFloat(elementType))
    return isFloat(type) ? integerToFloat(*this, type) : integerToInteger(*this, type);
  if (!isFloat(type))
    return floatToInteger(*this, type);
  // The arith dialect folds only the conversions that are exact.
  std::optional<double> known = constantReal();
  return known ? real(*known, type) : floatToFloat(*this, type);
}

void unify(Scalar &lhs, Scalar &rhs) {
  if (lhs.type() == rhs.type())
    return;
  if (lhs.isLiteral && (!rhs.isLiteral || isFloat(rhs.type())))
    lhs = lhs.to(rhs.type());
  else if (rhs.isLiteral)
    rhs = rhs.to(lhs.type());
  else
    reject("it mixes the element types {} and {}", lhs.type(), rhs.type());
}

void assumeWithin(const Scalar &integer, int64_t least, int64_t most) {
  Scope::current().assumeRange(integer.value(),
                               ConstantIntRanges::fromSigned(APInt(64, least, /*isSigned=*/true),
                                                             APInt(64, most, /*isSigned=*/true)));
}

} // namespace eddy::importer
