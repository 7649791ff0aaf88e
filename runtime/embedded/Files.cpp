#include "runtime/embedded/Files.h"

namespace eddy::runtime {
namespace {

const unsigned char kX86Object[] = {
#embed "x86_64-runtime.o"
};
const unsigned char kX86Libc[] = {
#embed "x86_64-libc.so"
};
const unsigned char kX86Libm[] = {
#embed "x86_64-libm.so"
};
const unsigned char kAArch64Object[] = {
#embed "aarch64-runtime.o"
};
const unsigned char kAArch64Libc[] = {
#embed "aarch64-libc.so"
};
const unsigned char kAArch64Libm[] = {
#embed "aarch64-libm.so"
};
const unsigned char kDevice[] = {
#embed "device.bc"
};
const unsigned char kHeader[] = {
#embed "../eddy.h"
};

template <size_t Size>
std::string_view view(const unsigned char (&bytes)[Size]) {
  return {reinterpret_cast<const char *>(bytes), Size};
}

} // namespace

const TargetFiles kX86Files = {view(kX86Object), view(kX86Libc), view(kX86Libm)};
const TargetFiles kAArch64Files = {view(kAArch64Object), view(kAArch64Libc), view(kAArch64Libm)};
const std::string_view kDeviceBitcode = view(kDevice);
const std::string_view kSharedHeader = view(kHeader);

} // namespace eddy::runtime
