"""onnxruntime's exceptions, each as the one that eddyc raises for the same faults."""

from eddyc import *  # noqa: F403
from eddyc import _errors

InvalidArgument = _errors.InputError
Fail = RuntimeException = _errors.RunError
InvalidGraph = NotImplemented = _errors.CompileError
InvalidProtobuf = NoModel = _errors.InvalidProtobuf
NoSuchFile = _errors.NoSuchFile
EPFail = EngineError = _errors.LoadError
