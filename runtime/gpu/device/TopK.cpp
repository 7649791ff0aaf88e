// The top k of each line, as runtime/routines/TopK.h describes.
#include "runtime/routines/TopK.h"

#include "runtime/gpu/device/Threads.h"

namespace eddy::runtime::gpu {
namespace {

/// Up to this many winners are found one after another; for more, each element finds its rank.
constexpr int64_t kMostRounds = 32;
constexpr int64_t kWarps = kBlockThreads / kWarpThreads;

using Shared = uint64_t [[clang::address_space(3)]];
[[clang::loader_uninitialized]] Shared warpWinners[2 * kWarps];

struct Entry {
  uint64_t key;
  uint64_t index;

  bool beats(const Entry &other) const {
    return key < other.key || (key == other.key && index < other.index);
  }
};

constexpr Entry kNobody{UINT64_MAX, UINT64_MAX};

uint64_t exchange(uint64_t value, int distance) {
  auto half = [&](int shift) -> uint64_t {
    auto own = static_cast<int>(value >> shift);
    return static_cast<uint32_t>(__nvvm_shfl_sync_bfly_i32(~0U, own, distance, kWarpThreads - 1));
  };
  return half(0) | (half(32) << 32);
}

Entry bestInBlock(Entry best) {
  for (int distance = kWarpThreads / 2; distance > 0; distance /= 2)
    if (Entry other{exchange(best.key, distance), exchange(best.index, distance)};
        other.beats(best))
      best = other;
  if (threadInBlock() % kWarpThreads == 0) {
    warpWinners[threadInBlock() / kWarpThreads] = best.key;
    warpWinners[kWarps + threadInBlock() / kWarpThreads] = best.index;
  }
  __syncthreads();
  for (int64_t warp = 0; warp < kWarps; ++warp)
    if (Entry other{warpWinners[warp], warpWinners[kWarps + warp]}; other.beats(best))
      best = other;
  __syncthreads();
  return best;
}

template <typename T>
struct Search {
  const T *in;
  int64_t lines, length, inner, k;
  bool largest;
  T *values;
  int64_t *indices;

  int64_t position(int64_t line, int64_t size, int64_t index) const {
    return (line / inner * size + index) * inner + line % inner;
  }

  Entry entry(int64_t line, int64_t index) const {
    uint64_t key = ascendingKey(in[position(line, length, index)]);
    return {largest ? ~key : key, static_cast<uint64_t>(index)};
  }

  void award(int64_t line, int64_t rank, int64_t index) const {
    values[position(line, k, rank)] = in[position(line, length, index)];
    indices[position(line, k, rank)] = index;
  }

  void inRounds() const {
    for (int64_t line = blockInGrid(); line < lines; line += blockCount()) {
      Entry previous{};
      for (int64_t rank = 0; rank < k; ++rank) {
        Entry best = kNobody;
        for (int64_t index = threadInBlock(); index < length; index += kBlockThreads)
          if (Entry own = entry(line, index); (rank == 0 || previous.beats(own)) && own.beats(best))
            best = own;
        previous = bestInBlock(best);
        if (threadInBlock() == 0)
          award(line, rank, static_cast<int64_t>(previous.index));
      }
    }
  }

  void byRanks() const {
    for (int64_t element = threadInGrid(); element < lines * length; element += threadCount()) {
      int64_t line = element / length, rank = 0;
      Entry own = entry(line, element % length);
      for (int64_t index = 0; index < length && rank < k; ++index)
        rank += entry(line, index).beats(own);
      if (rank < k)
        award(line, rank, element % length);
    }
  }

  void run() const { k <= kMostRounds ? inRounds() : byRanks(); }
};

} // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type.
#define EDDY_DEFINE_TOP_K(suffix, T)                                                               \
  extern "C" void eddy_device_top_k_##suffix(const T *in, int64_t outer, int64_t length,           \
                                             int64_t inner, int64_t k, int64_t largest, T *values, \
                                             int64_t *indices) {                                   \
    Search<T>{in, outer * inner, length, inner, k, largest != 0, values, indices}.run();           \
  }
// NOLINTEND(bugprone-macro-parentheses)
EDDY_TOP_K_TYPES(EDDY_DEFINE_TOP_K)

} // namespace eddy::runtime::gpu
