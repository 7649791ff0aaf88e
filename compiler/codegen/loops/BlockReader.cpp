#include "compiler/codegen/loops/BlockReader.h"

#include <mlir/Dialect/LLVMIR/LLVMDialect.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>

using namespace mlir;

namespace eddy::codegen {

Value BlockReader::scales() const {
  return emitter.load(emitter.advance({start.address, emitter.getF32Type()}, lane), lanes);
}

Value BlockReader::zeroPoints() const {
  Type type = encoding.getZeroPoints();
  if (!type)
    return {};
  Pointer first{emitter.advance(start, encoding.getPanel()).address, type};
  Value stored = emitter.load(emitter.advance(first, lane), lanes);
  return type.isF32()
             ? stored
             : arith::SIToFPOp::create(emitter, lanes.typeOf(emitter.getF32Type()), stored);
}

Value BlockReader::codes(Index group) const {
  return emitter.load(
      emitter.advance(start, group * encoding.getPanel() + lane + encoding.getFirstGroupWord()),
      lanes);
}

Value BlockReader::levels(Value codes, int64_t term, Value zeroPoints) const {
  int64_t bits = encoding.getElement().getIntOrFloatBitWidth();
  auto distance = [&](int64_t count) {
    return emitter.constant(emitter.getIntegerAttr(emitter.getI32Type(), count), lanes.count);
  };
  Value atTop = arith::ShLIOp::create(emitter, codes, distance(32 - bits * (term + 1)));
  Value own = arith::ShRSIOp::create(emitter, atTop, distance(32 - bits));
  if (encoding.getLevels())
    return lookUp(own);
  Value level = arith::SIToFPOp::create(emitter, lanes.typeOf(emitter.getF32Type()), own);
  return zeroPoints ? arith::SubFOp::create(emitter, level, zeroPoints) : level;
}

/// LLVM makes one permutation of the picks from each register of the table.
Value BlockReader::lookUp(Value codes) const {
  ArrayRef<float> table = encoding.getLevels().asArrayRef();
  auto number = [&](int64_t value) {
    return emitter.constant(emitter.getIntegerAttr(emitter.getI32Type(), value), lanes.count);
  };
  Value positions = arith::AddIOp::create(emitter, codes, number(std::ssize(table) / 2));
  Value inRegister = arith::AndIOp::create(emitter, positions, number(lanes.count - 1)), found;
  for (int64_t first = 0; first < std::ssize(table); first += lanes.count) {
    SmallVector<float> part(table.drop_front(first).take_front(lanes.count));
    part.resize(lanes.count);
    Value held = arith::ConstantOp::create(emitter, emitter.getF32VectorAttr(part));
    Values picks = llvm::map_to_vector(llvm::seq(lanes.count), [&](int64_t each) -> Value {
      return LLVM::ExtractElementOp::create(emitter, held, emitter.slice(inRegister, each, 1));
    });
    Value picked = vector::FromElementsOp::create(emitter, held.getType(), picks);
    Value isEarlier =
        arith::CmpIOp::create(emitter, arith::CmpIPredicate::slt, positions, number(first));
    found = found ? arith::SelectOp::create(emitter, isEarlier, found, picked) : picked;
  }
  return found;
}

void fetchCodesAhead(Emitter &emitter, Pointer now, int64_t words) {
  constexpr int64_t kAheadWords = 256;
  for (int64_t word = 0; word < words; word += kCacheLineBytes / 4)
    emitter.prefetch(emitter.advance(now, word + kAheadWords), Emitter::Purpose::ReadLater);
}

} // namespace eddy::codegen
