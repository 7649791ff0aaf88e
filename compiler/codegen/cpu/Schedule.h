// Cuts a kernel's loops into shares for threads and into vectors, by estimated cost.
#pragma once

#include "compiler/codegen/loops/LoopNest.h"
#include "compiler/target/Target.h"

namespace eddy::codegen::cpu {

/// How a loop is cut into vectors.
struct Steps {
  /// Lanes of the main loop: a multiple of `narrow`.
  int64_t wide = 1;
  /// Lanes of one register, for what the main loop leaves of a length that is not static.
  int64_t narrow = 1;
  /// Whether the last elements of such a length are a masked vector, or go one by one.
  bool maskTail = false;
};

/// The code that is widened: the body of the nest, the terms of its reduction, or both.
enum class Code { Body, Terms, Both };

/// What all ways of generating a nest have in common.
class Schedule {
public:
  /// The work is cut into `parts` shares, of which the generated code does number `part`.
  Schedule(const LoopNest &nest, Emitter &emitter, const Target &target, Index part, Index parts)
      : nest(nest), emitter(emitter), target(target), part(part), parts(parts) {}

  /// Visits this call's share of the items in the box `outer` x `count`, as ranges of the last
  /// dimension.
  void share(llvm::ArrayRef<Index> outer, Index count,
             llvm::function_ref<void(const Indices &point, Index begin, Index end)> body) const;

  /// Visits this call's share of the ordered and parallel loops, with lanes along the columns.
  void forColumns(Steps steps, llvm::function_ref<void(const Indices &, Lanes)> body) const;

  /// Visits [begin, end) of a loop of length `size`. Both are multiples of `steps.wide`, except
  /// that `end` may be `size`.
  Values sweep(Index size, Index begin, Index end, Steps steps, const Values &initial,
               llvm::function_ref<Values(Index first, Lanes, const Values &)> body) const;
  void sweep(Index size, Index begin, Index end, Steps steps,
             llvm::function_ref<void(Index first, Lanes)> body) const;

  /// The instructions that `which` takes with `count` lanes along `dim`.
  double cost(Code which, size_t dim, int64_t count, bool masked = false) const;
  /// The same for each point, with the lanes of one register as far as the loop can fill them.
  double costPerPoint(Code which, size_t dim) const;
  /// Steps of up to `registers` registers along `dim`; of one lane if vectors would be slower.
  Steps chooseSteps(Code which, size_t dim, int64_t registers) const;
  /// How many terms a reduction combines; a guess where sizes are not static.
  double termsPerPoint() const;

  /// For an output that is too large for the cache: asks for the memory some way after `point`.
  void fetchOutputAhead(const Indices &point) const;
  /// Runs the nest's body on columns from `point` on. `results` are those of its reduction.
  void finish(const Indices &point, Lanes lanes, mlir::ValueRange results) const;

  const LoopNest &nest;
  Emitter &emitter;
  const Target &target;
  Index part, parts;

private:
  int64_t lanesAlong(size_t dim) const;
};

/// Generates any nest that has no packed input.
void emitLoops(const Schedule &schedule);

} // namespace eddy::codegen::cpu
