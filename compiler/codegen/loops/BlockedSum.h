// Sums of floats whose error does not grow with their length. Terms are added in blocks, and each
// block joins the total by Kahan's method, which starts the next block from what rounding lost.
#pragma once

#include "compiler/codegen/loops/Accumulators.h"

namespace eddy::codegen {

/// Moves `partial` into `total`, except for what does not fit in its precision.
void carry(Emitter &emitter, mlir::Value &total, mlir::Value &partial);

/// Emits the loops over the terms of a reduction. They are plain where it needs no blocks.
class TermLoops {
public:
  using AddRange = llvm::function_ref<Values(Index begin, Index end, const Values &sums)>;
  using AddPoint = llvm::function_ref<Values(const Indices &point, const Values &sums)>;

  /// The sums that the loops carry are whole states of `accumulators`, one after another.
  TermLoops(Emitter &emitter, const Accumulators &accumulators)
      : emitter(emitter), accumulators(accumulators) {}

  /// Has `add` visit [0, `length`) in ranges that start at multiples of `step`. Each step adds
  /// `termsPerStep` terms to each of the sums.
  Values overRanges(Index length, Index step, Index termsPerStep, const Values &initial,
                    AddRange add) const;
  /// Has `add` visit each point of a box, where it adds `termsPerPoint` terms to each of the sums.
  Values overBox(llvm::ArrayRef<Index> sizes, Index termsPerPoint, const Values &initial,
                 AddPoint add) const;

private:
  Emitter &emitter;
  const Accumulators &accumulators;
};

} // namespace eddy::codegen
