file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(eddy_onnx STATIC ${sources})
target_link_libraries(eddy_onnx PUBLIC eddy_dialects onnx)
# Parsing ONNX's and the importer's own headers is most of the cost of an operator family.
target_precompile_headers(eddy_onnx PRIVATE
  <mlir/Dialect/Math/IR/Math.h> <mlir/Dialect/SCF/IR/SCF.h> <onnx/defs/schema.h>
  [["compiler/onnx/operators/Expansion.h"]])
