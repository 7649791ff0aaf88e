#include "compiler/codegen/control/StepLowering.h"
#include "dialects/support/Locations.h"
#include "passes/support/Rewriting.h"
#include "runtime/core/Linkage.h"

#include <llvm/ADT/TypeSwitch.h>
#include <mlir/Analysis/TopologicalSortUtils.h>
#include <mlir/Dialect/ControlFlow/IR/ControlFlowOps.h>

using namespace mlir;

namespace eddy::codegen::control {

using enum arith::CmpIPredicate;

namespace {

/// Left at the top, the address of every weight would be alive at once.
void sinkWeights(func::FuncOp function) {
  for (arith::ConstantOp weight : llvm::to_vector(function.getOps<arith::ConstantOp>()))
    if (isa<RankedTensorType>(weight.getType()) && weight->hasOneUse())
      weight->moveBefore(function.getBody().findAncestorOpInRegion(**weight->user_begin()));
}

} // namespace

std::string symbolOf(StringRef function) { return "plan." + function.str(); }

Values StepLowering::registersOf(ValueRange values) const {
  Values all;
  for (Value value : values)
    all.append(registers.at(value));
  return all;
}

void StepLowering::define(ValueRange values, ValueRange all) {
  for (auto [value, own] : llvm::zip_equal(values, splitRegisters(values.getTypes(), all)))
    registers[value] = own;
}

void StepLowering::lowerFunction(func::FuncOp function) {
  sinkWeights(function);
  emitter.setLoc(function.getLoc());
  define(function.getArguments(), emitter.beginFunction(symbolOf(function.getName()),
                                                        registerTypes(function.getArgumentTypes()),
                                                        registerTypes(function.getResultTypes())));
  labels.map(&function.front(), emitter.getBlock());
  for (Block &block : llvm::drop_begin(function)) {
    labels.map(&block, addBlock(emitter, emitter.body(), registerTypes(block.getArgumentTypes())));
    define(block.getArguments(), emitter.getBlock()->getArguments());
  }
  for (Block *block : getBlocksSortedByDominance(function.getBody())) {
    emitter.setInsertionPointToEnd(labels.lookup(block));
    lowerBlock(*block);
  }
}

void StepLowering::lowerBlock(Block &block) {
  for (Operation &op : block) {
    emitter.setLoc(op.getLoc());
    lowerOp(op);
  }
}

void StepLowering::lowerOp(Operation &op) {
  llvm::TypeSwitch<Operation *>(&op)
      .Case<arith::ConstantOp, func::CallOp, ctl::CheckOp, ctl::FailOp, ctl::DrawOp, nn::DimOp,
            nn::ExtractOp, nn::EmptyOp, nn::GrowOp, nn::SequenceEmptyOp, nn::SequenceLengthOp,
            nn::SequenceInsertOp, nn::SequenceEraseOp, nn::SequenceRankOp, nn::SequenceAtOp,
            nn::SequenceJoinOp, plan::SlotOp, plan::AliasOp, plan::FillOp, plan::RetainOp,
            plan::ReleaseOp, plan::LaunchOp, plan::ForkOp, plan::ThreadsOp, plan::InvokeOp,
            plan::PackOp, plan::SiteOp, plan::UnpackOp, plan::TickOp, plan::DepthOp, plan::PushOp,
            plan::BranchIdOp, plan::PopOp>([&](auto step) { lower(step); })
      .Case([&](cf::BranchOp jump) {
        cf::BranchOp::create(emitter, labels.lookup(jump.getDest()), registersOf(op.getOperands()));
      })
      .Case([&](func::ReturnOp) { func::ReturnOp::create(emitter, registersOf(op.getOperands())); })
      .Default([&](Operation *) { copyScalarOp(op); });
}

void StepLowering::copyScalarOp(Operation &op) {
  Operation *copy = emitter.insert(op.cloneWithoutRegions(labels));
  copy->setOperands(registersOf(op.getOperands()));
  define(op.getResults(), copy->getResults());
  OpBuilder::InsertionGuard guard(emitter);
  for (auto [from, to] : llvm::zip_equal(op.getRegions(), copy->getRegions()))
    for (Block &block : from) {
      define(block.getArguments(), addBlock(emitter, to, block.getArgumentTypes())->getArguments());
      lowerBlock(block);
    }
}

void StepLowering::lower(func::CallOp op) {
  auto call =
      func::CallOp::create(emitter, symbolOf(op.getCallee()), registerTypes(op.getResultTypes()),
                           concatenated(emitter.state(), registersOf(op.getOperands())));
  define(op.getResults(), call.getResults());
}

void StepLowering::fail(StringRef message, ValueRange values) {
  std::string text;
  for (char character : describe(emitter.getLoc()))
    text.append(character == '{' ? 2 : 1, character);
  emitter.callRuntime(
      "fail", {},
      {emitter.string(text + ": " + message.str()), emitter.spill(registersOf(values))});
}

void StepLowering::lower(ctl::CheckOp op) {
  emitter.when(first(op.getCondition()), {}, [&] { fail(op.getMessage(), op.getValues()); });
}

void StepLowering::lower(ctl::FailOp op) {
  fail(op.getMessage(), op.getValues());
  LLVM::UnreachableOp::create(emitter);
}

void StepLowering::lower(ctl::DrawOp op) {
  define(op.getResult(), emitter.callRuntime("draw", emitter.getI64Type(), {}));
}

Value StepLowering::isCancelled() {
  Value flag = emitter.load(emitter.getI32Type(), emitter.state(), emitter.layout.stateCancelled);
  auto load = flag.getDefiningOp<LLVM::LoadOp>();
  load.setOrdering(LLVM::AtomicOrdering::monotonic);
  load.setAlignment(alignof(int32_t));
  return arith::CmpIOp::create(emitter, ne, flag, arith::ConstantIntOp::create(emitter, 0, 32));
}

void StepLowering::lower(plan::TickOp) {
  int64_t field = emitter.layout.stateIterationsLeft;
  Value left = arith::SubIOp::create(
      emitter, emitter.load(emitter.getI64Type(), emitter.state(), field), emitter.integer(1));
  emitter.store(left, emitter.state(), field);
  Value cancelled = isCancelled();
  emitter.when(arith::OrIOp::create(emitter, emitter.compare(slt, left, 0), cancelled),
               [&] { emitter.callRuntime("interrupt", {}, emitter.where()); });
}

void StepLowering::lower(plan::DepthOp op) {
  define(op.getResult(), emitter.callRuntime("depth", emitter.getI64Type(), {}));
}

// A frame's fields are its branch id and then its values.

void StepLowering::lower(plan::PushOp op) {
  Values fields = concatenated(emitter.integer(static_cast<int64_t>(op.getLabel())),
                               registersOf(op.getValues()));
  Value bytes = emitter.integer(std::ssize(fields) * Emitter::kFieldBytes);
  emitter.storeFields(fields,
                      emitter.callRuntime("push", emitter.pointerType(), {bytes, emitter.where()}));
}

void StepLowering::lower(plan::BranchIdOp op) {
  Value frame = emitter.callRuntime("top", emitter.pointerType(), first(op.getBase()));
  Value isEmpty = LLVM::ICmpOp::create(emitter, LLVM::ICmpPredicate::eq, frame, emitter.null());
  Value fields = LLVM::SelectOp::create(emitter, isEmpty, emitter.spill(emitter.integer(0)), frame);
  define(op.getResult(), emitter.load(emitter.getI64Type(), fields));
}

void StepLowering::lower(plan::PopOp op) {
  Value frame = emitter.callRuntime("top", emitter.pointerType(), emitter.integer(0));
  Value values = emitter.advance(frame, emitter.integer(Emitter::kFieldBytes));
  define(op.getValues(), emitter.loadFields(registerTypes(op.getResultTypes()), values));
  emitter.callRuntime("pop", {}, {});
}

} // namespace eddy::codegen::control
