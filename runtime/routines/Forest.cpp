#include "runtime/routines/Forest.h"

#include "runtime/core/Context.h"

namespace eddy::runtime {
namespace {

/// Walks that go in step, without branches, and so hide each other's loads.
constexpr int kLanes = 8;
/// A tree stays in the cache while this many samples go through it.
constexpr int64_t kBlockSamples = 128;
constexpr int64_t kParallelWalks = 2048;

template <typename Real>
struct Evaluation {
  const Real *samples;
  int64_t sampleCount, features;
  const TreeNode<Real> *nodes;
  int64_t leafCount;
  const int32_t *roots;
  int64_t treeCount;
  const int32_t *targets;
  const Real *weights;
  int64_t targetCount;
  Aggregate aggregate;
  Real *scores;

  void descend(int32_t (&at)[kLanes], const Real *const (&rows)[kLanes]) const {
    for (int32_t highest = INT32_MAX; highest >= leafCount;) {
      highest = 0;
#pragma unroll
      for (int lane = 0; lane < kLanes; ++lane) {
        const TreeNode<Real> &node = nodes[at[lane]];
        Real value = rows[lane][node.feature];
        at[lane] = node.next[(value <= node.threshold) + 2 * (value >= node.threshold)];
        highest = at[lane] > highest ? at[lane] : highest;
      }
    }
  }

  void addVotes(int32_t leaf, int64_t sample) const {
    for (int32_t vote = nodes[leaf].firstVote; vote < nodes[leaf + 1].firstVote; ++vote) {
      Real &score = scores[sample * targetCount + targets[vote]];
      if (aggregate <= Aggregate::Sum)
        score += weights[vote];
      else if (!(aggregate == Aggregate::Min ? score <= weights[vote] : score >= weights[vote]))
        score = weights[vote];
    }
  }

  /// Takes the walks tree by tree, so each score gets its votes in one order.
  void runBlock(int64_t first, int64_t end) const {
    for (int64_t index = first * targetCount; index < end * targetCount; ++index)
      scores[index] = aggregate <= Aggregate::Sum ? 0 : __builtin_nan("");
    for (int64_t tree = 0, sample = first; tree < treeCount;) {
      int32_t at[kLanes];
      const Real *rows[kLanes];
      int64_t owners[kLanes];
      int busy = 0;
      for (int lane = 0; lane < kLanes; ++lane) {
        busy += tree < treeCount;
        at[lane] = tree < treeCount ? roots[tree] : 0;
        owners[lane] = sample;
        rows[lane] = samples + sample * features;
        if (++sample == end) {
          sample = first;
          ++tree;
        }
      }
      descend(at, rows);
      for (int lane = 0; lane < busy; ++lane)
        addVotes(at[lane], owners[lane]);
    }
  }

  static void runPart(void *evaluation, int64_t part, int64_t parts) {
    const auto &self = *static_cast<const Evaluation *>(evaluation);
    int64_t end = self.sampleCount * (part + 1) / parts;
    for (int64_t first = self.sampleCount * part / parts; first < end; first += kBlockSamples)
      self.runBlock(first, end - first < kBlockSamples ? end : first + kBlockSamples);
  }

  void run(State *state) {
    if (state->threads > 1 && sampleCount > 1 && sampleCount * treeCount >= kParallelWalks)
      eddy_rt_parallel(state, runPart, this);
    else
      runPart(this, 0, 1);
  }
};

} // namespace

/// Gives `targetCount` scores for each sample. An average is left as a sum, and a minimum or
/// maximum of no votes is NaN. Every walk ends, and reads only features that the samples have.
#define EDDY_DEFINE_FOREST(Real)                                                                   \
  extern "C" void eddy_rt_forest_##Real(                                                           \
      State *state, const Real *samples, int64_t sampleCount, int64_t features,                    \
      const TreeNode<Real> *nodes, int64_t leafCount, const int32_t *roots, int64_t treeCount,     \
      const int32_t *targets, const Real *weights, int64_t targetCount, int64_t aggregate,         \
      Real(*scores)) {                                                                             \
    Evaluation<Real>{samples,                                                                      \
                     sampleCount,                                                                  \
                     features,                                                                     \
                     nodes,                                                                        \
                     leafCount,                                                                    \
                     roots,                                                                        \
                     treeCount,                                                                    \
                     targets,                                                                      \
                     weights,                                                                      \
                     targetCount,                                                                  \
                     static_cast<Aggregate>(aggregate),                                            \
                     scores}                                                                       \
        .run(state);                                                                               \
  }

EDDY_DEFINE_FOREST(float)
EDDY_DEFINE_FOREST(double)

} // namespace eddy::runtime
