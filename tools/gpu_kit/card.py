"""The bandwidth of the first GPU's memory, measured through the driver."""

import ctypes as c
import time

# Far more than any cache holds.
COPIED_BYTES = 1 << 29
COPIES = 5


def bytes_per_second() -> float:
    driver = c.CDLL("libcuda.so.1")

    def call(name: str, *arguments: object) -> None:
        if status := getattr(driver, name)(*arguments):
            raise RuntimeError(f"{name} failed with {status}")

    device, size = c.c_int(), c.c_size_t(COPIED_BYTES)
    context, stream, source, target = (c.c_void_p() for _ in range(4))
    call("cuInit", 0)
    call("cuDeviceGet", c.byref(device), 0)
    call("cuDevicePrimaryCtxRetain", c.byref(context), device)
    call("cuCtxPushCurrent_v2", context)
    call("cuStreamCreate", c.byref(stream), 0)
    for buffer in source, target:
        call("cuMemAlloc_v2", c.byref(buffer), size)

    def seconds_to_copy() -> float:
        start = time.perf_counter()
        call("cuMemcpyDtoDAsync_v2", target, source, size, stream)
        call("cuStreamSynchronize", stream)
        return time.perf_counter() - start

    return 2 * COPIED_BYTES / min(seconds_to_copy() for _ in range(COPIES))


if __name__ == "__main__":
    print(bytes_per_second())
