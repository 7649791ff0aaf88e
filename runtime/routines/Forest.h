// The tables of `eddy_rt_forest_float` and `eddy_rt_forest_double`.
#pragma once

#include <stdint.h>

namespace eddy::runtime {

/// How a feature compares with a threshold: 1 if it is at most that, plus 2 if it is at least that.
enum Outcome : uint8_t { Unordered, Less, Greater, Equal };

/// The leaves come first. Each leads only to itself, so that several walks can go in step.
template <typename Real>
struct TreeNode {
  Real threshold;
  int32_t feature;
  /// By outcome.
  int32_t next[4];
  /// Of a leaf: where its votes start. They end where those of the next node do.
  int32_t firstVote;
};

/// Numbered as in ONNX's TreeEnsemble.
enum class Aggregate : uint8_t { Average, Sum, Min, Max };

} // namespace eddy::runtime
