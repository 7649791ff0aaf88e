#include "compiler/codegen/gpu/DeviceModule.h"

#include "compiler/codegen/control/ControlCode.h"
#include "compiler/codegen/gpu/Commands.h"
#include "compiler/codegen/gpu/DeviceMath.h"
#include "compiler/codegen/gpu/Resident.h"
#include "compiler/codegen/gpu/Resumable.h"
#include "compiler/codegen/llvm/Object.h"
#include "dialects/support/Error.h"
#include "runtime/embedded/Files.h"

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Linker/Linker.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/Base64.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Transforms/Utils/Cloning.h>

using namespace llvm;

namespace eddy::codegen::gpu {
namespace {

/// The first with the tensor core instruction that products use.
constexpr int64_t kOldestArchitecture = 80;
/// Inlining larger parts of the runtime at every step would only slow the driver's compiler.
constexpr unsigned kMostInlinedInstructions = 24;
constexpr unsigned kMostInstructionsToOptimise = 30'000;

/// The oldest PTX that has the architecture, since the driver must know it.
StringRef ptxVersionFor(int64_t number) {
  if (number <= 90)
    return "+ptx78";
  if (number == 100 || number == 101)
    return "+ptx86";
  return number == 120 ? "+ptx87" : number == 110 ? "+ptx90" : "+ptx88";
}

std::unique_ptr<TargetMachine> createMachine(const std::string &architecture, int64_t &number) {
  LLVMInitializeNVPTXTargetInfo();
  LLVMInitializeNVPTXTarget();
  LLVMInitializeNVPTXTargetMC();
  LLVMInitializeNVPTXAsmPrinter();
  Triple triple("nvptx64-nvidia-cuda");
  std::string unused;
  const llvm::Target *target = TargetRegistry::lookupTarget(triple, unused);
  StringRef digits = architecture;
  std::unique_ptr<MCSubtargetInfo> known(target->createMCSubtargetInfo(triple, "", ""));
  // sm_88 needs a newer PTX than its neighbours, and runs the code of sm_86.
  if (!digits.consume_front("sm_") || digits.getAsInteger(10, number) || number == 88 ||
      number < kOldestArchitecture || !known->isCPUStringValid(architecture))
    throw Error("'{}' is not a supported GPU architecture, as sm_80, sm_86 or sm_90 are",
                architecture);
  return std::unique_ptr<TargetMachine>(
      target->createTargetMachine(triple, architecture, ptxVersionFor(number), {}, std::nullopt));
}

/// Loads through it are known to be of global memory, which makes them shorter.
Value *loadArgument(IRBuilder<> &builder, Type *type, Value *field) {
  if (type->isPointerTy())
    return builder.CreateAddrSpaceCast(builder.CreateLoad(builder.getPtrTy(kGlobalSpace), field),
                                       type);
  Type *stored = type->isIntegerTy(1) ? builder.getInt8Ty() : type;
  return builder.CreateTrunc(builder.CreateLoad(stored, field), type);
}

/// Calls `body` with the arguments that lie at its one parameter.
Function *addStep(Function &body) {
  IRBuilder<> builder(body.getContext());
  Function *step =
      Function::Create(FunctionType::get(builder.getVoidTy(), builder.getPtrTy(), false),
                       GlobalValue::InternalLinkage, stepOf(body.getName()), body.getParent());
  step->setConvergent();
  step->addFnAttr(Attribute::NoInline);
  body.addFnAttr(Attribute::AlwaysInline);
  builder.SetInsertPoint(BasicBlock::Create(body.getContext(), "", step));
  SmallVector<Value *> arguments;
  for (Argument &parameter : body.args())
    arguments.push_back(loadArgument(
        builder, parameter.getType(),
        builder.CreatePtrAdd(step->getArg(0), builder.getInt64(parameter.getArgNo() *
                                                               control::Emitter::kFieldBytes))));
  builder.CreateCall(&body, arguments);
  builder.CreateRetVoid();
  return step;
}

void prepare(Function &function) {
  function.removeFnAttr("target-cpu");
  function.removeFnAttr("target-features");
  function.setVisibility(GlobalValue::DefaultVisibility);
  function.setComdat(nullptr);
  if (!function.isDeclaration() && function.getCallingConv() != CallingConv::PTX_Kernel)
    function.setLinkage(GlobalValue::InternalLinkage);
  if (function.getName().starts_with("count.") ||
      (function.getName().starts_with("eddy_rt_") &&
       function.getInstructionCount() > kMostInlinedInstructions)) {
    function.removeFnAttr(Attribute::AlwaysInline);
    function.addFnAttr(Attribute::NoInline);
  }
}

/// The pool calls its allocator through pointers, and the device has only one. A single indirect
/// call would have the assembler save registers around all calls.
void callDirectly(Module &module) {
  DenseMap<FunctionType *, Function *> byType;
  for (Function &function : module)
    if (function.hasAddressTaken()) {
      byType[function.getFunctionType()] = &function;
      function.replaceAllUsesWith(ConstantExpr::getIntToPtr(
          ConstantInt::get(Type::getInt64Ty(module.getContext()), 1), function.getType()));
    }
  for (Function &function : module)
    for (Instruction &instruction : instructions(function))
      if (auto *call = dyn_cast<CallInst>(&instruction); call && call->isIndirectCall())
        call->setCalledFunction(byType.at(call->getFunctionType()));
}

} // namespace

DeviceModule::DeviceModule(const Options &options, LLVMContext &context)
    : options(options), machine(createMachine(options.architecture, number)),
      module(cantFail(parseBitcodeFile({runtime::embeddedFile("device.bc"), "runtime"}, context))) {
  module->setModuleIdentifier("eddy");
}

std::unique_ptr<Module> DeviceModule::translate(mlir::ModuleOp source) {
  // Loads and stores take their alignment from it.
  source->setAttr(mlir::LLVM::LLVMDialect::getDataLayoutAttrName(),
                  mlir::StringAttr::get(source.getContext(), module->getDataLayoutStr()));
  lowerToLLVMDialect(source);
  std::unique_ptr<Module> translated = translateToLLVM(source, module->getContext());
  translated->setTargetTriple(module->getTargetTriple());
  return translated;
}

void DeviceModule::addKernels(mlir::ModuleOp kernels) {
  std::unique_ptr<Module> translated = translate(kernels);
  for (Function &function : *translated)
    if (!function.isDeclaration())
      function.setConvergent();
  Linker::linkModules(*module, std::move(translated));
}

void DeviceModule::addControl(mlir::ModuleOp control) {
  std::unique_ptr<Module> translated = translate(control);
  // Every suspension must be in the one function that can be resumed.
  InlineFunctionInfo unused;
  Function *main = translated->getFunction(control::symbolOf(plan::kMainFunction));
  InlineFunction(cast<CallBase>(*main->user_back()), unused);
  main->eraseFromParent();
  Linker::linkModules(*module, std::move(translated));
}

std::string DeviceModule::addEntry(StringRef kernel, const Grid &grid) {
  IRBuilder<> builder(module->getContext());
  Function *step = addStep(*module->getFunction(kernel));
  auto *type = FunctionType::get(builder.getVoidTy(),
                                 {builder.getPtrTy(), builder.getInt64Ty(), builder.getPtrTy()},
                                 /*isVarArg=*/false);
  Function *entry = Function::Create(type, GlobalValue::ExternalLinkage, "run_" + kernel, *module);
  entry->setCallingConv(CallingConv::PTX_Kernel);
  entry->setConvergent();
  entry->addFnAttr("nvvm.maxntid", std::to_string(runtime::gpu::kBlockThreads));
  // Left to itself, the assembler spills a register or two to fit one more block.
  if (grid.isTiled)
    entry->addFnAttr("nvvm.minctasm", "1");
  auto newBlock = [&] { return BasicBlock::Create(module->getContext(), "", entry); };
  builder.SetInsertPoint(newBlock());
  Value *due = builder.CreateLoad(
      builder.getInt64Ty(),
      builder.CreatePtrAdd(entry->getArg(0),
                           builder.getInt64(inProgress(offsetof(runtime::gpu::Progress, due)))));
  BasicBlock *work = newBlock(), *done = newBlock();
  builder.CreateCondBr(builder.CreateICmpEQ(due, entry->getArg(1)), work, done);
  builder.SetInsertPoint(work);
  builder.CreateCall(step, entry->getArg(2));
  builder.CreateBr(done);
  builder.SetInsertPoint(done);
  builder.CreateRetVoid();
  return entry->getName().str();
}

void DeviceModule::addSteps(const Batches &batches, const StringMap<Grid> &grids,
                            int64_t argumentStart) {
  if (options.uses(Technique::Resident))
    completeResidentKernel(*module, batches, grids, argumentStart);
  else
    module->getFunction(kResidentKernel)->eraseFromParent();
}

int64_t DeviceModule::finish(int64_t frameStart) {
  useDeviceMath(*module);
  llvm::for_each(*module, prepare);
  // `makeResumable` changes what it reads and writes. While it is weak, its caller assumes nothing.
  Function *control = module->getFunction(control::kEntry);
  control->setLinkage(GlobalValue::WeakAnyLinkage);
  control->addFnAttr(Attribute::NoInline);
  if (control->getInstructionCount() > kMostInstructionsToOptimise)
    control->addFnAttr(Attribute::OptimizeNone);
  optimise(*module, *machine, "globaldce");
  callDirectly(*module);
  // LLVM must not cut a kernel's shared array into several.
  auto shared = to_vector(
      make_filter_range(make_pointer_range(module->globals()), [](GlobalVariable *global) {
        return global->getAddressSpace() == kSharedSpace;
      }));
  for (GlobalVariable *array : shared)
    array->setLinkage(GlobalValue::ExternalLinkage);
  optimise(*module, *machine, "default<O2>");
  for (GlobalVariable *array : shared)
    array->setLinkage(GlobalValue::InternalLinkage);

  int64_t frameBytes = makeResumable(*control, frameStart);
  control->setLinkage(GlobalValue::InternalLinkage);
  optimise(*module, *machine, "globaldce");
  std::string faults;
  raw_string_ostream stream(faults);
  if (verifyModule(*module, &stream))
    throw Error("internal error: the device code is invalid: {}", faults);
  return frameBytes;
}

std::pair<std::string, std::string> DeviceModule::emitPtx() {
  std::string resident;
  if (Function *kernel = module->getFunction(kResidentKernel)) {
    std::unique_ptr<Module> alone = CloneModule(*module);
    keepOnlyResidentKernel(*alone);
    resident = emit(*alone);
    kernel->eraseFromParent();
    if (!options.usesGraph)
      module->getFunction("eddy_control")->eraseFromParent();
  }
  for (Function &function : *module)
    if (function.getName().starts_with(stepOf(""))) {
      function.removeFnAttr(Attribute::NoInline);
      function.addFnAttr(Attribute::AlwaysInline);
    }
  return {emit(*module), resident};
}

std::string DeviceModule::emit(Module &image) {
  optimise(image, *machine, "globaldce,always-inline,globaldce");
  std::string comment;
  if (options.embedsIr) {
    std::string bitcode;
    raw_string_ostream stream(bitcode);
    WriteBitcodeToFile(image, stream);
    comment = "// NVVM IR: " + encodeBase64(bitcode) + "\n";
  }
  SmallString<0> ptx;
  raw_svector_ostream stream(ptx);
  legacy::PassManager emitter;
  machine->addPassesToEmitFile(emitter, stream, nullptr, CodeGenFileType::AssemblyFile);
  emitter.run(image);
  return std::string(ptx) + comment;
}

std::string withoutConditions(const std::string &ptx) {
  size_t start = ptx.find(".extern .func cudaGraphSetConditional");
  if (start == std::string::npos)
    return ptx;
  size_t name = ptx.find(".func", start), end = ptx.find(';', start);
  return ptx.substr(0, start) + ptx.substr(name, end - name) + "{\n\tret;\n}" + ptx.substr(end + 1);
}

} // namespace eddy::codegen::gpu
