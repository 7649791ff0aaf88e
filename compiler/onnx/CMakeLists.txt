# ONNX's headers and the importer's own are most of what an operator family has to parse.
eddy_add_library(eddy_onnx eddy_dialects onnx
  PRECOMPILE <onnx/defs/schema.h> <dialects/nn/Ops.h> <compiler/onnx/operators/Expansion.h>)
