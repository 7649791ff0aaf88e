// Scalar arithmetic that several families of operators use.
#pragma once

#include "compiler/frontend/onnx/emit/Scalar.h"

namespace eddy::importer {

/// As Pow computes it, in the type of `base`. Common constant exponents need no library call.
Scalar power(const Scalar &base, const Scalar &exponent);

/// If `type` is an integer type, `value` truncated and brought into its range. Otherwise `value`.
Scalar saturated(const Scalar &value, ElementType type);

} // namespace eddy::importer
