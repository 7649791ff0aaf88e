// The two shared functions of a product whose rows may be rounded to 8 bits.
#pragma once

#include "compiler/codegen/loops/LoopNest.h"
#include "compiler/target/Target.h"

#include <numeric>

namespace eddy::codegen::cpu {

/// A rounded row is cut into *units*, which are blocks or parts of blocks. Each has a signed byte
/// for each term, in the order in which its codes are unpacked, and then its scale and the sum of
/// its bytes.
struct RoundedRows {
  explicit RoundedRows(kernel::EncodingAttr encoding)
      : encoding(encoding), unitTerms(std::gcd(encoding.getBlock(), kLongestUnit)) {}

  /// So many products of a byte and four bits fit two 16-bit sums.
  static constexpr int64_t kLongestUnit = 32;

  int64_t unitBytes() const { return unitTerms + 2 * int64_t{sizeof(float)}; }
  Index rowBytes() const { return units * unitBytes(); }

  kernel::EncodingAttr encoding;
  int64_t unitTerms;
  Index units;
  /// Bytes, one row after another.
  Pointer first;
};

/// Rounds consecutive floats into the first of `rows`.
void roundRow(Emitter &emitter, Pointer floats, RoundedRows rows);

/// Stores the products of `count` rows with one panel, row by row.
void multiplyRounded(Emitter &emitter, const Target &target, RoundedRows rows, int64_t count,
                     Pointer panel, Pointer sums);

/// Panels that lie `stride` words apart.
struct PanelStreams {
  Pointer first;
  Index count, stride;
};

/// The same for one row and several panels, whose sums follow one another.
void multiplyRounded(Emitter &emitter, const Target &target, RoundedRows row, PanelStreams streams,
                     Pointer sums);

} // namespace eddy::codegen::cpu
