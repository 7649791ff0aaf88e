// Operators that change the element type.

#include "compiler/frontend/onnx/operators/Cast.h"

#include "compiler/frontend/onnx/emit/Bits.h"
#include "compiler/frontend/onnx/emit/Minifloats.h"
#include "compiler/frontend/onnx/operators/Expansion.h"

namespace eddy::importer {
namespace {

using enum ElementType;

/// With eight significant digits, as onnxruntime writes them.
Tensor formatNumbers(const Tensor &numbers) {
  ElementType type = numbers.type();
  ElementType wide = isFloat(type) ? Double : isSignedInteger(type) ? Int64 : UInt64;
  return routine(fmt::format("format_{}", wide),
                 {cast(numbers, wide).value(), numbers.count().value()}, numbers.shape(),
                 String)[0];
}

Tensor narrow(const Node &node, const Tensor &x, ElementType type) {
  using enum Narrowing::Rounding;
  llvm::StringRef mode = node.choice("round_mode", {"up", "nearest", "down"});
  Narrowing how{node.flag("saturate"), mode == "up" ? Up : mode == "down" ? Down : Nearest};
  constexpr int64_t kFirstOpsetToSaturateInfinity = 24;
  bool infinityIsNaN = node.opset() < kFirstOpsetToSaturateInfinity &&
                       (type == Float8E4M3FNUZ || type == Float8E5M2FNUZ);
  return map(x.shape(), type, [&](Scalars index) {
    Scalar number = x(index);
    if (infinityIsNaN && isFloat(number.type()))
      number = select(abs(number) == Scalar::highest(number.type()), number - number, number);
    return toMinifloat(number, type, how);
  });
}

Tensor convert(const Node &node, ElementType type) {
  Tensor x = node.input(0);
  if (x.type() == type)
    return x;
  if (type == String)
    return formatNumbers(rounded(x));
  if (x.type() == String)
    x = parseNumbers(x, type);
  // The model's own Cast asks for rounding. One in an operator's function only spells its types.
  if (isHalf(type) && !node.isInSchemaFunction())
    return map(x.shape(), type, [&](Scalars index) { return x(index).to(type); });
  return isMinifloat(type) ? narrow(node, x, type) : cast(x, type);
}

Tensor expandBitCast(Node &node) {
  Tensor x = node.input(0);
  ElementType type = node.elementType("to");
  auto asByte = [](ElementType one) { return one == Bool ? UInt8 : one; };
  if (type == String || bitWidth(asByte(type)) != bitWidth(asByte(x.type())))
    reject("it cannot read the bits of {} as {}", x.type(), type);
  return map(x.shape(), type, [&](Scalars index) {
    return bitCast(x.stored(index).to(asByte(x.type())), asByte(type));
  });
}

} // namespace

Tensor parseNumbers(const Tensor &strings, ElementType type) {
  ElementType wide = isFloat(type) || type == Bool ? Double : Int64;
  auto results = routine(fmt::format("parse_{}", wide), {strings.value(), strings.count().value()},
                         strings.shape(), {wide, Int64});
  requireNone(
      results[1], [](const Scalar &failed) { return failed >= 0; },
      "the string at position {} is not a number");
  return results[0];
}

void addCastOperators(Registry &registry) {
  std::string limits = "floats become strings of 8 significant digits";
  registry.add("BitCast", expandBitCast, "a byte other than 0 becomes the bool 1");
  registry.add("Cast", [](Node &node) { return convert(node, node.elementType("to")); }, limits);
  registry.add("CastLike", [](Node &node) { return convert(node, node.datum(1).element); }, limits);
}

} // namespace eddy::importer
