#include "compiler/codegen/control/Fences.h"

#include "dialects/plan/Buffers.h"
#include "runtime/core/Poison.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>

using namespace mlir;

namespace eddy::codegen::control {
namespace {

using runtime::kFenceBytes;

/// Replaces a slot or a weight by a fenced slot that starts at `start`, and returns its end.
int64_t fence(Value tensor, int64_t start) {
  Operation *op = tensor.getDefiningOp();
  ImplicitLocOpBuilder builder(op->getLoc(), op);
  int64_t bytes = plan::staticBytes(tensor);
  Value slot = plan::SlotOp::create(builder, tensor.getType(), start + kFenceBytes);
  SmallVector<Value> arguments{slot, arith::ConstantIntOp::create(builder, bytes, 64)};
  bool isWeight = !isa<plan::SlotOp>(op);
  if (isWeight)
    arguments.push_back(builder.clone(*op)->getResult(0));
  plan::InvokeOp::create(builder, TypeRange(), isWeight ? "fence_copy" : "fence", arguments,
                         ValueRange());
  IRRewriter(builder).replaceOp(op, slot);
  return start + static_cast<int64_t>(llvm::alignTo(bytes, kFenceBytes)) + 2 * kFenceBytes;
}

} // namespace

void fenceTensors(ModuleOp program) {
  // What lies below the lowest slot is a profile.
  int64_t end = program->getAttrOfType<IntegerAttr>(plan::kArenaBytes).getInt();
  SmallVector<Value> tensors;
  for (func::FuncOp function : program.getOps<func::FuncOp>())
    function.walk([&](Operation *op) {
      if (auto slot = dyn_cast<plan::SlotOp>(op))
        end = std::min<int64_t>(end, slot.getOffset());
      if (isa<plan::SlotOp, arith::ConstantOp>(op) && isa<TensorType>(op->getResult(0).getType()))
        tensors.push_back(op->getResult(0));
    });
  for (Value tensor : tensors)
    end = fence(tensor, end);
  program->setAttr(plan::kArenaBytes, Builder(program).getI64IntegerAttr(end));
}

} // namespace eddy::codegen::control
