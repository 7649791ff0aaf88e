"""Compiles ONNX models to native libraries, and runs them with onnxruntime's interface."""

from eddyc import _native
from eddyc._compiler import compile
from eddyc._errors import CompileError, Error, InputError, LoadError, RunError, Status
from eddyc._model import Model, load
from eddyc._values import Port

__all__ = [
    "CompileError",
    "Error",
    "InputError",
    "LoadError",
    "Model",
    "Port",
    "RunError",
    "Status",
    "compile",
    "load",
]
__version__: str = _native.version
