#include "passes/kernels/KernelVariants.h"
#include "passes/support/Passes.h"
#include "passes/support/Rewriting.h"

#include <mlir/IR/IRMapping.h>

using namespace mlir;

namespace eddy {

#define GEN_PASS_DEF_READONDEVICEPASS
#include "passes/support/Passes.h.inc"

namespace {

/// Every thread repeats the arithmetic that moves into a kernel.
constexpr size_t kMostOps = 16;

bool isScalarArithmetic(Operation *op) {
  return op->getNumRegions() == 0 && op->getNumResults() == 1 && isMemoryEffectFree(op) &&
         llvm::all_of(op->getOperandTypes(), std::mem_fn(&Type::isIntOrFloat)) &&
         op->getResult(0).getType().isIntOrFloat();
}

/// What depends on one read: arithmetic, in order and starting with the read, and then launches.
struct Slice {
  SmallVector<Operation *> ops;
  SetVector<plan::LaunchOp> launches;

  static std::optional<Slice> of(nn::ExtractOp read) {
    Slice slice{{read}, {}};
    for (size_t next = 0; next < slice.ops.size(); ++next)
      for (OpOperand &use : slice.ops[next]->getUses())
        if (use.getOwner()->getBlock() != read->getBlock() || !slice.add(use))
          return std::nullopt;
    llvm::sort(slice.ops, std::mem_fn(&Operation::isBeforeInBlock));
    return slice;
  }

  bool add(OpOperand &use) {
    Operation *user = use.getOwner();
    if (auto launch = dyn_cast<plan::LaunchOp>(user)) {
      launches.insert(launch);
      return &use != &launch.getWorkMutable();
    }
    if (!llvm::is_contained(ops, user))
      ops.push_back(user);
    return isScalarArithmetic(user) && ops.size() <= kMostOps;
  }
};

/// Repeats at the start of `kernel` what `slice` computes for the arguments of `launch`.
void moveInto(func::FuncOp kernel, plan::LaunchOp launch, const Slice &slice) {
  auto builder = ImplicitLocOpBuilder::atBlockBegin(kernel.getLoc(), &kernel.front());
  SmallVector<Value> arguments(launch.getArguments());
  IRMapping inside;
  auto pass = [&](Value value, Type type) {
    arguments.push_back(value);
    inside.map(value, kernel.front().addArgument(type, kernel.getLoc()));
    return inside.lookup(value);
  };
  std::function<Value(Value)> compute = [&](Value value) -> Value {
    Operation *op = value.getDefiningOp();
    if (inside.contains(value))
      return inside.lookup(value);
    if (!llvm::is_contained(slice.ops, op) && !isa_and_present<arith::ConstantOp>(op))
      return pass(value, value.getType());
    if (auto read = dyn_cast<nn::ExtractOp>(op)) {
      Value buffer = pass(read.getSource(), builder.getType<kernel::BufferType>(read.getType()));
      Value first = arith::ConstantIntOp::create(builder, 0, 64);
      inside.map(value, kernel::LoadOp::create(builder, read.getType(), buffer, first).getResult());
      return inside.lookup(value);
    }
    llvm::for_each(op->getOperands(), compute);
    return builder.clone(*op, inside)->getResult(0);
  };

  // The kernel's first arguments are the destinations.
  for (size_t position : llvm::reverse(llvm::seq(launch.getArguments().size()))) {
    if (!llvm::is_contained(slice.ops, arguments[position].getDefiningOp()))
      continue;
    Value computed = compute(arguments[position]);
    kernel.getArgument(launch.getNumResults() + position).replaceAllUsesWith(computed);
    kernel.front().eraseArgument(launch.getNumResults() + position);
    arguments.erase(arguments.begin() + position);
  }
  kernel.setType(builder.getFunctionType(kernel.front().getArgumentTypes(), {}));
  launch.getArgumentsMutable().assign(arguments);
}

/// Whether it reads the one element that a launch has just written.
bool readsResult(nn::ExtractOp read) {
  auto producer = read.getSource().getDefiningOp<plan::LaunchOp>();
  RankedTensorType type = read.getSource().getType();
  return producer && producer->getBlock() == read->getBlock() && type.hasStaticShape() &&
         type.getNumElements() == 1 && !read.getType().isInteger(1);
}

struct ReadOnDevice : impl::ReadOnDevicePassBase<ReadOnDevice> {
  void runOnOperation() override {
    KernelVariants kernels(getOperation());
    for (Operation *op : collectOps<nn::ExtractOp>(getOperation())) {
      auto read = cast<nn::ExtractOp>(op);
      std::optional<Slice> slice = readsResult(read) ? Slice::of(read) : std::nullopt;
      if (!slice)
        continue;
      for (plan::LaunchOp launch : slice->launches)
        kernels.change(launch, [&](func::FuncOp kernel) { moveInto(kernel, launch, *slice); });
      for (Operation *moved : llvm::reverse(slice->ops))
        moved->erase();
    }
    kernels.eraseUnused();
  }
};

} // namespace
} // namespace eddy
