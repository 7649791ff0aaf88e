#include "test/gpu/Emulator.h"

#include <cstdio>
#include <cstring>
#include <map>

namespace eddy::emulator {
namespace {

/// An address is this bit, the number of an allocation, and an offset into it.
constexpr uint64_t kDeviceBit = uint64_t{1} << 62;
constexpr int kOffsetBits = 40;
constexpr std::align_val_t kAlignment{256};

std::vector<std::span<char>> allocations;
std::vector<Shadow> shadows;
size_t totalBytes = 0;

struct Range {
  const char *start;
  Space space;
  Shadow shadow;
};
/// By their ends.
std::map<const char *, Range> permitted;
/// Most accesses go to the same one as the last.
auto latest = permitted.end();

size_t numberOf(const void *address) {
  uint64_t number = (reinterpret_cast<uint64_t>(address) - kDeviceBit) >> kOffsetBits;
  require(number < allocations.size(), "the address is not in device memory");
  return number;
}

void note(Shadow &shadow, const void *address, size_t offset, size_t bytes, Use use) {
  if (use == Use::Read || use == Use::Write)
    shadow.note(offset, bytes, use == Use::Write);
  else if (order::touchAtomically(address, use == Use::AtomicWrite) && use == Use::AtomicRead) {
    yieldToGrid();
    order::touchAtomically(address, /*writes=*/false);
  }
}

uint64_t offsetOf(const void *address) {
  return reinterpret_cast<uint64_t>(address) & ((uint64_t{1} << kOffsetBits) - 1);
}

} // namespace

void violate(const char *rule) {
  std::fprintf(stderr, "emulated GPU: %s\n", rule);
  std::abort();
}

Address allocate(size_t bytes) {
  // As floats these are NaN, and as sizes they are negative.
  allocations.emplace_back(
      static_cast<char *>(std::memset(operator new(bytes, kAlignment), 0xff, bytes)), bytes);
  shadows.emplace_back(bytes, Space::Global);
  totalBytes += bytes;
  return std::bit_cast<Address>(kDeviceBit + ((allocations.size() - 1) << kOffsetBits));
}

void release(Address address) {
  std::span<char> &allocation = allocations[numberOf(address)];
  require(offsetOf(address) == 0 && !allocation.empty(), "only an allocation can be freed, once");
  totalBytes -= allocation.size();
  operator delete(allocation.data(), kAlignment);
  allocation = {};
  shadows[numberOf(address)] = Shadow(0, Space::Global);
}

size_t allocatedBytes() { return totalBytes; }

bool isOnDevice(const void *address) { return reinterpret_cast<uint64_t>(address) >> 62 == 1; }

char *resolve(const void *address, size_t bytes) {
  std::span<char> allocation = allocations[numberOf(address)];
  uint64_t offset = offsetOf(address);
  require(offset <= allocation.size() && bytes <= allocation.size() - offset,
          "an access leaves its allocation");
  return allocation.data() + offset;
}

void permit(std::span<const char> memory, Space space) {
  permitted.insert_or_assign(memory.data() + memory.size(),
                             Range{memory.data(), space, Shadow(memory.size(), space)});
}

void forbid(std::span<const char> memory) {
  permitted.erase(memory.data() + memory.size());
  latest = permitted.end();
}

void *access(void *address, uint64_t bytes, uint64_t alignment, Use use) {
  require((reinterpret_cast<uint64_t>(address) & (alignment - 1)) == 0, "an access is misaligned");
  if (isOnDevice(address)) {
    char *held = resolve(address, bytes);
    note(shadows[numberOf(address)], address, offsetOf(address), bytes, use);
    return held;
  }
  if (bytes == 0)
    return address;
  const char *start = static_cast<char *>(address);
  if (latest == permitted.end() || start < latest->second.start || start + bytes > latest->first)
    latest = permitted.lower_bound(start + bytes);
  require(latest != permitted.end() && latest->second.start <= start,
          "a kernel touches host memory");
  if (Range &range = latest->second; range.space != Space::Stack)
    note(range.shadow, address, start - range.start, bytes, use);
  return address;
}

} // namespace eddy::emulator
