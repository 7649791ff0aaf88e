// What other operators share with Cast.
#pragma once

#include "compiler/frontend/onnx/emit/Tensor.h"

namespace eddy::importer {

/// Checks that each string is a number, and reads it in a type from which the conversion to `type`
/// loses nothing more than it must.
Tensor parseNumbers(const Tensor &strings, ElementType type);

} // namespace eddy::importer
