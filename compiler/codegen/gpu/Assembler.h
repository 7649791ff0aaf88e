// Machine code from NVIDIA's assembler, which saves the driver compiling PTX.
#pragma once

#include <llvm/ADT/ArrayRef.h>

#include <string>

namespace eddy::codegen::gpu {

/// Either may be empty.
struct Image {
  std::string ptx, cubin;
};

/// Does nothing unless `ptxas` is on the path. Throws `Error` if that refuses the code.
void assemble(llvm::ArrayRef<Image *> images, const std::string &architecture);

} // namespace eddy::codegen::gpu
