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

/// What a library holds of its weight file. Unlike the header, it may change between versions.
struct ExpectedWeights {
  WeightHeader header;
  uint64_t checksum = 0;
};

inline constexpr uint64_t kChecksumUnitBytes = 16;

/// The checksum of the weights is the sum of this over their pieces, so threads can share the work.
/// A piece starts at `offset`, a multiple of the unit, and counts as padded to one with zeros.
inline uint64_t checksumOf(const char *piece, uint64_t bytes, uint64_t offset) {
  // A unit's words are masked by its position and multiplied; every bit reaches the folded product.
  constexpr uint64_t kSteps[] = {0x9e3779b97f4a7c15, 0xc2b2ae3d27d4eb4f};
  uint64_t unit = (offset / kChecksumUnitBytes) + 1;
  uint64_t masks[] = {unit * kSteps[0], unit * kSteps[1]};
  uint64_t sum = 0;
  auto add = [&](const char *start, uint64_t count) {
    uint64_t words[2] = {};
    __builtin_memcpy(words, start, count);
    __uint128_t product = __uint128_t{words[0] ^ masks[0]} * (words[1] ^ masks[1]);
    sum += static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
    masks[0] += kSteps[0];
    masks[1] += kSteps[1];
  };
  for (; bytes >= kChecksumUnitBytes; piece += kChecksumUnitBytes, bytes -= kChecksumUnitBytes)
    add(piece, kChecksumUnitBytes);
  if (bytes > 0)
    add(piece, bytes);
  return sum;
}

} // namespace eddy::runtime
