#include "compiler/codegen/control/ControlCode.h"

#include "compiler/codegen/control/StepLowering.h"
#include "compiler/codegen/control/WideCalls.h"
#include "compiler/codegen/llvm/Lowering.h"
#include "dialects/ctl/Ops.h"
#include "dialects/plan/Buffers.h"
#include "runtime/core/Linkage.h"

using namespace mlir;

namespace eddy::codegen::control {
namespace {

Values readInput(Emitter &emitter, Type type, Value slot, bool isState) {
  if (isa<nn::SequenceType>(type)) {
    Value owner = emitter.load(emitter.pointerType(), slot, emitter.layout.slotOwner);
    retain(emitter, owner);
    return {owner};
  }
  if (!isa<RankedTensorType>(type))
    return {
        emitter.load(type, Tensor::loadSlot(emitter, RankedTensorType::get({}, type), slot).data)};
  Tensor tensor = Tensor::loadSlot(emitter, type, slot);
  // Saying that they have no owner lets LLVM drop the counting of inputs.
  if (isState)
    retain(emitter, tensor.owner);
  else
    tensor.owner = emitter.null();
  return tensor.registers();
}

void writeOutput(Emitter &emitter, Type type, ValueRange registers, Value slot) {
  if (isa<nn::SequenceType>(type))
    return emitter.store(registers[0], slot, emitter.layout.slotOwner);
  if (isa<RankedTensorType>(type))
    return Tensor(type, registers).storeSlot(emitter, slot);
  Tensor scalar = Tensor::allocate(emitter, RankedTensorType::get({}, type), {});
  emitter.store(registers[0], scalar.data);
  scalar.storeSlot(emitter, slot);
}

void emitEntry(Emitter &emitter, func::FuncOp main) {
  emitter.setLoc(main.getLoc());
  ValueRange slots =
      emitter.beginFunction(kEntry, {emitter.pointerType(), emitter.pointerType()}, {});
  auto slotAt = [&](Value first, size_t position) {
    return emitter.advance(first,
                           emitter.integer(static_cast<int64_t>(position) * emitter.layout.slot));
  };
  auto states = main->getParentOp()->getAttrOfType<IntegerAttr>(ctl::kStates);
  size_t inputs = main.getNumArguments() - (states ? states.getInt() : 0);
  Values arguments{emitter.state()};
  for (auto [position, type] : llvm::enumerate(main.getArgumentTypes()))
    arguments.append(readInput(emitter, type, slotAt(slots[0], position), position >= inputs));
  auto call = func::CallOp::create(emitter, symbolOf(main.getName()),
                                   registerTypes(main.getResultTypes()), arguments);
  for (auto [position, type, registers] : llvm::enumerate(
           main.getResultTypes(), splitRegisters(main.getResultTypes(), call.getResults())))
    writeOutput(emitter, type, registers, slotAt(slots[1], position));
  func::ReturnOp::create(emitter);
}

void setLinkage(llvm::Module &module) {
  for (llvm::Function &function : module) {
    if (function.getName() == kEntry)
      function.setVisibility(llvm::GlobalValue::HiddenVisibility);
    else if (!function.isDeclaration())
      function.setLinkage(llvm::GlobalValue::InternalLinkage);
    if (llvm::is_contained({"eddy_rt_fail", "eddy_rt_interrupt"}, function.getName())) {
      function.setDoesNotReturn();
      function.addFnAttr(llvm::Attribute::Cold);
    }
  }
}

} // namespace

void emitProgram(ModuleOp program, Emitter &emitter, StepLowering &lowering) {
  for (func::FuncOp function : program.getOps<func::FuncOp>())
    lowering.lowerFunction(function);
  emitEntry(emitter, program.lookupSymbol<func::FuncOp>(plan::kMainFunction));
  passWideCallsInMemory(emitter, emitter.body().getParentOfType<ModuleOp>());
}

std::unique_ptr<llvm::Module> translateControlCode(ModuleOp emitted, llvm::LLVMContext &context) {
  lowerToLLVMDialect(emitted);
  std::unique_ptr<llvm::Module> module = translateToLLVM(emitted, context);
  setLinkage(*module);
  return module;
}

ControlCode generateControlCode(ModuleOp program, const runtime::Layout &layout,
                                llvm::LLVMContext &context) {
  OwningOpRef<ModuleOp> emitted = ModuleOp::create(program.getLoc());
  Emitter emitter(*emitted, layout);
  StepLowering lowering(emitter);
  emitProgram(program, emitter, lowering);
  return {translateControlCode(*emitted, context), std::move(lowering.weights)};
}

} // namespace eddy::codegen::control
