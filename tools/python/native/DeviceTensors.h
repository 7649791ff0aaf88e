// Outputs that stay on the GPU.
#pragma once

#include "runtime/eddy.h"

#include <nanobind/ndarray.h>

namespace eddy::python {

/// Copies the tensor into device memory that lasts as long as the result, which speaks DLPack.
nanobind::object copyOnDevice(const eddy_value &tensor, nanobind::dlpack::dtype dtype, int gpu);

} // namespace eddy::python
