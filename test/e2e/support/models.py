"""Small models from ONNX's text syntax, and numbers to feed them."""

import numpy as np
import onnx
from onnx import numpy_helper, parser

INT64_MAX = np.iinfo(np.int64).max
INT64_MIN = np.iinfo(np.int64).min

# A model that mentions one of these names gets it as an initializer of its main graph.
CONSTANTS = {
    "zero": np.int64(0),
    "one": np.int64(1),
    "two": np.int64(2),
    "three": np.int64(3),
    "forever": np.int64(INT64_MAX),
    "vec0": np.array([0], np.int64),
    "vec1": np.array([1], np.int64),
    "vec2": np.array([2], np.int64),
    "vec_neg1": np.array([-1], np.int64),
    "vec_neg2": np.array([-2], np.int64),
    "vec_max": np.array([INT64_MAX], np.int64),
    "vec_min": np.array([INT64_MIN], np.int64),
    "yes": np.bool_(True),
    "no": np.bool_(False),
    "zero_f": np.float32(0),
    "half_f": np.float32(0.5),
    "one_f": np.float32(1),
    "two_f": np.float32(2),
}


def ramp(*shape, seed=0):
    """Multiples of 0.25 in [-2, 2], so that short sums and products are exact."""
    steps = (np.arange(int(np.prod(shape))) * 7 + seed * 5 + 3) % 17 - 8
    return (steps / 4).astype(np.float32).reshape(shape)


def noise(*shape, seed=0):
    """Normally distributed float32 values."""
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def graphs(graph):
    """Yields a graph and every graph nested in it."""
    yield graph
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from graphs(attribute.g)


def build(text, opset=18, ir=8, **weights):
    """Parses `(inputs) => (outputs) { nodes }`, and any functions of domain "local" after it."""
    imports = f'"" : {opset}' + (', "local" : 1' if "local." in text else "")
    model = parser.parse_model(f"<ir_version: {ir}, opset_import: [{imports}]> main {text}")
    used = {name for g in graphs(model.graph) for node in g.node for name in node.input}
    shared = {name: value for name, value in CONSTANTS.items() if name in used}
    for name, value in {**shared, **weights}.items():
        model.graph.initializer.append(numpy_helper.from_array(np.asarray(value), name))
    return model


def fed_inputs(model):
    """The inputs that have no initializer, in graph order."""
    defaults = {tensor.name for tensor in model.graph.initializer}
    return [info for info in model.graph.input if info.name not in defaults]


def set_external(tensor, **entries):
    tensor.ClearField("raw_data")
    tensor.data_location = onnx.TensorProto.EXTERNAL
    for key, value in entries.items():
        tensor.external_data.add(key=key, value=str(value))
