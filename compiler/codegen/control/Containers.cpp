#include "compiler/codegen/control/StepLowering.h"
#include "dialects/nn/Constants.h"
#include "dialects/plan/Buffers.h"
#include "runtime/core/Linkage.h"

using namespace mlir;

namespace eddy::codegen::control {
namespace {

/// A partial's fields are the owners of its values, for the runtime to release, then its site, and
/// then the registers of its values.
Value siteField(Emitter &emitter, Value record) {
  Value owners = emitter.load(emitter.getI64Type(), record, offsetof(runtime::Block, length));
  Value fields = emitter.advance(record, emitter.integer(runtime::kBlockHeaderBytes));
  return emitter.advance(fields, owners, Emitter::kFieldBytes);
}

} // namespace

Value StepLowering::itemAt(Value sequence, Value position) {
  return emitter.call("eddy_rt_sequence_at", emitter.pointerType(),
                      registersOf({sequence, position}));
}

void StepLowering::lower(nn::SequenceEmptyOp op) {
  define(op.getResult(), emitter.callRuntime("sequence_empty", emitter.pointerType(), {}));
}

void StepLowering::lower(nn::SequenceLengthOp op) {
  define(op.getResult(),
         emitter.call("eddy_rt_sequence_length", emitter.getI64Type(), first(op.getSequence())));
}

void StepLowering::lower(nn::SequenceInsertOp op) {
  Value item = emitter.scratch(emitter.layout.slot);
  tensorOf(op.getItem()).storeSlot(emitter, item);
  define(op.getResult(),
         emitter.callRuntime("sequence_insert", emitter.pointerType(),
                             {first(op.getSequence()), first(op.getPosition()), item}));
}

void StepLowering::lower(nn::SequenceEraseOp op) {
  define(op.getResult(), emitter.callRuntime("sequence_erase", emitter.pointerType(),
                                             registersOf(op.getOperands())));
}

void StepLowering::lower(nn::SequenceRankOp op) {
  define(op.getResult(),
         emitter.load(emitter.getI64Type(), itemAt(op.getSequence(), op.getPosition()),
                      emitter.layout.slotRank));
}

void StepLowering::lower(nn::SequenceAtOp op) {
  Tensor item = Tensor::loadSlot(emitter, op.getType(), itemAt(op.getSequence(), op.getPosition()));
  retain(emitter, item.owner);
  define(op, item);
}

void StepLowering::join(nn::SequenceJoinOp op, StringRef routine, ValueRange more) {
  Value joined = emitter.scratch(emitter.layout.slot);
  Values arguments{first(op.getSequence()),
                   emitter.integer(nn::elementBytes(op.getType().getElementType())),
                   emitter.integer(static_cast<int64_t>(op.getAxis())),
                   emitter.integer(op.getNewAxis()),
                   emitter.where(),
                   joined};
  llvm::append_range(arguments, more);
  emitter.callRuntime(routine, {}, arguments);
  define(op, Tensor::loadSlot(emitter, op.getType(), joined));
}

void StepLowering::lower(plan::PackOp op) {
  Values fields;
  for (Value value : op.getValues())
    if (plan::isCounted(value.getType()))
      fields.push_back(first(value));
  Value owners = emitter.integer(std::ssize(fields));
  fields.push_back(emitter.integer(static_cast<int64_t>(op.getSite())));
  fields.append(registersOf(op.getValues()));
  Value bytes = emitter.integer(std::ssize(fields) * Emitter::kFieldBytes);
  Value record = emitter.callRuntime("record", emitter.pointerType(), {owners, bytes});
  emitter.storeFields(fields, emitter.advance(record, emitter.integer(runtime::kBlockHeaderBytes)));
  define(op.getResult(), record);
}

void StepLowering::lower(plan::SiteOp op) {
  define(op.getResult(),
         emitter.load(emitter.getI64Type(), siteField(emitter, first(op.getPartial()))));
}

void StepLowering::lower(plan::UnpackOp op) {
  Value values = emitter.advance(siteField(emitter, first(op.getPartial())),
                                 emitter.integer(Emitter::kFieldBytes));
  define(op.getValues(), emitter.loadFields(registerTypes(op.getResultTypes()), values));
  for (Value value : op.getValues())
    if (plan::isCounted(value.getType()))
      retain(emitter, first(value));
}

} // namespace eddy::codegen::control
