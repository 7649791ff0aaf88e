"""Compiles for the other architecture, and runs the library under qemu-user."""

import atexit
import functools
import io
import platform
import shutil
import struct
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, numpy_helper

from support import values
from support.c_programs import STRICT_C99
from support.eddyc import ROOT, TIME_LIMIT_S
from support.models import fed_inputs
from support.native import SEQUENCE, TENSOR, RunError

ARCHITECTURE = "aarch64" if platform.machine() == "x86_64" else "x86_64"
TRIPLE = f"{ARCHITECTURE}-linux-gnu"
# From Debian's libc6-dev-arm64-cross or libc6-dev-amd64-cross.
LIBC = Path("/usr") / TRIPLE
QEMU = [f"qemu-{ARCHITECTURE}", "-L", LIBC]
NOTHING = 0


def build_program(sources, program, *flags):
    """Links by hand, as there is no libgcc for the other architecture."""
    start = [LIBC / "lib" / name for name in ("Scrt1.o", "crti.o", "crtn.o")]
    command = ["clang-22", f"--target={TRIPLE}", *STRICT_C99, "-fuse-ld=lld", "-nostdlib"]
    command += ["-nostdlibinc", "-isystem", LIBC / "include", "-L", LIBC / "lib", *flags]
    subprocess.run([*command, *start, *sources, "-lc", "-lm", "-o", program], check=True)
    return program


@functools.cache
def runner():
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder)
    source = ROOT / "test/e2e/programs/run_library.c"
    return build_program([source], folder / "run_library", "-I", ROOT)


def words(*numbers):
    return struct.pack(f"<{len(numbers)}q", *numbers)


def encode(value):
    """In the form that programs/run_library.c describes."""
    if value is None:
        return words(NOTHING)
    if isinstance(value, list):
        return words(SEQUENCE, len(value)) + b"".join(map(encode, value))
    tensor = numpy_helper.from_array(np.asarray(value))
    pieces = tensor.string_data if tensor.data_type == TensorProto.STRING else [tensor.raw_data]
    head = words(TENSOR, tensor.data_type, len(tensor.dims), *tensor.dims)
    return head + b"".join(words(len(piece)) + piece for piece in pieces)


def decode(stream):
    def word():
        return struct.unpack("<q", stream.read(8))[0]

    kind = word()
    if kind != TENSOR:
        return None if kind == NOTHING else [decode(stream) for _ in range(word())]
    tensor = TensorProto(data_type=word(), dims=[word() for _ in range(word())])
    if tensor.data_type == TensorProto.STRING:
        tensor.string_data.extend(stream.read(word()) for _ in range(int(np.prod(tensor.dims))))
    else:
        tensor.raw_data = stream.read(word())
    return numpy_helper.to_array(tensor)


def run(library, inputs, processor="max"):
    """Runs on two threads. Raises `RunError` if the library reports a failure."""
    command = [*QEMU, "-cpu", processor, runner(), library]
    request = b"".join(map(encode, inputs))
    done = subprocess.run(command, input=request, capture_output=True, timeout=TIME_LIMIT_S)
    assert 0 <= done.returncode < 100, f"exit {done.returncode}\n{done.stderr}"
    if done.returncode:
        raise RunError(done.returncode, done.stderr.decode())
    stream, outputs = io.BytesIO(done.stdout), []
    while stream.tell() < len(done.stdout):
        outputs.append(decode(stream))
    return outputs


def verify(library, model_file, data_sets, rtol=1e-3, atol=values.ATOL):
    """Compares the outputs with those of ONNX test data sets."""
    model = onnx.load(model_file, load_external_data=False)
    for folder in data_sets:
        got = run(library, values.load_all(folder, "input", fed_inputs(model)))
        want = values.load_all(folder, "output", model.graph.output)
        values.assert_same(got, want, rtol, atol, f"{folder.name}, output")
