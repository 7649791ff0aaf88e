// Attention with an online softmax. Keys pass in blocks; each row keeps its highest score so far,
// and its sums and its total shrink whenever that rises.
#pragma once

#include "compiler/codegen/cpu/Schedule.h"

namespace eddy::codegen::cpu {

void emitAttention(const Schedule &schedule);

/// What its two ways share.
class AttentionLoops : public Schedule {
public:
  explicit AttentionLoops(const Schedule &schedule);

  /// For at least `width` rows along the last axis of rows. Each lane has a query of its own.
  void emitInPanels() const;
  /// For any number of rows. The lanes share one query.
  void emitRowByRow() const;

  const Attention &attention;
  Lanes lanes;
  int64_t columns, width;
  Index length;
  /// How many queries and keys have room at once.
  int64_t heldQueries, heldKeys;
  /// On the stack. `staged` takes a block of keys, and then their values.
  Pointer queries, sums, peaks, totals, scores, staged;

  /// What `body` yields, with the lanes along `dim`.
  mlir::Value evaluate(const Body &body, const Indices &point, size_t dim, Lanes along,
                       mlir::ValueRange given = {}) const;
  /// Stores what `body` yields for `count` values of its last index, which `point` leaves out.
  void stage(const Body &body, const Indices &point, int64_t count, Pointer to) const;
  mlir::Value number(float value) const;
  /// It passes over a NaN in `challenger`, which shows in its own weight.
  mlir::Value higher(mlir::Value peak, mlir::Value challenger) const;
  mlir::Value weightOf(mlir::Value score, mlir::Value shift) const;
  mlir::Value shiftOf(mlir::Value peak) const;
  void shrinkAndAdd(Pointer place, mlir::Value factor, mlir::Value added) const;

  /// Whether some weight may be above zero, for `count` vectors of scores. `scoreAt` gives each for
  /// a dot product of 0.
  mlir::Value isAnyVisible(Index count, mlir::Value peak,
                           llvm::function_ref<mlir::Value(Index)> scoreAt) const;
};

} // namespace eddy::codegen::cpu
