#include "compiler/link/EntryPoints.h"

#include "compiler/cpu/Object.h"
#include "compiler/link/Constants.h"
#include "compiler/link/Ports.h"
#include "compiler/link/StackSize.h"
#include "runtime/Model.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/Target/TargetMachine.h>

namespace eddy::link {
namespace {

using llvm::Constant;

// The constants below spell these out field by field.
static_assert(sizeof(eddy_dimension) == 16 && sizeof(eddy_port) == 40);
static_assert(sizeof(eddy_signature) == 40 && sizeof(runtime::Model) == 152);

std::string featureList(const cpu::Target &target) {
  std::string list = ",";
  std::unique_ptr<llvm::TargetMachine> machine = target.createMachine();
  for (const auto &feature : machine->getMCSubtargetInfo()->getEnabledProcessorFeatures())
    list += std::string(feature.Key) + ",";
  return list;
}

class EntryPointEmitter : Constants {
public:
  EntryPointEmitter(llvm::Module &module, const Artifact &artifact)
      : Constants(module), artifact(artifact), builder(module.getContext()),
        pointer(builder.getPtrTy()), status(builder.getInt32Ty()), size(builder.getInt64Ty()),
        nothing(builder.getVoidTy()) {}

  void emit(const cpu::Target &target, const std::optional<WeightFile> &weightFile) {
    Constant *model = describeModel(target, describeWeights(weightFile));
    auto arguments = define("create", status, {pointer, pointer});
    returnRuntimeCall(isProfiled() ? "profiled_create" : "create",
                      {model, arguments[0], arguments[1]});
    forward("destroy", nothing, {pointer});
    forward("run_values", status, {pointer, pointer, size, pointer, size});
    forward("message", pointer, {pointer});
    forward("cancel", nothing, {pointer});
    forward("clear_cancel", nothing, {pointer});
    if (isProfiled())
      forward("profile", pointer, {pointer});
    emitRun();
    // The signature is the descriptor's first field.
    define("signature", pointer, {});
    builder.CreateRet(model);
  }

private:
  bool isProfiled() const { return !artifact.profile.empty(); }

  Constant *describePort(const Port &port) {
    const std::vector<Port::Dimension> *shape = fixedShape(port);
    llvm::SmallVector<Constant *> dims;
    if (shape)
      for (const Port::Dimension &dimension : *shape)
        dims.push_back(record({int64(dimension.size.value_or(-1)), text(dimension.name)}));
    return record({text(port.name), int32(isSequence(port) ? EDDY_SEQUENCE : EDDY_TENSOR),
                   int32(isOptional(port)), int32(port.elementType),
                   int32(shape ? std::ssize(dims) : -1), global(record(dims)),
                   int64(port.position)});
  }

  Constant *describePorts(const std::vector<Port> &ports) {
    return global(
        record(llvm::map_to_vector(ports, [&](auto &port) { return describePort(port); })));
  }

  Constant *describeWeights(const std::optional<WeightFile> &file) {
    if (!file)
      return record({module.getOrInsertGlobal("eddy_model_weights", size), null(), null()});
    auto words = std::bit_cast<std::array<uint64_t, 9>>(file->expected);
    Constant *expected = llvm::ConstantDataArray::get(module.getContext(), llvm::ArrayRef(words));
    return record({null(), text(file->name), global(expected)});
  }

  Constant *describeStrings(llvm::ArrayRef<std::string> strings) {
    std::string bytes;
    llvm::SmallVector<int64_t> starts{0};
    for (const std::string &string : strings)
      starts.push_back(std::ssize(bytes += string));
    auto sorted = llvm::to_vector(llvm::seq<int64_t>(std::ssize(strings)));
    std::ranges::sort(sorted, {}, [&](int64_t handle) {
      return std::pair(strings[handle].size(), llvm::StringRef(strings[handle]));
    });
    return record({int64(std::ssize(strings)), integers(starts), text(bytes), integers(sorted)});
  }

  Constant *describeModel(const cpu::Target &target, Constant *weights) {
    const std::vector<Port> &inputs = artifact.signature.inputs;
    std::vector<Port> outputs = artifact.signature.outputs;
    std::string boxed;
    for (auto [position, port] : llvm::enumerate(outputs)) {
      port.position = position;
      boxed += port.kind == Port::Kind::BoxedTensor ? '\1' : '\0';
    }
    Constant *signature =
        record({int64(EDDY_ABI_VERSION), int64(inputs.size()), describePorts(inputs),
                int64(outputs.size()), describePorts(outputs)});
    Constant *main = declare(isProfiled() ? "eddy_rt_profiled_main" : "eddy_model_main", nothing,
                             {pointer, pointer, pointer});
    Constant *intern = null();
    if (llvm::any_of(inputs, [](const Port &port) { return port.elementType == EDDY_STRING; }))
      intern = declare("eddy_rt_intern", size, {pointer, pointer, size});
    Constant *accelerator =
        artifact.onGpu ? module.getOrInsertGlobal("eddy_rt_accelerator", size) : null();
    return global(record({signature, main, int64(artifact.arenaBytes), int64(stackBytes(artifact)),
                          text(boxed), text(featureList(target)), weights,
                          describeStrings(artifact.signature.strings), intern, accelerator}));
  }

  llvm::Function *addFunction(const std::string &name, llvm::Type *result,
                              llvm::ArrayRef<llvm::Type *> parameters) {
    return llvm::Function::Create(llvm::FunctionType::get(result, parameters, /*isVarArg=*/false),
                                  llvm::GlobalValue::ExternalLinkage, name, module);
  }

  llvm::Function *declare(const std::string &name, llvm::Type *result,
                          llvm::ArrayRef<llvm::Type *> parameters) {
    llvm::Function *function = addFunction(name, result, parameters);
    function->setVisibility(llvm::GlobalValue::HiddenVisibility);
    return function;
  }

  /// Starts the body of an exported function, and returns its arguments.
  llvm::SmallVector<llvm::Value *> define(const std::string &suffix, llvm::Type *result,
                                          llvm::ArrayRef<llvm::Type *> parameters) {
    llvm::Function *function = addFunction(artifact.prefix + "_" + suffix, result, parameters);
    builder.SetInsertPoint(llvm::BasicBlock::Create(module.getContext(), "", function));
    return llvm::SmallVector<llvm::Value *>(llvm::make_pointer_range(function->args()));
  }

  void returnRuntimeCall(const std::string &suffix, llvm::ArrayRef<llvm::Value *> arguments) {
    llvm::Type *result = builder.getCurrentFunctionReturnType();
    auto types =
        llvm::map_to_vector(arguments, [](llvm::Value *value) { return value->getType(); });
    llvm::Value *call = builder.CreateCall(declare("eddy_rt_" + suffix, result, types), arguments);
    builder.CreateRet(result->isVoidTy() ? nullptr : call);
  }

  void forward(const std::string &suffix, llvm::Type *result,
               llvm::ArrayRef<llvm::Type *> parameters) {
    returnRuntimeCall(suffix, define(suffix, result, parameters));
  }

  llvm::Value *spill(llvm::ArrayRef<llvm::Value *> pointers) {
    llvm::Value *array = builder.CreateAlloca(pointer, int64(pointers.size()));
    for (auto [index, value] : llvm::enumerate(pointers))
      builder.CreateStore(value, builder.CreateConstGEP1_64(pointer, array, index));
    return array;
  }

  void emitRun() {
    size_t inputs = artifact.signature.inputs.size();
    size_t outputs = artifact.signature.outputs.size();
    auto arguments = define("run", status, std::vector(1 + inputs + outputs, pointer));
    llvm::ArrayRef<llvm::Value *> all = arguments;
    returnRuntimeCall("run", {all[0], spill(all.slice(1, inputs)), spill(all.take_back(outputs))});
  }

  const Artifact &artifact;
  llvm::IRBuilder<> builder;
  llvm::Type *pointer;
  llvm::Type *status;
  llvm::Type *size;
  llvm::Type *nothing;
};

} // namespace

std::string compileEntryPoints(const Artifact &artifact, const cpu::Target &target,
                               const std::optional<WeightFile> &weightFile) {
  llvm::LLVMContext context;
  llvm::Module module("entry points", context);
  module.setDataLayout(target.createMachine()->createDataLayout());
  EntryPointEmitter(module, artifact).emit(target, weightFile);
  return cpu::compileToObject(module, target.baseline());
}

} // namespace eddy::link
