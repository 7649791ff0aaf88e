// The file that `eddyc compile --weights` writes: this header, and then the weights.
#pragma once

#include <stdint.h>

namespace eddy::runtime {

struct WeightHeader {
  char magic[8] = {'E', 'D', 'D', 'Y', 'W', 'G', 'T', 'S'};
  uint64_t version = 1;
  /// What follows the header.
  uint64_t bytes = 0;
  /// A hash of the weights, as they were written.
  uint64_t identifier[2] = {};
  uint64_t reserved[3] = {};
};

// So the weights are aligned as they are in a library.
static_assert(sizeof(WeightHeader) == 64);

} // namespace eddy::runtime
