// Turns control code into a coroutine, which yields while its commands run.
#pragma once

#include <llvm/IR/Function.h>

namespace eddy::codegen::gpu {

/// Makes control code return at each call of `kSuspend`, and go on from there when it is next
/// called with the same arguments. Values wait in a frame that starts `frameStart` bytes into the
/// state. Returns the frame's size.
int64_t makeResumable(llvm::Function &control, int64_t frameStart);

} // namespace eddy::codegen::gpu
