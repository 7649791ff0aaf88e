#include "compiler/artifact/EntryPoints.h"

#include "compiler/artifact/Footprint.h"
#include "compiler/artifact/Ports.h"
#include "compiler/codegen/control/ControlCode.h"
#include "compiler/codegen/llvm/Constants.h"
#include "compiler/codegen/llvm/Object.h"
#include "dialects/support/Error.h"
#include "runtime/eddy.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Target/TargetMachine.h>

namespace eddy::artifact {
namespace {

using llvm::Constant;

int32_t kindOf(const Port &port) {
  bool byString = port.keyType == EDDY_STRING;
  if (port.kind == Port::Kind::Map)
    return byString ? EDDY_MAP_BY_STRING : EDDY_MAP_BY_INT64;
  if (port.kind == Port::Kind::MapSequence)
    return byString ? EDDY_MAP_SEQUENCE_BY_STRING : EDDY_MAP_SEQUENCE_BY_INT64;
  return isSequence(port) ? EDDY_SEQUENCE : EDDY_TENSOR;
}

/// The ports as the main function has them, with vectors in the place of maps.
std::vector<Port> withoutMaps(const std::vector<Port> &ports) {
  std::vector<Port> parts;
  for (const Port &port : ports) {
    auto addVector = [&](int32_t type) {
      parts.push_back({port.name, Port::Kind::Tensor, type, std::vector<Port::Dimension>(1)});
    };
    if (!holdsMaps(port)) {
      parts.push_back(port);
      continue;
    }
    addVector(port.keyType);
    if (isSequence(port))
      addVector(EDDY_INT64);
    addVector(port.elementType);
  }
  return parts;
}

/// Spells out the structures of runtime/core/Model.h field by field, for the target to lay out.
class EntryPointEmitter : codegen::Constants {
public:
  EntryPointEmitter(llvm::Module &module, const Artifact &artifact)
      : Constants(module), artifact(artifact), builder(module.getContext()),
        pointer(builder.getPtrTy()), status(builder.getInt32Ty()),
        size(module.getDataLayout().getIntPtrType(module.getContext())),
        nothing(builder.getVoidTy()) {}

  void emit(const std::optional<WeightFile> &weightFile) {
    Constant *maps = describeMaps();
    Constant *states = describeStates();
    Constant *model = describeModel(describeWeights(weightFile), maps, states);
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
    if (artifact.signature.isStateful())
      emitStateFunctions(states);
    if (artifact.signature.isGenerator)
      forward("on_token", nothing, {pointer, pointer, pointer});
    // Each of the two starts with a signature.
    define("signature", pointer, {});
    builder.CreateRet(maps->isNullValue() ? model : maps);
  }

private:
  bool isProfiled() const { return !artifact.profile.empty(); }

  Constant *count(size_t number) { return llvm::ConstantInt::get(size, number); }

  Constant *describePort(const Port &port) {
    const std::vector<Port::Dimension> *shape = fixedShape(port);
    llvm::SmallVector<Constant *> dims;
    if (shape)
      for (const Port::Dimension &dimension : *shape)
        dims.push_back(record({int64(dimension.size.value_or(-1)), text(dimension.name)}));
    return record({text(port.name), int32(kindOf(port)), int32(isOptional(port)),
                   int32(port.elementType), int32(shape ? std::ssize(dims) : -1),
                   global(record(dims)), int64(port.position)});
  }

  Constant *describePorts(const std::vector<Port> &ports) {
    return global(
        record(llvm::map_to_vector(ports, [&](auto &port) { return describePort(port); })));
  }

  Constant *describeSignature(const std::vector<Port> &inputs, const std::vector<Port> &outputs) {
    return record({int64(EDDY_ABI_VERSION), count(inputs.size()), describePorts(inputs),
                   count(outputs.size()), describePorts(outputs)});
  }

  Constant *describeMaps() {
    const Signature &signature = artifact.signature;
    if (llvm::none_of(signature.inputs, holdsMaps) && llvm::none_of(signature.outputs, holdsMaps))
      return null();
    return global(record({describeSignature(signature.inputs, signature.outputs),
                          declare("eddy_rt_take_maps", nothing, {pointer, pointer}),
                          declare("eddy_rt_publish_maps", pointer, {pointer, pointer})}));
  }

  Constant *describeStates() {
    if (!artifact.signature.isStateful())
      return null();
    std::vector<Port> ports;
    llvm::SmallVector<int64_t> axes;
    for (const StatePort &state : artifact.signature.states) {
      ports.push_back(state.port);
      axes.push_back(state.growingAxis.value_or(-1));
    }
    return global(record({count(ports.size()), describePorts(ports), integers(axes),
                          module.getOrInsertGlobal("eddy_rt_state_hooks", size)}));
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

  Constant *describeModel(Constant *weights, Constant *maps, Constant *states) {
    std::vector<Port> inputs = withoutMaps(artifact.signature.inputs);
    std::vector<Port> outputs = withoutMaps(artifact.signature.outputs);
    std::string boxed;
    for (const Port &port : outputs)
      boxed += port.kind == Port::Kind::BoxedTensor ? '\1' : '\0';
    Constant *signature = describeSignature(inputs, outputs);
    llvm::SmallVector<Constant *> variants;
    for (auto [number, target] : llvm::enumerate(artifact.variants)) {
      using namespace codegen::control;
      Constant *main =
          declare(kEntry.str() + variantSuffix(number), nothing, {pointer, pointer, pointer});
      variants.push_back(record({text(target.features), main}));
    }
    Constant *intern = null();
    if (llvm::any_of(inputs, [](const Port &port) { return port.elementType == EDDY_STRING; }))
      intern = declare("eddy_rt_intern", builder.getInt64Ty(), {pointer, pointer});
    Constant *accelerator =
        artifact.onGpu ? module.getOrInsertGlobal("eddy_rt_accelerator", size) : null();
    Constant *model =
        record({signature, global(record(variants)), int64(std::ssize(variants)),
                int64(artifact.arenaBytes), int64(stackBytes(artifact)), text(boxed), weights,
                describeStrings(artifact.signature.strings), intern, accelerator, maps, states});
    if (std::cmp_not_equal(
            module.getDataLayout().getTypeAllocSize(model->getType()).getFixedValue(),
            artifact.platform().layout().model))
      throw Error("internal error: the runtime for {} has another model", artifact.platform().name);
    return global(model);
  }

  llvm::Function *addFunction(const std::string &name, llvm::Type *result,
                              llvm::ArrayRef<llvm::Type *> parameters, bool isVariadic = false) {
    return llvm::Function::Create(llvm::FunctionType::get(result, parameters, isVariadic),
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
                                          llvm::ArrayRef<llvm::Type *> parameters,
                                          bool isVariadic = false) {
    llvm::Function *function =
        addFunction(artifact.prefix + "_" + suffix, result, parameters, isVariadic);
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

  void emitStateFunctions(Constant *states) {
    forward("reset", status, {pointer});
    forward("read_state", status, {pointer, pointer, size});
    forward("write_state", status, {pointer, pointer, size});
    returnRuntimeCall(isProfiled() ? "profiled_fork" : "fork",
                      define("fork", status, {pointer, pointer, pointer}));
    define("states", pointer, {});
    builder.CreateRet(states);
  }

  /// Every target that has a header passes pointers to a variadic function as to any other, and
  /// this way the code does not grow with their number.
  void emitRun() {
    constexpr int64_t kListWords = 4;
    llvm::Value *context = define("run", status, {pointer}, /*isVariadic=*/true)[0];
    builder.GetInsertBlock()->getParent()->addFnAttr(llvm::Attribute::NoImplicitFloat);
    llvm::Value *list = builder.CreateAlloca(builder.getInt64Ty(), int64(kListWords));
    builder.CreateIntrinsic(llvm::Intrinsic::vastart, {pointer}, {list});
    returnRuntimeCall("run_arguments", {context, list});
  }

  const Artifact &artifact;
  llvm::IRBuilder<> builder;
  llvm::Type *pointer;
  llvm::Type *status;
  llvm::Type *size;
  llvm::Type *nothing;
};

} // namespace

std::string compileEntryPoints(const Artifact &artifact,
                               const std::optional<WeightFile> &weightFile) {
  llvm::LLVMContext context;
  llvm::Module module("entry points", context);
  Target target = artifact.variants.front().baseline();
  module.setDataLayout(target.createMachine()->createDataLayout());
  EntryPointEmitter(module, artifact).emit(weightFile);
  return codegen::compileToObject(module, target).bytes;
}

} // namespace eddy::artifact
