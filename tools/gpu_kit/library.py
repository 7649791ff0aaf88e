"""Runs a compiled library through ctypes, so that the kit suits any Python that has NumPy."""

import ctypes as c
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
TENSOR = 1
ELEMENT_TYPES = {"float32": 1, "int32": 6, "int64": 7, "bool": 9}


class Tensor(c.Structure):
    """An `eddy_value`."""

    _fields_ = (
        *((name, c.c_int32) for name in ("kind", "type", "device", "rank")),
        ("dims", c.POINTER(c.c_int64)),
        ("data", c.c_void_p),
        ("items", c.c_void_p * 2),
    )

    def copy(self) -> Array:
        name = next(name for name, number in ELEMENT_TYPES.items() if number == self.type)
        array = np.empty(self.dims[: self.rank], name)
        c.memmove(array.ctypes.data, self.data, array.nbytes)
        return array


class Library:
    def __init__(self, path: Path, output_count: int) -> None:
        self.code = c.CDLL(str(path))
        self.code.model_message.restype = c.c_char_p
        self.context = c.c_void_p()
        self.outputs = (Tensor * output_count)()
        self.code.model_create(None, c.byref(self.context))
        # A graph that falls back to the host mode says so, and must not be timed as a graph.
        self.check()

    def check(self) -> None:
        if message := self.code.model_message(self.context):
            raise RuntimeError(message.decode())

    def __call__(self, inputs: Sequence[Array]) -> list[Array]:
        lent = (Tensor * len(inputs))()
        for tensor, array in zip(lent, inputs, strict=True):
            tensor.kind, tensor.type = TENSOR, ELEMENT_TYPES[array.dtype.name]
            tensor.rank, tensor.dims = array.ndim, (c.c_int64 * array.ndim)(*array.shape)
            tensor.data = array.ctypes.data
        counts = c.c_size_t(len(lent)), c.c_size_t(len(self.outputs))
        if self.code.model_run_values(self.context, lent, counts[0], self.outputs, counts[1]):
            self.check()
        return [output.copy() for output in self.outputs]
