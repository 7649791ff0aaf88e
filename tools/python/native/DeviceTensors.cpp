#include "tools/python/native/DeviceTensors.h"

#include "runtime/gpu/Driver.h"
#include "tools/python/native/Library.h"

#include <algorithm>
#include <dlfcn.h>
#include <unistd.h>
#include <vector>

namespace eddy::python {
namespace {

namespace nb = nanobind;
namespace cuda = runtime::cuda;

/// A model has loaded it already.
const cuda::Driver &driver() {
  static const cuda::Driver kDriver = [] {
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    cuda::Driver found{};
#define EDDY_FIND(member, symbol, ...)                                                             \
  found.member = {reinterpret_cast<decltype(found.member.call)>(dlsym(library, #symbol)), #symbol};
    EDDY_CUDA_FUNCTIONS(EDDY_FIND)
    return found;
  }();
  return kDriver;
}

template <typename Function, typename... Arguments>
void must(const Function &function, Arguments... arguments) {
  if (cuda::Result result = function.call(arguments...))
    throw Failure(result == cuda::kOutOfMemory ? EDDY_OUT_OF_MEMORY : EDDY_SYSTEM_ERROR,
                  std::string("cannot keep an output on the GPU: ") + function.name +
                      " gave error " + std::to_string(result));
}

/// Memory in a GPU's primary context, which it keeps alive.
class Allocation {
public:
  explicit Allocation(int gpu) {
    must(driver().device, &device, gpu);
    must(driver().retainContext, &context, device);
  }
  Allocation(const Allocation &) = delete;
  Allocation &operator=(const Allocation &) = delete;

  ~Allocation() {
    if (creator != getpid())
      return;
    if (address && driver().pushContext.call(context) == cuda::kSuccess) {
      driver().release.call(address);
      leave(nullptr);
    }
    driver().releaseContext.call(device);
  }

  void *copy(const void *source, size_t bytes) {
    must(driver().pushContext, context);
    std::unique_ptr<void, void (*)(void *)> entered(context, leave);
    cuda::Address made = nullptr;
    must(driver().allocate, &made, std::max<size_t>(bytes, 1));
    address = made;
    cuda::Handle stream = nullptr;
    must(driver().createStream, &stream, 0U);
    std::unique_ptr<void, cuda::Result (*)(void *)> owner(stream, driver().destroyStream.call);
    if (bytes > 0)
      must(driver().copy, address, static_cast<cuda::Address>(const_cast<void *>(source)), bytes,
           stream);
    must(driver().synchronize, stream);
    return address;
  }

private:
  static void leave(cuda::Handle popped) { driver().popContext.call(&popped); }

  pid_t creator = getpid();
  int device = 0;
  cuda::Handle context = nullptr;
  cuda::Address address = nullptr;
};

} // namespace

nb::object copyOnDevice(const eddy_value &tensor, nb::dlpack::dtype dtype, int gpu) {
  std::vector<size_t> shape(tensor.dims, tensor.dims + tensor.rank);
  size_t bytes = dtype.bits / 8;
  for (size_t size : shape)
    bytes *= size;
  auto memory = std::make_unique<Allocation>(gpu);
  void *data = memory->copy(tensor.data, bytes);
  nb::capsule owner(memory.release(),
                    [](void *own) noexcept { delete static_cast<Allocation *>(own); });
  return nb::ndarray<nb::array_api>(data, shape.size(), shape.data(), owner, nullptr, dtype,
                                    nb::device::cuda::value, gpu)
      .cast();
}

} // namespace eddy::python
