#include "compiler/codegen/control/WideCalls.h"

#include "compiler/codegen/control/StepLowering.h"

#include <mlir/Dialect/ControlFlow/IR/ControlFlowOps.h>

using namespace mlir;

namespace eddy::codegen::control {
namespace {

constexpr size_t kMostInRegisters = 128;

/// A part of the memory of one call. The arguments come first, and the results follow them.
struct Fields {
  int64_t offsetOf(size_t index) const {
    return static_cast<int64_t>(first + index) * Emitter::kFieldBytes;
  }

  Value memory;
  size_t first = 0;
};

void loadAtEachUse(Emitter &emitter, ValueRange values, Fields fields) {
  for (auto [index, value] : llvm::enumerate(values))
    for (OpOperand &use : llvm::make_early_inc_range(value.getUses())) {
      emitter.setInsertionPoint(use.getOwner());
      use.set(emitter.load(value.getType(), fields.memory, fields.offsetOf(index)));
    }
}

/// Nothing else may write the fields.
void storeAtDefinition(Emitter &emitter, ValueRange values, Fields fields) {
  Operation *allocation = fields.memory.getDefiningOp();
  for (auto [index, value] : llvm::enumerate(values)) {
    if (allocation && isa<BlockArgument>(value) && value.getParentBlock() == allocation->getBlock())
      emitter.setInsertionPointAfter(allocation);
    else
      emitter.setInsertionPointAfterValue(value);
    emitter.store(value, fields.memory, fields.offsetOf(index));
  }
}

void rewriteCall(Emitter &emitter, func::CallOp call) {
  ValueRange arguments = call.getOperands().drop_front();
  emitter.setInsertionPointToStart(&call->getParentOfType<func::FuncOp>().front());
  auto type =
      LLVM::LLVMArrayType::get(emitter.getI64Type(), arguments.size() + call.getNumResults());
  Value memory = LLVM::AllocaOp::create(emitter, emitter.pointerType(), type, emitter.integer(1));
  storeAtDefinition(emitter, arguments, {memory});
  loadAtEachUse(emitter, call.getResults(), {memory, arguments.size()});
  emitter.setInsertionPoint(call);
  func::CallOp::create(emitter, call.getCallee(), TypeRange(), {call.getOperand(0), memory});
  call.erase();
}

/// Such jumps lead from the entrance and to the exit, and would keep all the values alive.
void forwardArgumentsOfOnlyJumps(func::FuncOp function) {
  for (cf::BranchOp jump : function.getOps<cf::BranchOp>()) {
    Block *target = jump.getDest();
    if (!target->getSinglePredecessor() || target == jump->getBlock())
      continue;
    for (auto [argument, value] : llvm::zip_equal(target->getArguments(), jump.getDestOperands()))
      argument.replaceAllUsesWith(value);
    jump.getDestOperandsMutable().clear();
    target->eraseArguments(0, target->getNumArguments());
  }
}

void rewriteBody(Emitter &emitter, func::FuncOp function) {
  forwardArgumentsOfOnlyJumps(function);
  Block &entry = function.front();
  unsigned count = entry.getNumArguments() - 1;
  Value memory = entry.addArgument(emitter.pointerType(), function.getLoc());
  Fields results{memory, count};
  auto exits = llvm::to_vector(function.getOps<func::ReturnOp>());
  for (func::ReturnOp exit : exits) {
    if (exits.size() == 1) {
      storeAtDefinition(emitter, exit.getOperands(), results);
    } else {
      emitter.setInsertionPoint(exit);
      emitter.storeFields(exit.getOperands(),
                          emitter.advance(memory, emitter.integer(results.offsetOf(0))));
    }
    exit.getOperandsMutable().clear();
  }
  loadAtEachUse(emitter, entry.getArguments().slice(1, count), {memory});
  entry.eraseArguments(1, count);
  function.setType(emitter.getFunctionType(entry.getArgumentTypes(), {}));
}

} // namespace

void passWideCallsInMemory(Emitter &emitter, ModuleOp emitted) {
  llvm::DenseSet<StringRef> wide;
  for (func::FuncOp function : emitted.getOps<func::FuncOp>())
    if (function.getName().starts_with(symbolOf("")) &&
        function.getNumArguments() + function.getNumResults() > kMostInRegisters) {
      wide.insert(function.getName());
      rewriteBody(emitter, function);
    }
  SmallVector<func::CallOp> calls;
  emitted.walk([&](func::CallOp call) {
    if (wide.contains(call.getCallee()))
      calls.push_back(call);
  });
  for (func::CallOp call : calls)
    rewriteCall(emitter, call);
}

} // namespace eddy::codegen::control
