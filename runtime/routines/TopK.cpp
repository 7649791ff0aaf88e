#include "runtime/routines/TopK.h"

#include "runtime/core/Context.h"

namespace eddy::runtime {
namespace {

/// Up to this many winners are kept in order by insertion; more are radix sorted.
constexpr int64_t kMaxInserted = 32;

/// Lower keys win.
struct Entry {
  uint64_t key;
  int64_t index;
};

/// The values among which one set of winners is picked.
template <typename T, bool Largest>
struct Line {
  static constexpr int kKeyBits = 8 * sizeof(T);
  static constexpr int64_t kChunk = 32;

  const T *values;
  int64_t length;
  int64_t stride;

  T at(int64_t index) const { return values[index * stride]; }

  Entry entry(int64_t index) const {
    constexpr uint64_t kFlip = Largest ? ~uint64_t{0} >> (64 - kKeyBits) : 0;
    return {ascendingKey(at(index)) ^ kFlip, index};
  }

  /// Quicker than comparing keys, but also true where either is NaN.
  static bool mayBeat(T value, T worst) { return !(Largest ? value <= worst : value >= worst); }

  /// A vectorised test that no value in a chunk beats `worst`.
  bool canSkipChunk(int64_t start, T worst) const {
    if (stride != 1 || start + kChunk > length)
      return false;
    int contenders = 0;
#pragma clang loop vectorize(enable) interleave_count(4) unroll(disable)
    for (int64_t index = start; index < start + kChunk; ++index)
      contenders += mayBeat(values[index], worst);
    return contenders == 0;
  }
};

/// Puts `entry` in order among `sorted[0..last]`, dropping what was at `last`.
void insert(Entry *sorted, int64_t last, Entry entry) {
  for (; last > 0 && entry.key < sorted[last - 1].key; --last)
    sorted[last] = sorted[last - 1];
  sorted[last] = entry;
}

template <typename L>
const Entry *selectByInsertion(const L &line, int64_t k, Entry *best) {
  for (int64_t index = 0; index < k; ++index)
    insert(best, index, line.entry(index));
  auto worst = line.at(best[k - 1].index);
  for (int64_t start = k; start < line.length; start += L::kChunk) {
    if (line.canSkipChunk(start, worst))
      continue;
    for (int64_t index = start; index < start + L::kChunk && index < line.length; ++index)
      if (L::mayBeat(line.at(index), worst) && line.entry(index).key < best[k - 1].key) {
        insert(best, k - 1, line.entry(index));
        worst = line.at(best[k - 1].index);
      }
  }
  return best;
}

/// Keeps, in order, the entries whose key's first bits leave them a chance. Returns their number.
int64_t keepContenders(Entry *entries, int64_t count, int64_t k, int keyBits) {
  constexpr int kPrefixBits = 11;
  int shift = keyBits > kPrefixBits ? keyBits - kPrefixBits : 0;
  int64_t histogram[1 << kPrefixBits] = {};
  for (int64_t index = 0; index < count; ++index)
    ++histogram[entries[index].key >> shift];
  uint64_t cutoff = 0;
  for (int64_t seen = histogram[0]; seen < k;)
    seen += histogram[++cutoff];
  int64_t kept = 0;
  for (int64_t index = 0; index < count; ++index) {
    entries[kept] = entries[index];
    kept += entries[index].key >> shift <= cutoff;
  }
  return kept;
}

/// A stable sort, byte by byte. Returns whichever of the two arrays holds the result.
const Entry *radixSort(Entry *from, Entry *to, int64_t count, int keyBits) {
  uint64_t varyingBits = 0;
  for (int64_t index = 0; index < count; ++index)
    varyingBits |= from[index].key ^ from[0].key;
  for (int shift = 0; shift < keyBits; shift += 8) {
    if (((varyingBits >> shift) & 0xff) == 0)
      continue;
    int64_t starts[257] = {};
    for (int64_t index = 0; index < count; ++index)
      ++starts[((from[index].key >> shift) & 0xff) + 1];
    for (int digit = 1; digit < 256; ++digit)
      starts[digit] += starts[digit - 1];
    for (int64_t index = 0; index < count; ++index)
      to[starts[(from[index].key >> shift) & 0xff]++] = from[index];
    Entry *sorted = to;
    to = from;
    from = sorted;
  }
  return from;
}

/// `scratch` has room for twice the line.
template <typename L>
const Entry *selectBySorting(const L &line, int64_t k, Entry *scratch) {
  for (int64_t index = 0; index < line.length; ++index)
    scratch[index] = line.entry(index);
  int64_t count = line.length;
  if (k < count / 2)
    count = keepContenders(scratch, count, k, L::kKeyBits);
  return radixSort(scratch, scratch + count, count, L::kKeyBits);
}

template <typename T, bool Largest>
void topK(State *state, const T *in, int64_t outer, int64_t length, int64_t inner, int64_t k,
          T *values, int64_t *indices) {
  if (outer == 0 || inner == 0 || k == 0)
    return;
  bool inserts = k <= kMaxInserted;
  Block *block = eddy_rt_allocate(state, (inserts ? k : 2 * length) * int64_t{sizeof(Entry)});
  auto *scratch = reinterpret_cast<Entry *>(header(block)->data());
  for (int64_t row = 0; row < outer; ++row)
    for (int64_t column = 0; column < inner; ++column) {
      Line<T, Largest> line{in + (row * length * inner) + column, length, inner};
      const Entry *best =
          inserts ? selectByInsertion(line, k, scratch) : selectBySorting(line, k, scratch);
      for (int64_t rank = 0; rank < k; ++rank) {
        int64_t out = (((row * k) + rank) * inner) + column;
        values[out] = line.at(best[rank].index);
        indices[out] = best[rank].index;
      }
    }
  contextOf(state).pool.release(block);
}

} // namespace

#define EDDY_DEFINE_TOP_K(suffix, T)                                                               \
  EDDY_TOP_K_SIGNATURE(suffix, T) {                                                                \
    (largest ? topK<T, true> : topK<T, false>)(state, in, outer, length, inner, k, values,         \
                                               indices);                                           \
  }
EDDY_TOP_K_TYPES(EDDY_DEFINE_TOP_K)

} // namespace eddy::runtime
