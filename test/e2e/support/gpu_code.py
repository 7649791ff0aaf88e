"""The PTX of a model that a test has compiled."""

from support.eddyc import eddyc


def ptx_of(compiled, *flags):
    source = compiled.path.with_suffix(".onnx")
    return eddyc("compile", source, "--emit", "ptx", "--device", "cuda", *flags)
