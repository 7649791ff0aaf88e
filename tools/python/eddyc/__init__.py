"""Compiles ONNX models to native libraries, and runs them with onnxruntime's interface."""

from eddyc import _native
from eddyc._alias import install_as_onnxruntime
from eddyc._binding import IOBinding, OrtValue
from eddyc._compiler import compile
from eddyc._declarations import ModelMetadata
from eddyc._environment import (
    disable_telemetry_events,
    enable_telemetry_events,
    get_all_providers,
    get_available_providers,
    get_device,
    preload_dlls,
    set_default_logger_severity,
    set_default_logger_verbosity,
    set_seed,
)
from eddyc._errors import CompileError, Error, InputError, LoadError, RunError, Status
from eddyc._model import Model, load
from eddyc._session import InferenceSession
from eddyc._settings import (
    ExecutionMode,
    ExecutionOrder,
    GraphOptimizationLevel,
    RunOptions,
    SessionOptions,
)
from eddyc._stream import Stream
from eddyc._values import Port

NodeArg = Port

__all__ = [
    "CompileError",
    "Error",
    "ExecutionMode",
    "ExecutionOrder",
    "GraphOptimizationLevel",
    "IOBinding",
    "InferenceSession",
    "InputError",
    "LoadError",
    "Model",
    "ModelMetadata",
    "NodeArg",
    "OrtValue",
    "Port",
    "RunError",
    "RunOptions",
    "SessionOptions",
    "Status",
    "Stream",
    "compile",
    "disable_telemetry_events",
    "enable_telemetry_events",
    "get_all_providers",
    "get_available_providers",
    "get_device",
    "install_as_onnxruntime",
    "load",
    "preload_dlls",
    "set_default_logger_severity",
    "set_default_logger_verbosity",
    "set_seed",
]
__version__: str = _native.version

# As in onnxruntime, `capi` needs no import of its own. It needs the names above.
from eddyc import capi  # noqa: E402, F401
