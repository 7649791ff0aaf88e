"""The emulator must refuse what a GPU would, or the other tests prove little."""

import base64
import subprocess
import sys

import pytest

from support import gpu

KERNEL = """
@shared = addrspace(3) global [1024 x i8] undef, align 16
define ptx_kernel void @kernel(ptr %device, ptr %host) {{
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %own = getelementptr i32, ptr %device, i32 %thread
  %first = icmp eq i32 %thread, 0
  %block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %other = xor i32 %thread, 63
  %theirs = getelementptr i32, ptr %device, i32 %other
  %chunk = getelementptr i128, ptr addrspace(3) @shared, i32 %thread
  %global = addrspacecast ptr %device to ptr addrspace(1)
  {body}
  ret void
}}
"""

# Launches the kernel in blocks of 64 threads, with 256 bytes on the device.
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
cuda.cuLaunchKernel(kernel, int(sys.argv[3]), 1, 1, 64, 1, 1, 0, stream, parameters, None)
cuda.cuStreamSynchronize(stream)
"""


BARRIER = "call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)"
FENCE = "call void @llvm.nvvm.membar.gl()"
STORE, LOAD = "store i32 0, ptr %own", "load volatile i32, ptr %theirs"
COPY = (
    "call void @llvm.nvvm.cp.async.cg.shared.global.16.s"
    "(ptr addrspace(3) %chunk, ptr addrspace(1) %global, i32 {})"
)
COMMIT = "call void @llvm.nvvm.cp.async.commit.group()"
WAIT = "call void @llvm.nvvm.cp.async.wait.group(i32 {})"
MATRICES = (
    "call {{i32, i32, i32, i32}}"
    " @llvm.nvvm.ldmatrix.sync.aligned.m8n8.x4.b16.p3(ptr addrspace(3) {})"
)
FIRST = "br i1 %first, label %a, label %b \n a: {} br label %b \n b:"
COUNT = "%earlier = atomicrmw add ptr %device, i32 1 monotonic"
# Each block stores an element, and the one that is counted last reads both.
LAST = f"""%place = getelementptr i32, ptr %own, i32 %block
    %mine = getelementptr i32, ptr %place, i32 2
    %both = getelementptr i64, ptr %device, i32 1
    br i1 %first, label %c, label %d
    c: store i32 1, ptr %mine  br label %d
    d: {BARRIER} {FIRST.format(f"{{}} {COUNT} {{}}")}
    %count = phi i32 [%earlier, %a], [-1, %d]  {BARRIER}
    %last = icmp eq i32 %count, 0  br i1 %last, label %e, label %f
    e: load volatile i64, ptr %both  br label %f
    f:"""
SPIN = f"""{COUNT} br label %again
    again: %now = load atomic i32, ptr %device monotonic, align 4
    %all = icmp eq i32 %now, 1  br i1 %all, label %end, label %again
    end:"""


@pytest.mark.parametrize(
    ("body", "blocks", "complaint"),
    [
        (f"{STORE} {BARRIER} {LOAD}", 1, ""),
        ("load volatile i64, ptr %own, align 4", 1, "an access leaves its allocation"),
        ("load volatile i32, ptr %own, align 16", 1, "an access is misaligned"),
        ("store i32 0, ptr %host", 1, "a kernel touches host memory"),
        (FIRST.format(BARRIER), 1, "do not reach the same collective operation"),
        (f"{STORE} {LOAD}", 1, "races"),
        (f"{STORE} {BARRIER} {LOAD} {STORE}", 1, "races"),
        (STORE, 2, "a write races with another"),
        (LAST.format(FENCE, FENCE), 2, ""),
        (LAST.format("", FENCE), 2, "a read races with a write"),
        (LAST.format(FENCE, ""), 2, "a read races with a write"),
        (FIRST.format(SPIN), 2, "a block waits for ever for another"),
        (f"{COPY.format(16)} {COMMIT} {WAIT.format(0)}", 1, ""),
        (f"{COPY.format(16)} {COMMIT} {WAIT.format(1)}", 1, "a thread ends before its copies"),
        (COPY.format(17), 1, "cp.async copies at most its size"),
        (
            f"{COPY.format(0)} {COMMIT} {BARRIER} {WAIT.format(0)} {MATRICES.format('@shared')}",
            1,
            "races",
        ),
        (MATRICES.format("getelementptr (i64, ptr addrspace(3) @shared, i32 1)"), 1, "misaligned"),
    ],
    ids=lambda value: "" if " " in str(value) else None,
)
def test_faulty_kernels_are_caught(body, blocks, complaint):
    bitcode = subprocess.check_output(["llvm-as-22"], input=KERNEL.format(body=body).encode())
    arguments = gpu.FOLDER / "libcuda.so.1", base64.b64encode(bitcode), str(blocks)
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM, *arguments], capture_output=True, text=True
    )
    assert complaint in done.stderr
    assert bool(done.returncode) == bool(done.stderr) == bool(complaint)
