// Compiles for the host the NVVM IR that `--embed-ir` has put into the PTX.
#include "test/gpu/Emulator.h"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/ReplaceConstant.h>
#include <llvm/Support/Base64.h>
#include <llvm/Support/TargetSelect.h>

#include <map>
#include <set>

// The system's own compiler library may lack these.
extern "C" _Float16 __truncsfbf2(float);  // NOLINT(*-reserved-identifier,*-naming)
extern "C" _Float16 __truncdfbf2(double); // NOLINT(*-reserved-identifier,*-naming)

namespace eddy::emulator {
namespace {

using llvm::cantFail;
using llvm::Value;

constexpr unsigned kSharedSpace = 3;
constexpr unsigned kMostFields = 10;

/// Rewrites one function so that it asks the emulator for memory and for what only a GPU has.
class Adapter {
public:
  explicit Adapter(llvm::Function &function) : builder(&function.front().front()) {
    fields = builder.CreateAlloca(builder.getInt64Ty(), builder.getInt32(kMostFields));
    for (llvm::Instruction *step : to_vector(make_pointer_range(instructions(function)))) {
      builder.SetInsertPoint(step);
      adapt(*step);
    }
  }

private:
  void adapt(llvm::Instruction &step) {
    if (isa<llvm::LoadInst, llvm::StoreInst>(step)) {
      uint64_t bytes = step.getDataLayout().getTypeStoreSize(getLoadStoreType(&step));
      bool writes = isa<llvm::StoreInst>(step);
      bool polls = !writes && step.isAtomic();
      check(step.getOperandUse(writes), builder.getInt64(bytes), getLoadStoreAlignment(&step),
            writes  ? Use::Write
            : polls ? Use::AtomicRead
                    : Use::Read);
    } else if (auto *update = dyn_cast<llvm::AtomicRMWInst>(&step)) {
      check(update->getOperandUse(0),
            builder.getInt64(step.getDataLayout().getTypeStoreSize(step.getType())),
            update->getAlign(), Use::AtomicWrite);
    } else if (auto *bulk = dyn_cast<llvm::MemIntrinsic>(&step)) {
      check(bulk->getRawDestUse(), bulk->getLength(), bulk->getDestAlign().valueOrOne(),
            Use::Write);
      if (auto *copy = dyn_cast<llvm::MemTransferInst>(bulk))
        check(copy->getRawSourceUse(), copy->getLength(), copy->getSourceAlign().valueOrOne(),
              Use::Read);
    } else if (auto *call = dyn_cast<llvm::CallInst>(&step);
               call && call->getCalledOperand()->getName().starts_with("llvm.nvvm.")) {
      emulate(*call);
    }
  }

  template <typename Callee>
  Value *callHost(Callee *callee, llvm::Type *result, llvm::ArrayRef<Value *> arguments) {
    auto *type = llvm::FunctionType::get(
        result, llvm::map_to_vector(arguments, std::mem_fn(&Value::getType)), false);
    Value *address = builder.getInt64(reinterpret_cast<uint64_t>(callee));
    return builder.CreateCall(type, builder.CreateIntToPtr(address, builder.getPtrTy()), arguments);
  }

  void check(llvm::Use &address, Value *bytes, llvm::Align alignment, Use use) {
    address.set(callHost(&access, address->getType(),
                         {address, builder.CreateZExt(bytes, builder.getInt64Ty()),
                          builder.getInt64(alignment.value()),
                          builder.getInt32(llvm::to_underlying(use))}));
  }

  void emulate(llvm::CallInst &call) {
    std::string name = call.getCalledOperand()->getName().str();
    Intrinsic intrinsic = findIntrinsic(name);
    require(intrinsic != nullptr, (name + " is not emulated").c_str());
    for (llvm::Use &argument : call.args())
      builder.CreateStore(argument, builder.CreateConstGEP1_32(builder.getInt64Ty(), fields,
                                                               argument.getOperandNo()));
    callHost(intrinsic, builder.getVoidTy(), fields);
    if (!call.getType()->isVoidTy())
      call.replaceAllUsesWith(builder.CreateLoad(call.getType(), fields));
    call.eraseFromParent();
  }

  llvm::IRBuilder<> builder;
  Value *fields;
};

/// Adds a function that takes the kernel's parameters as an array, under the kernel's name.
void wrapKernel(llvm::Function &kernel) {
  llvm::IRBuilder<> builder(kernel.getContext());
  auto *type = llvm::FunctionType::get(builder.getVoidTy(), builder.getPtrTy(), false);
  auto *wrapper =
      llvm::Function::Create(type, llvm::GlobalValue::ExternalLinkage, "", kernel.getParent());
  wrapper->takeName(&kernel);
  kernel.setLinkage(llvm::GlobalValue::InternalLinkage);
  kernel.setCallingConv(llvm::CallingConv::C);
  builder.SetInsertPoint(llvm::BasicBlock::Create(kernel.getContext(), "", wrapper));
  llvm::SmallVector<Value *> arguments;
  for (llvm::Argument &parameter : kernel.args())
    arguments.push_back(builder.CreateLoad(
        parameter.getType(), builder.CreateConstGEP1_32(builder.getInt64Ty(), wrapper->getArg(0),
                                                        parameter.getArgNo())));
  builder.CreateCall(&kernel, arguments);
  builder.CreateRetVoid();
}

std::unique_ptr<llvm::orc::LLJIT> createJit() {
  llvm::InitializeNativeTarget();
  llvm::InitializeNativeTargetAsmPrinter();
  auto machine = cantFail(llvm::orc::JITTargetMachineBuilder::detectHost());
  machine.setCodeGenOptLevel(llvm::CodeGenOptLevel::None);
  auto jit = cantFail(llvm::orc::LLJITBuilder().setJITTargetMachineBuilder(machine).create());
  llvm::orc::SymbolMap symbols;
  auto define = [&](const char *name, auto *function) {
    symbols[jit->mangleAndIntern(name)] = {llvm::orc::ExecutorAddr::fromPtr(function), {}};
  };
  define("cudaGraphSetConditional", &setConditional);
  define("__truncsfbf2", &__truncsfbf2);
  define("__truncdfbf2", &__truncdfbf2);
  cantFail(jit->getMainJITDylib().define(llvm::orc::absoluteSymbols(symbols)));
  return jit;
}

class JitModule : public Module {
public:
  explicit JitModule(llvm::StringRef bitcode) : jit(createJit()) {
    auto context = std::make_unique<llvm::LLVMContext>();
    auto module = cantFail(llvm::parseBitcodeFile({bitcode, "device"}, *context));
    module->setTargetTriple(jit->getTargetTriple());
    module->setDataLayout(jit->getDataLayout());
    std::vector<Variable> found = exposeVariables(*module);
    for (llvm::Function *function : to_vector(make_pointer_range(*module)))
      if (!function->isDeclaration())
        adapt(*function);
    cantFail(jit->addIRModule({std::move(module), std::move(context)}));

    for (auto &[name, function] : functions)
      function.run = cantFail(jit->lookup(name)).toPtr<void(const uint64_t *)>();
    for (const Variable &variable : found) {
      permit(variables.emplace_back(cantFail(jit->lookup(variable.name)).toPtr<char *>(),
                                    variable.bytes),
             variable.sharedBy.empty() ? Space::Global : Space::Shared);
      // What a device function uses, any kernel may.
      bool isForAll = llvm::any_of(
          variable.sharedBy, [&](const std::string &user) { return !functions.contains(user); });
      for (auto &[name, function] : functions)
        if (isForAll || variable.sharedBy.contains(name))
          function.sharedMemory.push_back(variables.back());
    }
  }

  ~JitModule() override { llvm::for_each(variables, forbid); }

  Function *find(const std::string &name) override {
    auto found = functions.find(name);
    return found == functions.end() ? nullptr : &found->second;
  }

private:
  struct Variable {
    std::string name;
    size_t bytes;
    std::set<std::string> sharedBy;
  };

  static std::vector<Variable> exposeVariables(llvm::Module &module) {
    std::vector<Variable> all;
    for (llvm::GlobalVariable &global : module.globals()) {
      global.setName("variable");
      global.setLinkage(llvm::GlobalValue::ExternalLinkage);
      global.setUnnamedAddr(llvm::GlobalValue::UnnamedAddr::None);
      all.push_back(
          {global.getName().str(), module.getDataLayout().getTypeAllocSize(global.getValueType())});
      if (global.getAddressSpace() != kSharedSpace)
        continue;
      llvm::convertUsersOfConstantsToInstructions(&global);
      for (llvm::User *user : global.users())
        all.back().sharedBy.insert(cast<llvm::Instruction>(user)->getFunction()->getName().str());
    }
    return all;
  }

  void adapt(llvm::Function &function) {
    Adapter adapter(function);
    if (function.getCallingConv() != llvm::CallingConv::PTX_Kernel)
      return;
    functions[function.getName().str()] = {
        .parameterCount = function.arg_size(),
        .mostThreads =
            static_cast<unsigned>(function.getFnAttributeAsParsedInteger("nvvm.maxntid"))};
    wrapKernel(function);
  }

  std::unique_ptr<llvm::orc::LLJIT> jit;
  std::map<std::string, Function> functions;
  std::vector<std::span<char>> variables;
};

} // namespace

std::unique_ptr<Module> loadModule(const char *ptx) {
  llvm::StringRef encoded = llvm::StringRef(ptx).split("// NVVM IR: ").second.trim();
  require(!encoded.empty(), "the model must be compiled with --embed-ir");
  std::vector<char> bitcode;
  cantFail(llvm::decodeBase64(encoded, bitcode));
  return std::make_unique<JitModule>(llvm::StringRef(bitcode.data(), bitcode.size()));
}

} // namespace eddy::emulator
