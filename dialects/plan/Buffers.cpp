#include "dialects/plan/Buffers.h"

#include "dialects/nn/Constants.h"

using namespace mlir;

namespace eddy::plan {
namespace {

/// The value that `value` directly shares memory with, or null.
Value sharedWith(Value value) {
  if (auto argument = dyn_cast<BlockArgument>(value)) {
    auto kernel = dyn_cast<KernelOp>(argument.getOwner()->getParentOp());
    return kernel ? kernel.getInputs()[argument.getArgNumber()] : Value();
  }
  auto result = cast<OpResult>(value);
  Operation *op = result.getOwner();
  if (auto alias = dyn_cast<AliasOp>(op))
    return alias.getSource();
  if (auto writer = dyn_cast<DestinationStyleOpInterface>(op))
    return writer.getTiedOpOperand(result)->get();
  if (auto kernel = dyn_cast<KernelOp>(op))
    return kernel.getBody().front().getTerminator()->getOperand(result.getResultNumber());
  return {};
}

} // namespace

bool isCounted(Type type) {
  return isa<RankedTensorType, nn::SequenceType, ctl::PartialType>(type);
}

Value Roots::of(Value value) {
  SmallVector<Value> path;
  while (Value next = known.lookup_or(value, sharedWith(value))) {
    path.push_back(value);
    value = next;
  }
  for (Value step : path)
    known[step] = value;
  return value;
}

bool consumes(OpOperand &use) {
  Operation *user = use.getOwner();
  if (user->hasTrait<OpTrait::IsTerminator>())
    return !isa<YieldOp>(user);
  return isa<nn::GrowOp, nn::SequenceInsertOp, nn::SequenceEraseOp, PackOp, PushOp, GatherOp,
             CallOp, StackOp, func::CallOp>(user);
}

int64_t staticBytes(Value tensor) {
  auto type = cast<RankedTensorType>(tensor.getType());
  uint64_t bytes = nn::elementBytes(type.getElementType());
  for (int64_t size : type.getShape())
    bytes = llvm::SaturatingMultiply<uint64_t>(bytes, size);
  return static_cast<int64_t>(std::min<uint64_t>(bytes, std::numeric_limits<int64_t>::max()));
}

} // namespace eddy::plan
