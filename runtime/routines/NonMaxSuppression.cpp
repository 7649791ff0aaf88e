#include "runtime/routines/NonMaxSuppression.h"

#include "runtime/core/Context.h"

namespace eddy::runtime {
namespace {

struct Candidate {
  float score;
  int64_t index;

  bool beats(const Candidate &other) const {
    return score > other.score || (score == other.score && index < other.index);
  }
};

/// A heap, since a search often ends long before it has seen every candidate.
struct Candidates {
  Candidate *heap;
  int64_t count = 0;

  void sink(int64_t at) const {
    Candidate sinking = heap[at];
    for (int64_t child = (2 * at) + 1; child < count; at = child, child = (2 * at) + 1) {
      child += child + 1 < count && heap[child + 1].beats(heap[child]);
      if (!heap[child].beats(sinking))
        break;
      heap[at] = heap[child];
    }
    heap[at] = sinking;
  }

  void gather(const float *scores, int64_t boxes, bool filters, float threshold) {
    count = 0;
    for (int64_t index = 0; index < boxes; ++index)
      if (!filters || scores[index] > threshold)
        heap[count++] = {__builtin_isnan(scores[index]) ? -__builtin_inff() : scores[index], index};
    for (int64_t at = count / 2; at > 0; --at)
      sink(at - 1);
  }

  int64_t takeBest() {
    int64_t best = heap[0].index;
    heap[0] = heap[--count];
    sink(0);
    return best;
  }
};

/// The boxes kept so far, with one array for each coordinate so that the tests are vectorised.
struct KeptBoxes {
  static constexpr int64_t kChunk = 32;

  float *coordinates;
  int64_t capacity;
  int64_t count = 0;

  float at(int64_t coordinate, int64_t box) const {
    return coordinates[(coordinate * capacity) + box];
  }

  void add(const float *box) {
    for (int64_t coordinate = 0; coordinate < 4; ++coordinate)
      coordinates[(coordinate * capacity) + count] = box[coordinate];
    ++count;
  }

  float sharedLength(const float *box, int64_t kept, int64_t axis) const {
    float low = at(axis, kept) > box[axis] ? at(axis, kept) : box[axis];
    float high = at(axis + 2, kept) < box[axis + 2] ? at(axis + 2, kept) : box[axis + 2];
    return high > low ? high - low : 0;
  }

  bool suppress(const float *box, float overlap) const {
#pragma clang fp contract(off) // A ratio that equals the threshold must do so on every target.
    float area = (box[2] - box[0]) * (box[3] - box[1]);
    int suppressors = 0;
    for (int64_t start = 0; start < count && suppressors == 0; start += kChunk) {
      int64_t end = start + kChunk < count ? start + kChunk : count;
      for (int64_t kept = start; kept < end; ++kept) {
        float shared = sharedLength(box, kept, 0) * sharedLength(box, kept, 1);
        float keptArea = (at(2, kept) - at(0, kept)) * (at(3, kept) - at(1, kept));
        suppressors += shared / (area + keptArea - shared) > overlap;
      }
    }
    return suppressors > 0;
  }
};

} // namespace

void eddy_rt_non_max_suppression(State *state, const float *boxes, const float *scores,
                                 int64_t images, int64_t classes, int64_t count, int64_t most,
                                 float overlap, int64_t filters, float threshold, int64_t *found) {
  found[0] = 0;
  if (most == 0 || images == 0 || classes == 0)
    return;
  Block *block = eddy_rt_allocate(state, (count * int64_t{sizeof(Candidate)}) +
                                             (4 * most * int64_t{sizeof(float)}));
  Candidates candidates{reinterpret_cast<Candidate *>(header(block)->data())};
  for (int64_t list = 0; list < images * classes; ++list) {
    int64_t image = list / classes;
    candidates.gather(scores + (list * count), count, filters != 0, threshold);
    KeptBoxes kept{reinterpret_cast<float *>(candidates.heap + count), most};
    while (candidates.count > 0 && kept.count < most) {
      int64_t index = candidates.takeBest();
      const float *box = boxes + (4 * ((image * count) + index));
      if (kept.suppress(box, overlap))
        continue;
      kept.add(box);
      int64_t *entry = found + 1 + (3 * found[0]++);
      entry[0] = image;
      entry[1] = list % classes;
      entry[2] = index;
    }
  }
  contextOf(state).pool.release(block);
}

} // namespace eddy::runtime
