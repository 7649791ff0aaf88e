// Runs single passes on .mlir files, for tests and for working on the compiler.

#include "compiler/Dialects.h"
#include "compiler/cpu/Codegen.h"
#include "passes/Passes.h"

#include <mlir/Tools/mlir-opt/MlirOptMain.h>
#include <mlir/Transforms/Passes.h>

int main(int argc, char **argv) {
  eddy::registerEddyPasses();
  eddy::cpu::registerCpuPasses();
  mlir::registerTransformsPasses();
  mlir::DialectRegistry registry = eddy::allDialects();
  return mlir::asMainReturnCode(mlir::MlirOptMain(argc, argv, "eddyc's passes\n", registry));
}
