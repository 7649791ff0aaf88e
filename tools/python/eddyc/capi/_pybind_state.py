"""Another of onnxruntime's names for the same module."""

from eddyc.capi.onnxruntime_pybind11_state import *  # noqa: F403
