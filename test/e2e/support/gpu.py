"""The emulated CUDA driver, for this process and for those that it starts."""

import ctypes as c
import functools
import os
from pathlib import Path

FOLDER = Path(__file__).resolve().parents[3] / "build/emulated"
# With it, every model is compiled for the GPU, in this mode.
SWEEP_MODE = os.environ.get("EDDY_GPU_CONTROL")
# The resident kernel would leave none of the small models of the tests to either mode.
MODES = ["host", "host:resident", "graph:resident"]


def flags(mode):
    """A mode may be followed by a colon and the techniques to do without."""
    control, _, plain = mode.partition(":")
    without = ["--gpu-plain", plain] if plain else []
    return ["--device", "cuda", "--gpu-control", control, "--embed-ir", *without]


def for_sweep(args):
    compiles = len(args) > 1 and Path(str(args[1])).suffix in (".onnx", ".onnxtxt", ".mlir")
    return [*args, *flags(SWEEP_MODE)] if SWEEP_MODE and compiles else args


def with_driver(variables):
    return {"LD_LIBRARY_PATH": str(FOLDER), **variables}


class Counters(c.Structure):
    _fields_ = tuple(
        (name, c.c_int64)
        for name in (
            *("calls", "launches", "graph_launches", "synchronizations"),
            *("uploaded_bytes", "allocations", "modules", "cubins", "held"),
        )
    )


@functools.cache
def driver():
    """Once it is loaded, a library that asks for the driver by name gets this one."""
    library = c.CDLL(str(FOLDER / "libcuda.so.1"))
    library.emulatedCounters.restype = c.POINTER(Counters)
    return library


def counters():
    now = driver().emulatedCounters().contents
    return {name: getattr(now, name) for name, _ in Counters._fields_}


def counted(action):
    """What `action` adds to each counter."""
    before = counters()
    action()
    return {name: count - before[name] for name, count in counters().items()}


if SWEEP_MODE:
    driver()
