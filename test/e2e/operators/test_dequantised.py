"""Graphs with DequantizeLinear before their layers, and weights that a model widens."""

import re

import ml_dtypes
import numpy as np
import pytest

from operators.microsoft import codes, scales
from support.eddyc import text_after
from support.models import build, noise

TYPES = {"int8": np.int8, "uint8": np.uint8, "int4": ml_dtypes.int4, "uint4": ml_dtypes.uint4}


def codes_of(name, *shape, seed=0):
    wide = codes(*shape, dtype=np.uint8 if name[0] == "u" else np.int8, seed=seed)
    return (wide // 16 if name[-1] == "4" else wide).astype(TYPES[name])


def assert_small(library):
    assert library.stored_bytes() < 1.15 * library.model.ByteSize() + 200_000


@pytest.mark.parametrize(
    ("name", "parameters", "attributes", "has_zero_points"),
    [
        ("int8", (), "axis = 1", False),
        ("int8", (700,), "axis = 1", False),
        ("uint8", (700,), "axis = 1", True),
        ("int4", (33, 700), "axis = 0, block_size = 32", False),
        ("uint4", (17, 700), "axis = 0, block_size = 64", True),
        ("uint4", (), "axis = 1", True),
    ],
)
def test_a_matrix_keeps_its_size(compiled, name, parameters, attributes, has_zero_points):
    weights = {"w": codes_of(name, 1030, 700), "s": scales(*parameters) / 4}
    if has_zero_points:
        weights["z"] = codes_of(name, *parameters, seed=1)
    text = f"""(float[M, 1030] x) => (float[M, 700] y) {{
        real = DequantizeLinear <{attributes}> ({", ".join(weights)})
        y = MatMul (x, real)
    }}"""
    library = compiled(build(text, 21, 10, **weights))
    library.check([(noise(rows, 1030),) for rows in (1, 8)], atol=5e-4)
    assert_small(library)


@pytest.mark.parametrize(
    ("widening", "weights"),
    [
        ("Identity (w)", lambda: {"w": noise(4000, 256)}),
        ("Cast <to = 1> (w)", lambda: {"w": noise(4000, 256).astype(np.float16)}),
        ("Cast <to = 1> (w)", lambda: {"w": noise(4000, 256).astype(ml_dtypes.bfloat16)}),
        (
            "DequantizeLinear <axis = 0> (w, s)",
            lambda: {"w": codes_of("int8", 4000, 256), "s": scales(4000)},
        ),
        (
            "DequantizeLinear <block_size = 32> (w, s)",
            lambda: {"w": codes_of("int4", 4000, 256), "s": scales(4000, 8)},
        ),
    ],
)
def test_a_tied_embedding_is_stored_once_at_its_own_size(compiled, widening, weights):
    text = f"""(int64[M] tokens) => (float[M, 4000] y) {{
        table = {widening}
        x = Gather (table, tokens)
        columns = Transpose (table)
        y = MatMul (x, columns)
    }}"""
    library = compiled(build(text, 21, 10, **weights()))
    library.check([([7],), ([0, 3999, -2, 31, 32],)], atol=1e-3)
    assert_small(library)


@pytest.mark.parametrize(("layer", "axis"), [("Conv", 0), ("ConvTranspose <strides = [3, 2]>", 1)])
def test_filters_keep_their_size(compiled, layer, axis):
    text = f"""(float[1, 200, 5, 6] x) => (float[1, 200, H, W] y) {{
        real = DequantizeLinear <axis = {axis}> (w, s)
        y = {layer} (x, real, b)
    }}"""
    weights = {"w": codes_of("int8", 200, 200, 3, 4), "s": scales(200) / 8, "b": noise(200)}
    library = compiled(build(text, 21, 10, **weights))
    library.check([(noise(1, 200, 5, 6),)], atol=1e-4)
    assert_small(library)


def residual_network(name, weight_name):
    """Scales are powers of two, so that floats compute it exactly too."""
    layers = {
        "first": (16, 3, 3, 3),
        "each": (16, 1, 3, 3),
        "halves": (16, 8, 1, 1),
        "last": (9, 16),
    }
    weights = {
        "step": np.float32(1 / 8),
        "middle": TYPES[name](100),
        "bias": np.arange(16, dtype=np.float32),
    }
    lines = []
    for seed, (layer, shape) in enumerate(layers.items()):
        weights[f"{layer}_codes"] = codes_of(weight_name, *shape, seed=seed)
        weights[f"{layer}_scales"] = (2.0 ** -(8 + np.arange(shape[0]) % 2)).astype(np.float32)
        weights[f"{layer}_zeros"] = (codes_of(weight_name, shape[0]) // 8 + 100).astype(
            TYPES[weight_name]
        )
        operands = f"{layer}_codes, {layer}_scales, {layer}_zeros"
        lines.append(f"{layer} = DequantizeLinear <axis = 0> ({operands})")
    nodes = {
        "image": "Identity (x)",
        "a": "Conv <pads = [1, 1, 1, 1], strides = [2, 1]> (image, first, bias)",
        "b": "MaxPool <kernel_shape = [2, 2], pads = [1, 0, 0, 1]> (a)",
        "c": "Conv <group = 16, pads = [1, 1, 1, 1]> (b, each)",
        "d": "Conv <group = 2> (c, halves, bias)",
        "e": "Add (d, b)",
        "f": "AveragePool <kernel_shape = [4, 8]> (e)",
        "g": "Flatten (f)",
        "y": "Gemm <transB = 1> (g, last)",
    }
    for result, node in nodes.items():
        lines += [
            f"{result}_real = {node}",
            f"{result}_codes = QuantizeLinear ({result}_real, step, middle)",
            f"{result} = DequantizeLinear ({result}_codes, step, middle)",
        ]
    outputs = "float[N, 9] y, float[N, 16, 4, 8] e, float[N, 16, 4, 8] c"
    return build(f"(float[N, 3, 8, 8] x) => ({outputs}) {{ {' '.join(lines)} }}", 21, 10, **weights)


@pytest.mark.parametrize("name", ["uint8", "int8"])
@pytest.mark.parametrize("weight_name", ["uint8", "int8"])
def test_a_quantised_network_runs_in_integers(compiled, name, weight_name):
    library = compiled(residual_network(name, weight_name))
    library.check([(noise(images, 3, 8, 8),) for images in (1, 3)], rtol=0, atol=0)
    sums = re.findall(r"kernel\.contraction .*", text_after("kernels", library))
    assert len(sums) == 3
    assert not any("f32" in line for line in sums)
