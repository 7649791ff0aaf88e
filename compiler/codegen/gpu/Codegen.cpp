#include "compiler/codegen/gpu/Codegen.h"

#include "compiler/codegen/control/ControlCode.h"
#include "compiler/codegen/gpu/Assembler.h"
#include "compiler/codegen/gpu/Commands.h"
#include "compiler/codegen/gpu/DeviceModule.h"
#include "compiler/codegen/gpu/HostCode.h"
#include "compiler/codegen/gpu/kernels/Kernels.h"
#include "compiler/codegen/llvm/Lowering.h"

using namespace mlir;

namespace eddy::codegen::gpu {

Code generateCode(ModuleOp program, const Options &options, const Target &host) {
  llvm::LLVMContext context;
  DeviceModule device(options, context);
  auto main = program.lookupSymbol<func::FuncOp>(plan::kMainFunction);
  auto kernels = program.lookupSymbol<ModuleOp>(plan::kKernelModule);
  llvm::StringMap<Grid> grids = mapToThreads(kernels, options);
  device.addKernels(kernels);

  OwningOpRef<ModuleOp> control = ModuleOp::create(program.getLoc());
  // The host and the device read each other's structures, so those are alike.
  control::Emitter emitter(*control, host.platform->layout());
  HostCode hostCode(program.getLoc(), emitter.layout);
  CommandLowering lowering(emitter, hostCode.batches(), main);
  control::emitProgram(program, emitter, lowering);
  device.addControl(*control);

  Schedule schedule = scheduleBatches(main, lowering.batches);
  Description description{.capability = device.capability(),
                          .weightBytes = static_cast<int64_t>(totalBytes(lowering.weights)),
                          .arenaBytes =
                              program->getAttrOfType<IntegerAttr>(plan::kArenaBytes).getInt(),
                          .mailboxBytes = lowering.mailboxBytes,
                          .argumentBytes = lowering.argumentBytes,
                          .nodes = schedule.nodes,
                          .hostBatches = lowering.hostBatches};
  bool isBounded = true;
  for (const std::string &kernel : schedule.kernels) {
    Grid grid = grids.lookup(kernel);
    description.kernels.emplace_back(device.addEntry(kernel, grid), grid);
    description.residentBlocks = std::max(description.residentBlocks, grid.blocks);
    isBounded &= grid.blocks > 0;
  }
  description.residentBlocks = isBounded ? std::max<int64_t>(description.residentBlocks, 1) : 0;
  device.addSteps(lowering.batches, grids, lowering.argumentStart());
  description.frameBytes = device.finish(lowering.argumentStart() + lowering.argumentBytes);
  auto [launched, resident] = device.emitPtx();
  description.launched.ptx = withoutConditions(launched);
  description.graph.ptx = options.usesGraph ? launched : "";
  description.resident.ptx = withoutConditions(resident);
  if (options.assembles)
    assemble({&description.launched, &description.graph, &description.resident},
             options.architecture);
  return {options.usesGraph ? launched : description.launched.ptx, description.resident.ptx,
          hostCode.compile(description, host), std::move(lowering.weights)};
}

} // namespace eddy::codegen::gpu
