// The instructions that only a GPU has, as the PTX manual defines them.
#include "test/gpu/Emulator.h"

#include <array>
#include <cmath>
#include <cstring>
#include <deque>
#include <map>

namespace eddy::emulator {
namespace {

constexpr uint32_t kTf32Bits = 0xffffe000;
constexpr size_t kChunkBytes = 16;

template <typename Element>
Element part(uint64_t field, unsigned index = 0) {
  return std::bit_cast<std::array<Element, sizeof field / sizeof(Element)>>(field)[index];
}

template <void (*Collective)(Lanes)>
void withWarp(uint64_t *fields) {
  waitForWarp(Collective, fields);
}

/// Takes the mask, the value, the distance and the last lane.
void shuffleButterfly(Lanes warp) {
  for (unsigned lane = 0; lane < kWarpThreads; ++lane) {
    uint64_t *own = warp[lane];
    require(part<uint32_t>(own[0]) == ~0U && part<uint32_t>(own[3]) == kWarpThreads - 1,
            "only shuffles of whole warps are emulated");
    own[0] = warp[(lane ^ own[2]) % kWarpThreads][1];
  }
}

/// `mma` with 16 rows and 8 columns. Takes four registers of A, two of B and four of C. Four lanes
/// share a row of A or a column of B, and their registers hold its terms in order.
template <typename Left, typename Right, typename Sum>
void multiplyMatrices(Lanes warp) {
  constexpr unsigned kPerRegister = 4 / sizeof(Left), kHalfDepth = 4 * kPerRegister;
  auto value = [](auto element) {
    if constexpr (std::is_same_v<decltype(element), float>)
      return std::bit_cast<float>(std::bit_cast<uint32_t>(element) & kTf32Bits);
    else
      return static_cast<Sum>(element);
  };
  Sum a[16][2 * kHalfDepth], b[8][2 * kHalfDepth];
  for (unsigned lane = 0; lane < kWarpThreads; ++lane)
    for (unsigned member = 0; member < kPerRegister; ++member) {
      unsigned line = lane / 4, term = (lane % 4 * kPerRegister) + member;
      for (unsigned i = 0; i < 4; ++i)
        a[line + (i % 2 * 8)][term + (i / 2 * kHalfDepth)] =
            value(part<Left>(warp[lane][i], member));
      for (unsigned i = 0; i < 2; ++i)
        b[line][term + (i * kHalfDepth)] = value(part<Right>(warp[lane][4 + i], member));
    }
  for (unsigned lane = 0; lane < kWarpThreads; ++lane) {
    Sum sums[4];
    for (unsigned i = 0; i < 4; ++i) {
      sums[i] = part<Sum>(warp[lane][6 + i]);
      for (unsigned k = 0; k < 2 * kHalfDepth; ++k)
        sums[i] += a[(lane / 4) + (i / 2 * 8)][k] * b[(lane % 4 * 2) + (i % 2)][k];
    }
    std::memcpy(warp[lane], sums, sizeof sums);
  }
}

/// Lanes 8i to 8i + 7 name the rows of matrix i, and four lanes each get a word of each row.
void dealMatrices(Lanes warp) {
  std::array<std::array<uint32_t, 4>, kWarpThreads> rows{};
  for (unsigned lane = 0; lane < kWarpThreads; ++lane)
    std::memcpy(rows[lane].data(), warp[lane], kChunkBytes);
  for (unsigned lane = 0; lane < kWarpThreads; ++lane) {
    uint32_t words[4];
    for (unsigned matrix = 0; matrix < 4; ++matrix)
      words[matrix] = rows[(8 * matrix) + (lane / 4)][lane % 4];
    std::memcpy(warp[lane], words, sizeof words);
  }
}

void loadMatrices(uint64_t *fields) {
  void *row = part<void *>(fields[0]);
  require(!isOnDevice(row), "ldmatrix reads only shared memory");
  std::memcpy(fields, access(row, kChunkBytes, kChunkBytes, Use::Read), kChunkBytes);
  waitForWarp(dealMatrices, fields);
}

/// To the nearest, and ties away from zero.
void roundToTf32(uint64_t *fields) {
  auto bits = part<uint32_t>(fields[0]);
  fields[0] = std::isnan(part<float>(fields[0])) ? 0x7fffe000 : (bits + 0x1000) & kTf32Bits;
}

/// A copy arrives as late as it may, and until then its destination holds junk.
struct Copies {
  struct Copy {
    void *to;
    std::array<char, kChunkBytes> bytes;
    uint64_t group;
  };
  std::deque<Copy> pending;
  uint64_t committed = 0;
};

std::map<std::pair<unsigned, unsigned>, Copies> allCopies;

Copies &ownCopies() { return allCopies[{place().block, place().thread}]; }

/// Takes the destination, the source, and how much of that to read. The rest is zeros.
void startCopy(uint64_t *fields) {
  Copies::Copy copy{part<void *>(fields[0]), {}, ownCopies().committed};
  auto bytes = part<uint32_t>(fields[2]);
  require(bytes <= kChunkBytes && !isOnDevice(copy.to) && isOnDevice(part<void *>(fields[1])),
          "cp.async copies at most its size, from global to shared memory");
  std::memcpy(copy.bytes.data(), access(part<void *>(fields[1]), bytes, kChunkBytes, Use::Read),
              bytes);
  std::memset(access(copy.to, kChunkBytes, kChunkBytes, Use::Write), 0xff, kChunkBytes);
  ownCopies().pending.push_back(copy);
}

/// Takes the number of the latest groups that may stay pending.
void waitForCopies(uint64_t *fields) {
  auto &[pending, committed] = ownCopies();
  for (; !pending.empty() && pending[0].group + part<uint32_t>(fields[0]) < committed;
       pending.pop_front())
    std::memcpy(access(pending[0].to, kChunkBytes, kChunkBytes, Use::Write),
                pending[0].bytes.data(), kChunkBytes);
}

} // namespace

void checkCopiesEnded() {
  auto copies = allCopies.extract({place().block, place().thread});
  require(!copies || copies.mapped().pending.empty(), "a thread ends before its copies");
}

Intrinsic findIntrinsic(const std::string &name) {
  static const std::map<std::string, Intrinsic> kIntrinsics = {
      {"read.ptx.sreg.tid.x", [](uint64_t *result) { *result = place().thread; }},
      {"read.ptx.sreg.ctaid.x", [](uint64_t *result) { *result = place().block; }},
      {"read.ptx.sreg.nctaid.x", [](uint64_t *result) { *result = place().blocks; }},
      {"barrier.cta.sync.aligned.all", [](uint64_t *) { waitForBlock(); }},
      {"membar.gl", [](uint64_t *) { order::fence(); }},
      {"exit", [](uint64_t *) { exitThread(); }},
      {"shfl.sync.bfly.i32", withWarp<shuffleButterfly>},
      {"mma.m16n8k16.row.col.f32.f32", withWarp<multiplyMatrices<_Float16, _Float16, float>>},
      {"mma.m16n8k8.row.col.tf32", withWarp<multiplyMatrices<float, float, float>>},
      {"mma.m16n8k32.row.col.u8.s8", withWarp<multiplyMatrices<uint8_t, int8_t, uint32_t>>},
      {"ldmatrix.sync.aligned.m8n8.x4.b16.p3", loadMatrices},
      {"f2tf32.rna", roundToTf32},
      {"cp.async.cg.shared.global.16.s", startCopy},
      {"cp.async.commit.group", [](uint64_t *) { ++ownCopies().committed; }},
      {"cp.async.wait.group", waitForCopies},
  };
  auto found = kIntrinsics.find(name.substr(std::strlen("llvm.nvvm.")));
  return found == kIntrinsics.end() ? nullptr : found->second;
}

} // namespace eddy::emulator
