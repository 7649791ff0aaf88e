"""The CPU back end's fast paths, reached from whole models."""

import platform

import numpy as np
import pytest

from support.eddyc import text_after
from support.models import build, noise, ramp
from support.native import Context


@pytest.mark.parametrize(("height", "width", "pad"), [(16, 16, 1), (15, 18, 1), (19, 21, 0)])
def test_3x3_convolution_with_whole_and_partial_tiles(compiled, height, width, pad):
    text = f"""(float[N, 19, {height}, {width}] x) => (float[N, 24, H, W] y) {{
        c = Conv <pads = [{pad}, {pad}, {pad}, {pad}]> (x, w, b)
        y = Relu (c)
    }}"""
    library = compiled(build(text, w=noise(24, 19, 3, 3, seed=1) / 13, b=noise(24, seed=2)))
    for threads in (1, 2):
        images = [(noise(batch, 19, height, width),) for batch in (1, 3, 0)]
        library.check(images, threads=threads, rtol=1e-4, atol=1e-4)


def test_results_do_not_depend_on_the_thread_count(compiled):
    text = """(float[M, 200] x) => (float[M, M] y) {
        h = MatMul (x, w)
        t = Transpose (h)
        s = MatMul (h, t)
        y = Softmax (s)
    }"""
    library = compiled(build(text, w=noise(200, 700, seed=1) / 300))
    for rows in (1, 3, 7, 150):
        x = noise(rows, 200)
        library.check([(x,)])
        np.testing.assert_array_equal(library.run(x, threads=3)[0], library.run(x)[0])


def integers(dtype, *shape):
    limits = np.iinfo(dtype)
    return np.random.default_rng(len(shape)).integers(limits.min, limits.max, shape, dtype, True)


@pytest.mark.parametrize(
    "cpu", ["native", "x86-64" if platform.machine() == "x86_64" else "generic"]
)
class TestProducts:
    def test_those_whose_panels_are_cut_into_slices(self, compiled, cpu):
        text = """(float[M, 4090] x, float[55, 4090] fixed, double[M, 4501] d, uint8[M, 4400] q)
            => (float[M, 150] y, float[55, 150] z, double[M, 41] e, int32[M, 70] r) {
            y = MatMul (x, w)
            z = MatMul (fixed, w)
            e = MatMul (d, v)
            r = MatMulInteger (q, k)
        }"""
        w, v, k = ramp(4090, 150), ramp(4501, 41).astype("f8"), integers("i1", 4400, 70)
        inputs = [
            (ramp(m, 4090), ramp(55, 4090, seed=1), ramp(m, 4501), integers("u1", m, 4400))
            for m in (1, 6, 7, 103)
        ]
        library = compiled(build(text, w=w, v=v, k=k), "--cpu", cpu)
        library.check(inputs, lambda x, f, d, q: (x @ w, f @ w, d @ v, q @ k.astype("i4")), 2, 0, 0)

    def test_shallow_ones_with_an_epilogue_and_every_kind_of_tail(self, compiled, cpu):
        text = """(float[M, 21] x, float[2, 5, H, 7] image)
            => (float[M, 309] wide, float[M, 19] narrow, float[2, 24, H, 7] planes) {
            p = MatMul (x, w)
            q = Add (p, b)
            wide = Relu (q)
            narrow = MatMul (x, v)
            c = Conv <pads = [1, 1, 1, 1], group = 1> (image, k)
            planes = Abs (c)
        }"""
        weights = {"w": ramp(21, 309), "b": ramp(309), "v": ramp(21, 19), "k": ramp(24, 5, 3, 3)}
        library = compiled(build(text, **weights), "--cpu", cpu)
        inputs = [(noise(rows, 21), noise(2, 5, rows, 7)) for rows in (1, 6, 23, 200)]
        library.check(inputs, threads=2, atol=1e-4)

    @pytest.mark.parametrize("depth", [102, 203])
    def test_integer_ones_are_exact_at_the_ends_of_their_range(self, compiled, cpu, depth):
        text = f"""(uint8[M, {depth}] x, int8[{depth}, N] other)
            => (int32[M, 37] bytes, int32[M, 37] shifted, int32[M, N] unpacked, int32[N, 37] t) {{
            signed = Transpose (other)
            t = MatMulInteger (signed, w)
            bytes = MatMulInteger (x, w)
            shifted = MatMulInteger (x, w, x_zero, w_zero)
            unpacked = MatMulInteger (x, other)
        }}"""
        w = integers(np.int8, depth, 37)
        library = compiled(
            build(text, w=w, x_zero=np.uint8(255), w_zero=np.int8(127)), "--cpu", cpu
        )
        packed = text_after("fusion", library, "--cpu", "haswell", "--target", "x86_64")
        assert ("3x203x16xi8>" if depth % 2 else "3x51x16x2xi8>") in packed

        def formula(x, other):
            wide = x.astype(np.int32)
            shifted = (wide - 255) @ (w.astype(np.int32) - 127)
            return wide @ w, shifted, wide @ other, other.T.astype(np.int32) @ w

        sizes = [(1, 1), (5, 4), (31, 35)]
        inputs = [(integers(np.uint8, m, depth), integers(np.int8, depth, n)) for m, n in sizes]
        library.check(inputs, formula)

    def test_half_precision_ones_sum_in_single_precision(self, compiled, cpu):
        text = """(float16[M, 300] x, float16[300, N] other)
            => (float16[M, 21] y, float16[M, N] z) {
            y = MatMul (x, w)
            z = MatMul (x, other)
        }"""
        w = ramp(300, 21).astype(np.float16)
        library = compiled(build(text, w=w), "--cpu", cpu)
        inputs = [(ramp(m, 300), ramp(300, n, seed=1)) for m, n in [(1, 3), (13, 19)]]
        library.check(inputs, lambda x, other: (x.astype("f") @ w, x.astype("f") @ other), rtol=0)


@pytest.mark.parametrize(("q", "k"), [("Q", "K"), (2100, 1100)])
@pytest.mark.parametrize("last", ["Identity", "Sqrt"], ids=["one kernel", "in chunks"])
def test_long_attention_does_not_hold_its_scores(compiled, q, k, last):
    text = f"""(float[2, 2, {q}, 5] q, float[2, 2, 5, {k}] k, float[2, 2, {k}, 7] v,
            float[{q}, {k}] mask) => (float[2, {q}, 2, 7] y) {{
        scores = MatMul (q, k)
        masked = Add (scores, mask)
        shares = Softmax (masked)
        weights = {last} (shares)
        mixed = MatMul (weights, v)
        y = Transpose <perm = [0, 2, 1, 3]> (mixed)
    }}"""

    def inputs(q, k):
        return noise(2, 2, q, 5), noise(2, 2, 5, k, seed=1), noise(2, 2, k, 7), noise(q, k)

    library = compiled(build(text))
    others = [(500, 601), (5, 9), (30, 40_000)] if q == "Q" else []
    library.check([inputs(*sizes) for sizes in [(2100, 1100), *others]], threads=2, atol=1e-4)
    # Chunks cannot follow a mask that may broadcast at run time back to the first product.
    whole_copies = 1 if (q, last) == ("Q", "Sqrt") else 0
    with Context(library.path) as context:
        context.run(*inputs(2100, 1100))
        assert context.held_bytes < (whole_copies + 0.5) * np.float32().nbytes * 4 * 2100 * 1100
