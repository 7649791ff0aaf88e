#include "compiler/codegen/control/Layout.h"

#include "dialects/nn/Constants.h"
#include "dialects/plan/Buffers.h"
#include "dialects/support/Error.h"
#include "dialects/support/Locations.h"
#include "runtime/core/Linkage.h"

using namespace mlir;

namespace eddy::codegen::control {
namespace {

int64_t offsetOfSize(const Emitter &emitter, int64_t axis) {
  return emitter.layout.slotDims + axis * int64_t{sizeof(int64_t)};
}

/// Adds `change` to the count of an owner, and passes on the new count.
void changeCount(Emitter &emitter, Value owner, int64_t change, function_ref<void(Value)> then) {
  emitter.when(LLVM::ICmpOp::create(emitter, LLVM::ICmpPredicate::ne, owner, emitter.null()), [&] {
    constexpr int64_t kCount = offsetof(runtime::Block, count);
    Value count = arith::AddIOp::create(emitter, emitter.load(emitter.getI64Type(), owner, kCount),
                                        emitter.integer(change));
    emitter.store(count, owner, kCount);
    then(count);
  });
}

Values factorsOfBytes(Emitter &emitter, const Tensor &tensor) {
  uint64_t fixed = nn::elementBytes(tensor.type.getElementType());
  for (int64_t size : llvm::make_filter_range(tensor.type.getShape(), ShapedType::isStatic))
    fixed = llvm::SaturatingMultiply<uint64_t>(fixed, size);
  Values factors{emitter.integer(static_cast<int64_t>(fixed))};
  factors.append(tensor.dynamicSizes);
  return factors;
}

/// It is -1 if it overflows.
Value productOf(Emitter &emitter, ValueRange factors) {
  Value product = factors.front();
  for (Value factor : factors.drop_front()) {
    auto wide = arith::MulUIExtendedOp::create(emitter, product, factor);
    Value fits = emitter.compare(arith::CmpIPredicate::eq, wide.getHigh(), 0);
    product = arith::SelectOp::create(emitter, fits, wide.getLow(), emitter.integer(-1));
  }
  return product;
}

} // namespace

SmallVector<Type> registerTypes(TypeRange types) {
  SmallVector<Type> registers;
  for (Type type : types) {
    Type pointer = LLVM::LLVMPointerType::get(type.getContext());
    registers.push_back(plan::isCounted(type) ? pointer : type);
    if (auto tensor = dyn_cast<RankedTensorType>(type)) {
      registers.push_back(pointer);
      registers.append(tensor.getNumDynamicDims(), IntegerType::get(type.getContext(), 64));
    }
  }
  return registers;
}

SmallVector<Values> splitRegisters(TypeRange types, ValueRange registers) {
  return llvm::map_to_vector(types, [&](Type type) {
    Values own(registers.take_front(registerTypes(type).size()));
    registers = registers.drop_front(own.size());
    return own;
  });
}

Tensor::Tensor(Type type, ValueRange registers)
    : Tensor(type, registers[0], registers[1], registers.drop_front(2)) {}

Tensor::Tensor(Type type, Value owner, Value data, ValueRange dynamicSizes)
    : type(cast<RankedTensorType>(type)), owner(owner), data(data), dynamicSizes(dynamicSizes) {}

Tensor Tensor::allocate(Emitter &emitter, Type type, ValueRange dynamicSizes) {
  Tensor tensor(type, {}, {}, dynamicSizes);
  auto allocate = [&](ValueRange factors) {
    return Values{
        emitter.callRuntime("allocate", emitter.pointerType(), productOf(emitter, factors))};
  };
  Values factors = factorsOfBytes(emitter, tensor);
  tensor.owner = emitter
                     .callHelper(fmt::format("tensor.allocate.{}", dynamicSizes.size()), factors,
                                 emitter.pointerType(), allocate)
                     .front();
  tensor.data = emitter.advance(tensor.owner, emitter.integer(runtime::kBlockHeaderBytes));
  return tensor;
}

Tensor Tensor::loadSlot(Emitter &emitter, Type type, Value slot) {
  Tensor tensor(type, emitter.load(emitter.pointerType(), slot, emitter.layout.slotOwner),
                emitter.load(emitter.pointerType(), slot, emitter.layout.slotData), {});
  for (int64_t axis : llvm::seq(tensor.type.getRank()))
    if (tensor.type.isDynamicDim(axis))
      tensor.dynamicSizes.push_back(
          emitter.load(emitter.getI64Type(), slot, offsetOfSize(emitter, axis)));
  return tensor;
}

void Tensor::storeSlot(Emitter &emitter, Value slot) const {
  if (type.getRank() > runtime::kMaxRank)
    throw Error("{}: a tensor has rank {}, and the limit is {}", describe(emitter.getLoc()),
                type.getRank(), runtime::kMaxRank);
  emitter.store(owner, slot, emitter.layout.slotOwner);
  emitter.store(data, slot, emitter.layout.slotData);
  emitter.store(emitter.integer(type.getRank()), slot, emitter.layout.slotRank);
  for (int64_t axis : llvm::seq(type.getRank()))
    emitter.store(size(emitter, axis), slot, offsetOfSize(emitter, axis));
}

Values Tensor::registers() const {
  Values all{owner, data};
  all.append(dynamicSizes);
  return all;
}

Value Tensor::size(Emitter &emitter, int64_t axis) const {
  return type.isDynamicDim(axis) ? dynamicSizes[type.getDynamicDimIndex(axis)]
                                 : emitter.integer(type.getDimSize(axis));
}

Value Tensor::bytes(Emitter &emitter) const {
  return productOf(emitter, factorsOfBytes(emitter, *this));
}

Value Tensor::addressAt(Emitter &emitter, Value position) const {
  return emitter.advance(data, position, nn::elementBytes(type.getElementType()));
}

void retain(Emitter &emitter, Value owner) {
  emitter.callHelper("count.retain", owner,
                     [&](ValueRange given) { changeCount(emitter, given[0], 1, [](Value) {}); });
}

void release(Emitter &emitter, Value owner) {
  emitter.callHelper("count.release", owner, [&](ValueRange given) {
    changeCount(emitter, given[0], -1, [&](Value count) {
      emitter.when(emitter.compare(arith::CmpIPredicate::eq, count, 0),
                   [&] { emitter.callRuntime("free", {}, given[0]); });
    });
  });
}

} // namespace eddy::codegen::control
