// Kernels that only move bytes.
#include "runtime/gpu/device/Threads.h"

namespace eddy::runtime::gpu {
namespace {

using Wide [[gnu::vector_size(16), gnu::may_alias]] = uint32_t;
using Word [[gnu::may_alias]] = uint32_t;

/// Rows that follow each other at the source, and lie `stride` bytes apart at the destination.
struct Rows {
  char *to;
  const char *from;
  int64_t count;
  int64_t bytes;
  int64_t stride;

  template <typename Unit>
  bool copyIfAligned(int64_t thread, int64_t threads) const {
    auto bits = reinterpret_cast<intptr_t>(to) | reinterpret_cast<intptr_t>(from) | bytes | stride;
    constexpr int64_t kSize = sizeof(Unit);
    if (bits % kSize != 0)
      return false;
    for (int64_t at = thread * kSize; at < count * bytes; at += threads * kSize) {
      int64_t row = count == 1 ? 0 : at / bytes;
      *reinterpret_cast<Unit *>(to + at + row * (stride - bytes)) =
          *reinterpret_cast<const Unit *>(from + at);
    }
    return true;
  }

  void copy(int64_t thread, int64_t threads) const {
    if (!copyIfAligned<Wide>(thread, threads) && !copyIfAligned<Word>(thread, threads))
      copyIfAligned<char>(thread, threads);
  }
};

} // namespace

extern "C" {

void eddy_device_copy(char *to, const char *from, int64_t bytes) {
  if (to != from)
    Rows{to, from, 1, bytes, 0}.copy(threadInGrid(), threadCount());
}

/// Takes the fields of a `Join`. Short sequences share each item among several blocks.
void eddy_device_join(char *result, const char *slots, int64_t length, int64_t stride, int64_t axis,
                      int64_t outer, int64_t innerBytes, int64_t rowBytes) {
  Join join{result, slots, length, stride, axis, outer, innerBytes, rowBytes};
  int64_t teams = length < blockCount() ? length : blockCount();
  int64_t teamSize = teams > 0 ? blockCount() / teams : 0;
  if (blockInGrid() >= teams * teamSize)
    return;
  int64_t thread = blockInGrid() % teamSize * kBlockThreads + threadInBlock();
  int64_t mine = blockInGrid() / teamSize;
  for (int64_t position = 0; position < length; result += join.pieceBytes(position++)) {
    if (position != mine)
      continue;
    Rows{result, static_cast<const char *>(join.item(position).data), outer,
         join.pieceBytes(position), rowBytes}
        .copy(thread, teamSize * kBlockThreads);
    mine += teams;
  }
}
}

} // namespace eddy::runtime::gpu
