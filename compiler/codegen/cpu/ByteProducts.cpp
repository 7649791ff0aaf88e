#include "compiler/codegen/cpu/ByteProducts.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/LLVMIR/LLVMDialect.h>

using namespace mlir;

namespace eddy::codegen::cpu {

Value ByteProducts::load(Pointer groups) const {
  return LLVM::LoadOp::create(emitter, lanes.typeOf(emitter.getI32Type()), groups.address,
                              /*alignment=*/1);
}

Value ByteProducts::broadcast(Pointer group) const {
  return emitter.splat(
      LLVM::LoadOp::create(emitter, emitter.getI32Type(), group.address, /*alignment=*/1),
      lanes.count);
}

Value ByteProducts::repeat(uint32_t group) const {
  return emitter.constant(emitter.getI32IntegerAttr(static_cast<int32_t>(group)), lanes.count);
}

Value ByteProducts::zero() const {
  return emitter.zero(kind == ByteProduct::Pairs
                          ? VectorType::get(2 * lanes.count, emitter.getI16Type())
                          : lanes.typeOf(emitter.getI32Type()));
}

Value ByteProducts::multiplyAdd(Value partial, Value left, Value right) const {
  if (kind == ByteProduct::None)
    return multiplyAddInHalves(partial ? partial : zero(), left, right);
  for (Value *factor : {&left, &right})
    *factor = LLVM::BitcastOp::create(
        emitter, VectorType::get(4 * lanes.count, emitter.getI8Type()), *factor);
  Value none = zero();
  std::string_view intrinsic = target.byteProduct().intrinsic;
  if (kind != ByteProduct::Pairs)
    return call(intrinsic, none.getType(), {partial ? partial : none, left, right});
  Value pairs = call(intrinsic, none.getType(), {left, right});
  return partial ? arith::AddIOp::create(emitter, partial, pairs) : pairs;
}

Value ByteProducts::multiplyAddInHalves(Value sums, Value left, Value right) const {
  auto halves = VectorType::get(2 * lanes.count, emitter.getI16Type());
  Value byteBits = emitter.constant(emitter.getI16IntegerAttr(8), 2 * lanes.count);
  right = LLVM::BitcastOp::create(emitter, halves, right);
  for (uint32_t odd : {0, 1}) {
    Value unsignedBytes = arith::AndIOp::create(
        emitter, emitter.createOrFold<arith::ShRUIOp>(left, repeat(8 * odd)), repeat(0x00ff00ff));
    Value signedBytes = arith::ShRSIOp::create(
        emitter, odd ? right : arith::ShLIOp::create(emitter, right, byteBits), byteBits);
    sums = arith::AddIOp::create(
        emitter, sums,
        call(target.pairProduct(), sums.getType(),
             {LLVM::BitcastOp::create(emitter, halves, unsignedBytes), signedBytes}));
  }
  return sums;
}

Value ByteProducts::widen(Value partial, int16_t factor) const {
  if (kind != ByteProduct::Pairs)
    return emitter.createOrFold<arith::MulIOp>(partial, repeat(factor));
  return call(target.pairProduct(), lanes.typeOf(emitter.getI32Type()),
              {partial, emitter.constant(emitter.getI16IntegerAttr(factor), 2 * lanes.count)});
}

Value ByteProducts::call(std::string_view intrinsic, Type result, ValueRange operands) const {
  return LLVM::CallIntrinsicOp::create(emitter, result, emitter.getStringAttr(intrinsic), operands)
      .getResult(0);
}

} // namespace eddy::codegen::cpu
