"""The emulator must refuse what a GPU would, or the other tests prove little."""

import base64
import subprocess
import sys

import pytest

from support import gpu

KERNEL = """
define ptx_kernel void @kernel(ptr %device, ptr %host) {{
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %own = getelementptr i32, ptr %device, i32 %thread
  %first = icmp eq i32 %thread, 0
  {body}
  ret void
}}
"""

# Launches the kernel as 64 threads, with 256 bytes on the device.
PROGRAM = """
import ctypes as c, sys
cuda = c.CDLL(sys.argv[1])
context, module, kernel, stream, device = (c.c_void_p() for _ in range(5))
host = c.pointer(c.c_int())
cuda.cuInit(0)
cuda.cuDevicePrimaryCtxRetain(c.byref(context), 0)
cuda.cuCtxPushCurrent_v2(context)
cuda.cuModuleLoadDataEx(c.byref(module), b"// NVVM IR: " + sys.argv[2].encode(), 0, None, None)
cuda.cuModuleGetFunction(c.byref(kernel), module, b"kernel")
cuda.cuMemAlloc_v2(c.byref(device), c.c_size_t(256))
cuda.cuStreamCreate(c.byref(stream), 0)
parameters = (c.c_void_p * 2)(c.addressof(device), c.addressof(host))
cuda.cuLaunchKernel(kernel, 1, 1, 1, 64, 1, 1, 0, stream, parameters, None)
cuda.cuStreamSynchronize(stream)
"""


@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        ("store i32 0, ptr %own", ""),
        ("store i64 0, ptr %own, align 4", "an access leaves its allocation"),
        ("load volatile i32, ptr %own, align 16", "an access is misaligned"),
        ("store i32 0, ptr %host", "a kernel touches host memory"),
        (
            "br i1 %first, label %a, label %b \n a: call void"
            " @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0) br label %b \n b:",
            "the threads of a warp do not reach the same collective operation",
        ),
    ],
)
def test_faulty_kernels_are_caught(body, complaint):
    bitcode = subprocess.check_output(["llvm-as-22"], input=KERNEL.format(body=body).encode())
    command = [
        sys.executable,
        "-c",
        PROGRAM,
        gpu.FOLDER / "libcuda.so.1",
        base64.b64encode(bitcode),
    ]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.stderr == (f"emulated GPU: {complaint}\n" if complaint else "")
    assert bool(done.returncode) == bool(complaint)
