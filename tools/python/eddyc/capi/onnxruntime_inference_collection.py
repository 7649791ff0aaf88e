"""Where onnxruntime defines these classes."""

from eddyc import InferenceSession, IOBinding, OrtValue

__all__ = ["IOBinding", "InferenceSession", "OrtValue"]
