// The bits of scalars.
#pragma once

#include "compiler/frontend/onnx/emit/Scalar.h"

namespace eddy::importer {

Scalar operator&(Scalar lhs, Scalar rhs);
Scalar operator|(Scalar lhs, Scalar rhs);
Scalar operator^(Scalar lhs, Scalar rhs);
/// The count must be less than the type's width.
Scalar operator<<(Scalar value, Scalar count);
/// Keeps the sign of a signed type.
Scalar operator>>(Scalar value, Scalar count);

/// The value of `type` that has the same bits. The types must be equally wide, and not bool.
Scalar bitCast(const Scalar &value, ElementType type);

} // namespace eddy::importer
