"""Each node rounds its own result, and a sum's error does not grow with its length."""

import numpy as np
import pytest

from support import gpu
from support.eddyc import compile_model
from support.models import build, noise


@pytest.fixture(params=["cpu", "gpu"])
def compiled(request, tmp_path):
    flags = gpu.flags("host") if request.param == "gpu" else []
    return lambda model: compile_model(model, tmp_path, *flags)


def test_a_product_is_rounded_before_another_node_adds_it(check):
    text = """(float[N] a, float[N] b, float[N, 8] m)
        => (float[N] gap, float[N] sum, float[N] after) {
        aa = Mul (a, a)
        bb = Mul (b, b)
        difference = Sub (aa, bb)
        gap = Sqrt (difference)
        ab = Mul (a, third)
        sum = Add (ab, b)
        peak = ReduceMax <keepdims = 0> (m, vec1)
        scaled = Mul (peak, third)
        after = Sub (a, scaled)
    }"""
    third = np.float32(1 / 3)

    def formula(a, b, m):
        return np.sqrt(a * a - b * b), a * third + b, a - m.max(1) * third

    data_sets = [(noise(n), noise(n), noise(n, 8)) for n in (1, 259)]
    check(build(text, third=third), data_sets, formula, rtol=0, atol=0)


def test_image_levels_come_back(check):
    text = """(uint8[N] levels) => (uint8[N] back) {
        f = Cast <to = 1> (levels)
        scaled = Mul (f, step)
        centred = Sub (scaled, half_f)
        shifted = Add (centred, half_f)
        full = Div (shifted, step)
        back = Cast <to = 2> (full)
    }"""
    check(build(text, step=np.float32(1 / 255)), [(np.arange(256),)])


def tenths(*shape):
    """Adding them one by one loses a part in a thousand by 100,000 terms."""
    return np.full(shape, 0.1, np.float32)


def test_long_sums_along_every_axis(compiled):
    library = compiled(
        build(
            """(float[A, B, C] x) => (float all, float[B, C] s0, float[A, C] s1, float[A, B] s2,
                                      float[B] outer) {
            all = ReduceMean <keepdims = 0> (x)
            s0 = ReduceSum <keepdims = 0> (x, vec0)
            s1 = ReduceL1 <keepdims = 0> (x, vec1)
            s2 = ReduceSumSquare <keepdims = 0> (x, vec2)
            outer = ReduceSum <keepdims = 0> (x, ends)
        }""",
            ends=[0, 2],
        )
    )

    def formula(x):
        x = x.astype(np.float64)
        return x.mean(), x.sum(0), np.abs(x).sum(1), (x * x).sum(2), x.sum((0, 2))

    shapes = [(100_001, 2, 3), (1, 40_001, 17), (1, 2, 1_000_003), (1025, 1, 1)]
    library.check([(tenths(*shape),) for shape in shapes], formula, rtol=3e-5)


def test_infinities_and_nans_pass_through_a_long_sum(check):
    x = tenths(5000, 4)
    x[7] = np.inf, np.inf, np.nan, 1
    x[4000, 1] = -np.inf
    text = "(float[5000, 4] x) => (float[1, 4] y) { y = ReduceSum (x, vec0) }"
    check(build(text), [(x,)], lambda _: ([[np.inf, np.nan, np.nan, 500.9]],))


@pytest.mark.parametrize("rows", [1, 13])
def test_long_products(compiled, rows):
    depth = 20_021
    text = f"""(float[M, {depth}] a, float[{depth}, N] b)
        => (float[M, 13] fixed, float[M, N] both) {{
        fixed = MatMul (a, w)
        both = MatMul (a, b)
    }}"""
    w = np.tile(np.arange(1, 14, dtype=np.float32), (depth, 1))
    a = tenths(rows, depth) * np.arange(1, rows + 1)[:, None]
    library = compiled(build(text, w=w))
    library.check([(a, w)], lambda a, b: [a.astype(np.float64) @ b] * 2, rtol=6e-5)


def test_long_products_take_every_term_once(compiled):
    """Small integers add up exactly, in whichever blocks."""
    text = """(float[1, 700, 4, 5] x, float[M, K] a, float[K, 70] b)
        => (float[1, 35, 2, 3] y, float[M, 70] z) {
        y = Conv (x, w)
        z = MatMul (a, b)
    }"""
    library = compiled(build(text, w=noise(35, 700, 3, 3).round()))
    x = noise(1, 700, 4, 5).round()
    data_sets = [
        (x, noise(m, k).round(), noise(k, 70).round()) for m, k in [(101, 4097), (7, 4096)]
    ]
    library.check(data_sets, rtol=0, atol=0)
