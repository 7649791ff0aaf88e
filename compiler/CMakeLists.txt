eddy_add_folder(target USES dialects/support LINKS eddy_runtime_files)

eddy_add_folder(codegen/llvm USES compiler/target passes/support)
eddy_add_folder(codegen/loops USES compiler/codegen/llvm)
eddy_add_folder(codegen/control USES compiler/codegen/llvm)
eddy_add_folder(codegen/cpu USES compiler/codegen/loops compiler/codegen/control)
eddy_add_folder(codegen/gpu USES compiler/codegen/loops compiler/codegen/control)

eddy_add_folder(artifact USES compiler/codegen/control)
eddy_add_folder(constants USES compiler/artifact)

eddy_add_folder(frontend/support USES compiler/artifact)
eddy_add_folder(frontend/mlir USES compiler/frontend/support LINKS onnx)
# ONNX's headers and the importer's own are most of what an operator family has to parse.
eddy_add_folder(frontend/onnx USES compiler/frontend/support LINKS onnx
  PRECOMPILE <onnx/defs/schema.h> <dialects/nn/Ops.h> <compiler/frontend/onnx/operators/Expansion.h>)
eddy_add_folder(frontend/generator USES compiler/frontend/onnx)

eddy_add_folder(driver USES compiler/frontend/mlir compiler/frontend/generator compiler/constants
  compiler/codegen/cpu compiler/codegen/gpu ${EDDY_STAGES})
