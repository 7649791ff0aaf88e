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
size_t totalBytes = 0;
/// The start of each range, by its end.
std::map<const char *, const char *> permitted;

std::span<char> &allocationOf(const void *address) {
  uint64_t number = (reinterpret_cast<uint64_t>(address) - kDeviceBit) >> kOffsetBits;
  require(number < allocations.size(), "the address is not in device memory");
  return allocations[number];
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
  totalBytes += bytes;
  return std::bit_cast<Address>(kDeviceBit + ((allocations.size() - 1) << kOffsetBits));
}

void release(Address address) {
  std::span<char> &allocation = allocationOf(address);
  require(offsetOf(address) == 0 && !allocation.empty(), "only an allocation can be freed, once");
  totalBytes -= allocation.size();
  operator delete(allocation.data(), kAlignment);
  allocation = {};
}

size_t allocatedBytes() { return totalBytes; }

bool isOnDevice(const void *address) { return reinterpret_cast<uint64_t>(address) >> 62 == 1; }

char *resolve(const void *address, size_t bytes) {
  std::span<char> allocation = allocationOf(address);
  uint64_t offset = offsetOf(address);
  require(offset <= allocation.size() && bytes <= allocation.size() - offset,
          "an access leaves its allocation");
  return allocation.data() + offset;
}

void permit(std::span<const char> memory) {
  permitted[memory.data() + memory.size()] = memory.data();
}

void forbid(std::span<const char> memory) { permitted.erase(memory.data() + memory.size()); }

void *access(void *address, uint64_t bytes, uint64_t alignment) {
  require((reinterpret_cast<uint64_t>(address) & (alignment - 1)) == 0, "an access is misaligned");
  if (isOnDevice(address))
    return resolve(address, bytes);
  const char *start = static_cast<char *>(address);
  auto range = permitted.lower_bound(start + bytes);
  require(bytes == 0 || (range != permitted.end() && range->second <= start),
          "a kernel touches host memory");
  return address;
}

} // namespace eddy::emulator
