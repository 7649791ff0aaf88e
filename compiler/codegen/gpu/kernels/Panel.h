// Reads a product's packed weight at its own size, and decodes it in registers.
#pragma once

#include "compiler/codegen/gpu/kernels/Thread.h"

namespace eddy::codegen::gpu {

/// The columns from that of `point` on, as far as the end of its panel. A count of columns divides
/// the first one's number, and terms are numbered as one axis.
class Panel {
public:
  Panel(Thread &thread, llvm::ArrayRef<Index> point);

  /// The columns whose elements of one group of terms fill a chunk.
  static int64_t chunkColumns(kernel::EncodingAttr encoding);

  /// Where the first column's group of terms starts. Not for a weight in blocks.
  Pointer addressOf(Index group) const;
  /// A vector of `count` columns' weights for one term, or a scalar.
  mlir::Value weights(Index term, int64_t count) const;

  struct Group {
    /// For each term, a vector of a chunk's columns.
    Values weights;
    /// What they are yet to be multiplied by, if anything.
    mlir::Value scales;
  };
  Group group(Index number) const;

private:
  Pointer blockOf(Index term) const;

  Emitter &emitter;
  kernel::EncodingAttr encoding;
  Pointer start;
  Index column;
};

} // namespace eddy::codegen::gpu
