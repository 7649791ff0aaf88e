// Where a thread is in its grid.
#pragma once

#include "runtime/gpu/Program.h"

namespace eddy::runtime::gpu {

inline int64_t threadInBlock() { return __nvvm_read_ptx_sreg_tid_x(); }
inline int64_t blockInGrid() { return __nvvm_read_ptx_sreg_ctaid_x(); }
inline int64_t blockCount() { return __nvvm_read_ptx_sreg_nctaid_x(); }
inline int64_t threadInGrid() { return blockInGrid() * kBlockThreads + threadInBlock(); }
inline int64_t threadCount() { return blockCount() * kBlockThreads; }

} // namespace eddy::runtime::gpu
