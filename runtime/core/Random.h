// The hash behind random numbers.
#pragma once

namespace eddy::runtime {

/// The output of the generator SplitMix64 after `count` steps: a permutation of the unsigned 64-bit
/// integers that makes consecutive ones look independent. The compiler calls it on its own scalars,
/// to emit the same arithmetic.
template <typename Word>
Word scramble(const Word &count) {
  Word bits = count * 0x9E3779B97F4A7C15;
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
  return bits ^ (bits >> 31);
}

} // namespace eddy::runtime
