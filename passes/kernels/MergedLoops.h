// Makes the loops of a kernel as few as they can be.
#pragma once

#include "dialects/nn/Polynomial.h"

namespace eddy {

/// Drops axes of one trip, and joins neighbours along which every access walks as along one.
class MergedLoops {
public:
  /// Each of `walks` has the strides of an access along the leading axes. An index that is used as
  /// a number counts as an access.
  MergedLoops(nn::Polynomials extents, std::vector<nn::Polynomials> walks)
      : extents(std::move(extents)), walks(std::move(walks)) {}

  /// Adds the loops for the axes in [begin, end), at least one, and returns their sizes. With
  /// `keepsLast`, the last axis stays a loop of its own.
  nn::Polynomials add(size_t begin, size_t end, bool keepsLast = false);

  /// The strides of an access along the first `count` loops.
  nn::Polynomials stridesOf(llvm::ArrayRef<nn::Polynomial> walk, size_t count) const;
  /// The loop whose index is that of `axis`, if there is one.
  std::optional<size_t> loopOf(size_t axis) const;

private:
  bool continues(size_t outer, size_t inner) const;

  nn::Polynomials extents;
  std::vector<nn::Polynomials> walks;
  /// The innermost axis of each loop. A loop that only fills an empty list has none.
  llvm::SmallVector<std::optional<size_t>> axes;
};

} // namespace eddy
