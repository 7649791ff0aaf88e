// Inputs for a decoder or a generator, whose sizes and options must fit together.
#pragma once

#include "tools/eddyc/data/Inputs.h"

namespace eddy::cli {

/// Runs that follow one another from a fresh state.
struct Workload {
  std::vector<GivenInputs> steps;
  /// How many of the first only prepare for the others.
  size_t untimed = 0;
};

/// Empty unless the model is a generator, or has the inputs that decoders are exported with.
std::optional<Workload> decodingWorkload(const Interface &interface);

} // namespace eddy::cli
