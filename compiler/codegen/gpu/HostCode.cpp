#include "compiler/codegen/gpu/HostCode.h"

#include "compiler/codegen/control/ControlCode.h"
#include "compiler/codegen/llvm/Constants.h"
#include "compiler/codegen/llvm/Object.h"

namespace eddy::codegen::gpu {
namespace {

using llvm::Constant;

// The constants below spell these out field by field.
static_assert(sizeof(runtime::gpu::Kernel) == 16 && sizeof(runtime::gpu::Program) == 144);

void describe(llvm::Module &module, const Description &program) {
  Constants make(module);
  llvm::SmallVector<Constant *> kernels, hostBatches;
  for (const auto &[name, grid] : program.kernels)
    kernels.push_back(make.record({make.text(name), make.int64(grid.blocks)}));
  for (const std::string &name : program.hostBatches)
    hostBatches.push_back(module.getFunction(name));
  llvm::ArrayRef nodeFields(reinterpret_cast<const int64_t *>(program.nodes.data()),
                            program.nodes.size() * sizeof(runtime::gpu::Node) / sizeof(int64_t));
  auto image = [&](const Image &given) {
    auto bytes = [&](const std::string &contents) -> Constant * {
      if (contents.empty())
        return make.null();
      auto *global = llvm::cast<llvm::GlobalVariable>(make.text(contents));
      global->setAlignment(llvm::Align(alignof(int64_t)));
      return global;
    };
    return make.record({bytes(given.ptx), bytes(given.cubin)});
  };
  llvm::GlobalVariable *described = make.global(
      make.record({image(program.launched), image(program.graph), image(program.resident),
                   make.int64(program.residentBlocks), make.int64(program.capability),
                   make.int64(program.weightBytes), make.int64(program.arenaBytes),
                   make.int64(program.mailboxBytes), make.int64(program.argumentBytes),
                   make.int64(program.frameBytes), make.global(make.record(kernels)),
                   make.int64(std::ssize(kernels)), make.integers(nodeFields),
                   make.int64(std::ssize(program.nodes)), make.global(make.record(hostBatches))}));
  described->setName("eddy_model_gpu");
  described->setLinkage(llvm::GlobalValue::ExternalLinkage);
  described->setVisibility(llvm::GlobalValue::HiddenVisibility);
}

} // namespace

Object HostCode::compile(const Description &description, const Target &target) {
  emitter.beginFunction(control::kEntry, {emitter.pointerType(), emitter.pointerType()}, {});
  emitter.callRuntime("gpu_main", {}, {});
  mlir::func::ReturnOp::create(emitter);
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> code = control::translateControlCode(*module, context);
  describe(*code, description);
  return compileToObject(*code, target);
}

} // namespace eddy::codegen::gpu
