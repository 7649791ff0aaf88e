"""Uses all of version 1 of the Python package. It writes to the current folder."""

import pickle
from pathlib import Path

import numpy as np
import onnx

import eddyc
import eddyc.backend

SCALE = onnx.parser.parse_model("""<ir_version: 9, opset_import: ["": 20]>
    scale (float[batch, n] x, float gain, seq(string[1]) tags, optional(float) unused)
        => (float[batch, 2] y, seq(string[1]) same) <float[2, 2] w = {1, 2, 3, 4}> {
        product = MatMul (x, w)
        y = Mul (product, gain)
        same = Identity (tags)
    }""")
FEED = {"x": np.ones((1, 2), np.float32), "tags": [np.array(["é"], object)]}


def failure(kind, call):
    try:
        call()
    except kind as error:
        assert isinstance(error, eddyc.Error) and str(error)
        return error.status
    raise AssertionError(f"there was no {kind.__name__}")


flags = {"bind": {"gain": 2}, "shape": {"x": (None, 2)}, "dim": {"n": 2}, "cpu": "native"}
eddyc.compile(SCALE, "scale.so", weights="scale.weights", name="scale", precision="fp32", **flags)
Path("scale.weights").rename("moved.weights")
limits = {"memory_limit": 2**24, "iteration_limit": 1000, "depth_limit": 20}
model = eddyc.load("scale.so", weights="moved.weights", threads=2, seed=1, **limits)
assert isinstance(model, eddyc.Model) and isinstance(eddyc.__version__, str)
assert [(port.name, port.type, port.shape) for port in model.get_inputs()] == [
    ("x", "tensor(float)", ["batch", 2]),
    ("tags", "seq(tensor(string))", []),
    ("unused", "optional(tensor(float))", []),
]
assert isinstance(model.get_outputs()[0], eddyc.Port)

y, same = model.run(None, FEED)
assert y.dtype == np.float32 and y.tolist() == [[8, 12]] and same[0].tolist() == ["é"]
model.cancel()
copy = pickle.loads(pickle.dumps(model))
assert copy.run(output_names=["y"], input_feed=FEED, run_options=None)[0].tolist() == [[8, 12]]

wrong = FEED | {"x": np.ones((1, 2))}
assert failure(eddyc.InputError, lambda: model.run(None, wrong)) == eddyc.Status.INVALID_INPUT == 2
assert issubclass(eddyc.InputError, ValueError)
assert failure(eddyc.LoadError, lambda: eddyc.load("scale.so", weights="scale.h")) == 11
failure(eddyc.CompileError, lambda: eddyc.compile(b"no model"))

collatz = eddyc.compile(Path(__file__).with_name("collatz.mlir"), **limits)
doubled, peak, power = collatz.run(None, {"start": 6})
assert (doubled.tolist(), peak, power) == ([12, 6, 20, 10, 32, 16, 8, 4, 2], 16, 16)
assert failure(eddyc.RunError, lambda: collatz.run(None, {"start": 0})) == eddyc.Status.NODE_FAILED
assert failure(eddyc.RunError, lambda: collatz.run(None, {"start": 27})) == eddyc.Status.DEPTH_LIMIT

assert eddyc.backend.supports_device("CPU") and eddyc.backend.is_compatible(SCALE)
prepared = eddyc.backend.prepare(SCALE, "CPU", **flags)
assert prepared.run(FEED).y.tolist() == [[8, 12]]
assert callable(eddyc.backend.run_model) and callable(eddyc.backend.run_node)
