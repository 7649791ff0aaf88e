"""Tensor cores, packed weights and attention, each beside its plain way."""

import ml_dtypes
import numpy as np
import pytest

from operators.microsoft import blocked, codes
from support import gpu, native, values
from support.gpu_code import ptx_of
from support.models import build, noise, ramp
from support.reference import onnxruntime_formula

WAYS = ["host", "host:async-copies,resident", "host:all"]
ROWS = [1, 5, 12, 70]
CAST = "(float[M, {0}] x) => (float[M, {1}] y) {{ real = Cast<to = 1>(w) y = MatMul(x, real) }}"


@pytest.fixture(params=WAYS)
def way(request):
    return gpu.flags(request.param)


def instructions(library, *flags):
    ptx = ptx_of(library, *flags)
    names = "m16n8k8", "m16n8k16", "m16n8k32", "ldmatrix", "cp.async", "ld.global.v4"
    return {name for name in names if name in ptx}


@pytest.mark.parametrize(
    ("dtype", "terms", "columns"),
    [(np.float16, 72, 150), (ml_dtypes.bfloat16, 37, 200), (np.float16, 1100, 13)],
)
def test_narrow_weights_lose_nothing_of_the_other_factor(way, dtype, terms, columns, compiled):
    w = (noise(terms, columns) / 8).astype(dtype)
    library = compiled(build(CAST.format(terms, columns), w=w), *way)
    data = [(noise(rows, terms, seed=1) * 2**20,) for rows in ROWS]
    library.check(data, lambda x: [x @ w.astype(np.float64)], rtol=1e-5, atol=2**20 * 1e-5)
    assert {"m16n8k8", "ldmatrix", "cp.async", "ld.global.v4"} <= instructions(library)
    assert not instructions(library, "--gpu-plain", "all") - {"ld.global.v4"}


def test_infinities_and_nan_pass_the_tensor_cores(compiled):
    w, x = np.abs(ramp(16, 16)).astype(np.float16) + 1, np.abs(ramp(16, 16)) + 1
    w[3, 3], x[5, 5], x[7, 1], x[9, 2] = np.inf, np.inf, np.nan, 3e37
    compiled(build(CAST.format(16, 16), w=w), *gpu.flags("host")).check(
        [(x,)], lambda x: [x @ np.float32(w)]
    )


def test_tall_tiles(compiled):
    w, x = ramp(40, 1024).astype(np.float16), ramp(1030, 40)
    model = build(CAST.format(40, 1024).replace("M,", "1030,"), w=w)
    library = compiled(model, *gpu.flags("host"))
    library.check([(x,)], lambda x: [x @ np.float32(w)], rtol=0, atol=0)
    assert ptx_of(library).count("mma.sync") == 64


def test_rows_that_start_anywhere(compiled):
    text = """(float[N] all, int64[1] start, int64[1] end) => (float[M, 16] y) {
        part = Slice (all, start, end)  x = Reshape (part, shape)  y = MatMul (x, w) }"""
    model = build(text, w=ramp(16, 16), shape=np.array([-1, 16]))
    library = compiled(model, *gpu.flags("host"), "--precision", "tf32")
    library.check([(ramp(400), [start], [start + 320]) for start in (0, 1, 4)], rtol=0, atol=0)


def test_tf32_is_an_option(way, compiled):
    text = """(float[M, 50] x, float[50, N] y) => (float[M, 140] a, float[M, N] b) {
        a = MatMul (x, w)  b = MatMul (x, y) }"""
    w = noise(50, 140)
    library = compiled(build(text, w=w), *way, "--precision", "tf32")

    def rounded(array):
        bits = array if "all" in way else (array.view("u4") + 0x1000) & 0xFFFFE000
        return bits.view(np.float32).astype(np.float64)

    data = [(noise(70, 50, seed=1), noise(50, 131, seed=2))]
    library.check(data, lambda x, y: [rounded(x) @ rounded(w), rounded(x) @ rounded(y)])
    assert "m16n8k8" not in instructions(library)


@pytest.mark.parametrize(("precision", "shape"), [("fp32", "m16n8k8"), ("fp16", "m16n8k16")])
def test_a_model_in_16_bits(way, precision, shape, compiled):
    text = """(float16[M, 40] x, float16[40, N] y) => (float16[M, 24] a, float16[M, N] b) {
        a = MatMul (x, w)  b = MatMul (x, y) }"""
    library = compiled(
        build(text, w=ramp(40, 24).astype(np.float16)), *way, "--precision", precision
    )
    library.check([(ramp(rows, 40), ramp(40, 30)) for rows in ROWS], rtol=0, atol=0)
    assert shape in instructions(library, "--precision", precision)


def test_half_precision_rounds_only_around_products(compiled):
    weights = {"w": noise(50, 72, seed=1) / 7, "v": noise(72, 20, seed=2) / 8}
    model = build(
        """(float[M, 50] x) => (float[M, 20] y) {
        a = MatMul(x, w)
        r = Relu(a)
        b = MatMul(r, v)
        y = LogSoftmax(b)
        }""",
        **weights,
    )

    def formula(x):
        def rounded(array):
            return array.astype(np.float16).astype(np.float64)

        # Only tiles run on the tensor cores, which round the input too.
        hidden = np.maximum((rounded(x) if len(x) >= 12 else x) @ rounded(weights["w"]), 0)
        logits = rounded(hidden) @ rounded(weights["v"])
        return [logits - np.log(np.exp(logits).sum(1, keepdims=True))]

    library = compiled(model, *gpu.flags("host"), "--precision", "fp16")
    # An element of the hidden layer that is near a tie may be rounded the other way.
    library.check([(noise(1, 50),), (noise(77, 50),)], formula, rtol=0, atol=3e-4)
    assert "mma.sync.aligned.m16n8k16" in ptx_of(library, "--precision", "fp16")
    assert "mma.sync" not in ptx_of(library)


def test_bytes(way, compiled):
    text = """(uint8[M, 208] a, uint8[M, 36] b, uint8[N, 16, 6, 6] image, uint8 z)
        => (int32[M, 150] x, int32[M, 20] y, int32[N, 20, 4, 4] c) {
        x = MatMulInteger (a, w, z)  y = MatMulInteger (b, v)  c = ConvInteger (image, f, z) }"""
    shapes = {"w": (208, 150), "v": (36, 20), "f": (20, 16, 3, 3)}
    weights = {name: codes(*shape, dtype=np.int8) // 2 for name, shape in shapes.items()}
    library = compiled(build(text, **weights), *way)
    data = [(codes(n, 208), codes(n, 36), codes(1 + n // 20, 16, 6, 6), 7) for n in ROWS]
    library.check(data)
    assert "m16n8k32" in instructions(library)


@pytest.mark.parametrize(
    ("bits", "block", "zero_points", "level"),
    [(4, 32, None, 4), (4, 16, "float", 0), (8, 128, "packed", 4), (2, 16, "packed", 0)],
)
def test_weights_in_blocks(way, bits, block, zero_points, level, compiled):
    def model(accuracy):
        return blocked(256, 70, bits, block, zero_points, level=accuracy, extreme=True)

    library, exact = compiled(model(level), *way), onnxruntime_formula(model(0))
    with native.Context(library.path) as context:
        for rows in ROWS:
            x = noise(1, rows, 256)
            (want,) = exact(x)
            # TF32 rounds less than the 8 bits that the model allows.
            share = 1e-3 if level and rows >= 12 else 1e-6
            values.assert_same(context.run(x), [want], atol=share * np.abs(want).max())
    assert ("m16n8k8" in instructions(library)) == bool(level)


@pytest.mark.parametrize(("features", "columns"), [(20, 13), (8, 300)])
@pytest.mark.parametrize("mode", ["host", "host:resident", "host:attention"])
def test_attention(mode, features, columns, compiled):
    text = f"""(float[1, 4, S, {features}] q, float[1, 2, T, {features}] k,
        float[1, 2, T, {columns}] v, bool[S, T] seen) => (float[1, 4, S, {columns}] y) {{
        y = Attention (q, k, v, seen) }}"""

    def data(rows, keys):
        seen = np.arange(keys) >= np.arange(rows)[:, None] * 150
        shapes = (1, 4, rows, features), (1, 2, keys, features), (1, 2, keys, columns)
        return *(noise(*shape, seed=k) for k, shape in enumerate(shapes)), seen

    def formula(q, k, v, seen):
        weights = np.exp(q.astype("f8") @ k.repeat(2, 1).mT / np.sqrt(features)) * seen
        return [weights / np.maximum(weights.sum(-1, keepdims=True), 1e-300) @ v.repeat(2, 1)]

    library = compiled(build(text, 23, 10), *gpu.flags(mode))
    library.check([data(1, 1), data(1, 700), data(5, 520), data(2, 256)], formula)
    assert ptx_of(library).count(".entry run_") == 1
