#include "compiler/codegen/gpu/HostCode.h"

#include "compiler/codegen/control/ControlCode.h"
#include "compiler/codegen/llvm/Constants.h"
#include "compiler/codegen/llvm/Object.h"

namespace eddy::codegen::gpu {
namespace {

using llvm::Constant;

// The constants below spell these out field by field.
static_assert(sizeof(runtime::gpu::Kernel) == 24 && sizeof(runtime::gpu::Program) == 104);

void describe(llvm::Module &module, const Description &program) {
  Constants make(module);
  llvm::SmallVector<Constant *> kernels, hostBatches;
  for (const auto &[name, grid] : program.kernels)
    kernels.push_back(
        make.record({make.text(name), make.int64(grid.blocks), make.int64(grid.threads)}));
  for (const std::string &name : program.hostBatches)
    hostBatches.push_back(module.getFunction(name));
  llvm::ArrayRef nodeFields(reinterpret_cast<const int64_t *>(program.nodes.data()),
                            program.nodes.size() * sizeof(runtime::gpu::Node) / sizeof(int64_t));
  llvm::GlobalVariable *described = make.global(make.record(
      {make.text(program.ptx), program.graphPtx.empty() ? make.null() : make.text(program.graphPtx),
       make.int64(program.capability), make.int64(program.weightBytes),
       make.int64(program.arenaBytes), make.int64(program.mailboxBytes),
       make.int64(program.argumentBytes), make.int64(program.frameBytes),
       make.global(make.record(kernels)), make.int64(std::ssize(kernels)),
       make.integers(nodeFields), make.int64(std::ssize(program.nodes)),
       make.global(make.record(hostBatches))}));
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
