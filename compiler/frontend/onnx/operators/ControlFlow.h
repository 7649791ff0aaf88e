// What Loop and Scan share.
#pragma once

#include "compiler/frontend/onnx/Node.h"

namespace eddy::importer {

/// The results of a loop that makes no trip because its body is sure to fail: the initial values,
/// then an empty stack for each output of the body from `firstScanned` on. Only the body's
/// declarations can tell the types of those.
Data resultsWithoutTrips(const Loop &loop, const Graph &body, size_t firstScanned);

} // namespace eddy::importer
