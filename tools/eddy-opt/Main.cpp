// Runs single passes on .mlir files, for tests and for working on the compiler.

#include "compiler/codegen/cpu/Codegen.h"
#include "compiler/codegen/llvm/Lowering.h"
#include "compiler/driver/Dialects.h"
#include "passes/support/Passes.h"

#include <mlir/Tools/mlir-opt/MlirOptMain.h>
#include <mlir/Transforms/Passes.h>

int main(int argc, char **argv) {
  eddy::registerEddyPasses();
  mlir::registerPass([] { return eddy::codegen::cpu::createVectorizeKernelsPass(); });
  mlir::registerPass(eddy::codegen::createLowerMathPass);
  mlir::registerTransformsPasses();
  mlir::DialectRegistry registry = eddy::allDialects();
  return mlir::asMainReturnCode(mlir::MlirOptMain(argc, argv, "eddyc's passes\n", registry));
}
