// What a size was computed from.
#pragma once

#include "compiler/frontend/onnx/emit/Shape.h"

namespace eddy::importer {

/// Splits products into their factors.
Shape factorsOf(Scalars sizes);

/// The sizes, followed by those that were broadcast together to give them.
Shape withBroadcastOperands(Scalars sizes);

} // namespace eddy::importer
