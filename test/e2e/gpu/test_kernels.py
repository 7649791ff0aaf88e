"""Each schedule of a kernel, at sizes on both sides of its tiles and warps."""

import math

import numpy as np
import pytest

from operators.harness import integers, specification, spiked
from support.gpu_code import ptx_of
from support.models import noise


def test_maps_with_wide_and_narrow_accesses(nodes):
    compiled = nodes(
        "float[A, B] x, float[B] y",
        ["Add(x, y)", "rest = Slice(y, vec1, vec_max)", "Tanh(rest)", "Transpose(x)", "Less(x, y)"],
    )
    compiled.check([(spiked(a, b), noise(b)) for a, b in [(0, 3), (1, 1), (3, 8), (9, 1031)]])
    assert "ld.global.v4" in ptx_of(compiled)


def test_reductions_along_each_axis(nodes):
    lines = [f"ReduceSum(x, {axes})" for axes in ("vec0", "vec1", "vec2")]
    lines += ["ReduceMax(x)", "ArgMax<axis = 2>(x)", "Softmax<axis = 1>(x)", "LogSoftmax(x)"]
    lines += ["ReduceSum(d, vec2)", "ReduceMin(n, vec0)", "LayerNormalization(x, one_f)"]
    shapes = [(1, 1, 1), (2, 3, 700), (600, 2, 3), (5, 70, 33)]
    compiled = nodes("float[A, B, C] x, double[A, B, C] d, int8[A, B, C] n", lines)
    compiled.check([(noise(*s), noise(*s), integers(-99, 99, *s)) for s in shapes], atol=1e-4)


@pytest.mark.parametrize("kind", ["float", "double", "int32"])
def test_products_of_few_and_many_rows(nodes, kind):
    weight = integers(-9, 9, 37, 70).astype({"float": "f4", "double": "f8", "int32": "i4"}[kind])
    compiled = nodes(
        f"{kind}[B, M, 37] x, {kind}[B, 37, N] y",
        ["MatMul(x, w)", "MatMul(x, y)", "t = Transpose<perm = [0, 2, 1]>(x)", "MatMul(x, t)"],
        w=weight,
    )
    sizes = [(1, 1, 40), (2, 11, 1), (2, 12, 13), (1, 131, 65), (0, 20, 20)]
    data = [(integers(-9, 9, b, m, 37), integers(-9, 9, b, 37, n)) for b, m, n in sizes]
    compiled.check(data, specification, rtol=0, atol=0)


CONVOLUTIONS = [
    "a = Conv<pads = [1, 1, 1, 1]>(x, w, b)",
    "r = Relu(a)",
    "Conv<strides = [2, 1]>(r, v)",
    "Conv<group = 5, pads = [1, 0, 1, 2]>(x, d)",
    "MaxPool<kernel_shape = [2, 3]>(r)",
]
FILTERS = {
    "w": noise(18, 5, 3, 3) / 6,
    "b": noise(18),
    "v": noise(70, 18, 1, 2) / 6,
    "d": noise(5, 1, 3, 3),
}


def test_convolutions(nodes):
    compiled = nodes("float[N, 5, H, 9] x", CONVOLUTIONS, **FILTERS)
    compiled.check([(noise(1, 5, 2, 9),), (noise(2, 5, 11, 9),)], atol=1e-4)


def test_gathers_scatters_and_scans(nodes):
    compiled = nodes(
        "float[A, B] x, int64[K, 1] at, float[K, B] rows",
        [
            "Gather(x, at)",
            'ScatterND<reduction = "add">(x, at, rows)',
            "Concat<axis = 0>(x, rows)",
            "CumSum(x, zero)",
            "positive = Greater(x, zero_f)",
            "NonZero(positive)",
        ],
    )
    compiled.check([(noise(4, b), integers(0, 4, 9, 1), noise(9, b)) for b in (1, 300)])


def test_running_totals_at_each_level(nodes):
    lines = ["CumSum(x, one)", "CumSum<exclusive = 1, reverse = 1>(x, one)", "CumSum(n, zero)"]
    lines += [
        "NonZero(x)",
        "keep = Greater(n, zero)",
        "Compress(n, keep)",
        "a, b, c, d = Unique(n)",
    ]
    compiled = nodes("float[2, N] x, int64[M] n", lines)
    sizes = [(1, 1), (16, 17), (257, 256), (4097, 40)]
    compiled.check([(integers(-2, 3, 2, n), integers(-3, 4, m)) for n, m in sizes], rtol=0, atol=0)


def test_scattered_points_keep_their_order(nodes):
    """Floats show it in their last bits, and plain stores in which one stays."""
    compiled = nodes(
        "float[2, N] x, int64[2, K] at, float[2, K] updates, int64[2, K, 2] points",
        [
            "ScatterElements<axis = 1>(x, at, updates)",
            'ScatterElements<axis = 1, reduction = "add">(x, at, updates)',
            'ScatterND<reduction = "add">(x, points, updates)',
        ],
    )
    data = [
        (noise(2, n), integers(-n, n, 2, k), noise(2, k, seed=1), integers(0, 2, 2, k, 2))
        for n, k in [(2, 0), (5, 129), (900, 300)]
    ]
    compiled.check(data, rtol=0, atol=0)


def test_top_k_in_rounds_and_by_ranks(nodes):
    compiled = nodes(
        "float[2, N, 3] x, int64[2, N] n, int64[1] k",
        ["a, b = TopK<axis = 1>(x, k)", "c, d = TopK<largest = 0>(n, k)"],
    )
    sizes = [(1, 1), (300, 0), (300, 5), (70, 33), (70, 70)]
    compiled.check([(np.round(noise(2, n, 3)), integers(0, 9, 2, n), [k]) for n, k in sizes])


FUNCTIONS = {
    **{name: getattr(np, name.lower()) for name in ("Sin", "Cos", "Tan", "Exp", "Log")},
    **{name: getattr(np, name.lower()) for name in ("Sinh", "Cosh", "Tanh")},
    **{
        f"A{name}": getattr(np, f"arc{name}")
        for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")
    },
    "Erf": np.vectorize(math.erf),
}


@pytest.mark.parametrize(
    ("kind", "rtol", "atol"), [("double", 2e-15, 1e-323), ("float", 6e-7, 2e-45)]
)
def test_the_functions_of_libm(nodes, kind, rtol, atol):
    lines = [f"{name}(x)" for name in FUNCTIONS] + ["Pow(x, y)", "Mod<fmod = 1>(x, y)"]
    random = np.random.default_rng(0)
    edges = [0, 1, 2, 3, 0.5, np.pi, np.pi / 2, 710.3, 745, 5e-324, 1.7e308, np.inf, np.nan]
    edges = np.array(edges + [-edge for edge in edges])
    wide = random.choice([-1, 1], 600) * 10 ** random.uniform(-300, 300, 600)
    x = np.concatenate([np.repeat(edges, edges.size), wide, 3 * noise(900), 1 + noise(200) / 1e3])
    y = np.concatenate([np.tile(edges, edges.size), noise(1500, seed=1), 1e4 * noise(200, seed=2)])

    def formula(x, y):
        precise, other = x.astype(np.float64), y.astype(np.float64)
        results = [function(precise) for function in FUNCTIONS.values()]
        results += [np.power(precise, other), np.fmod(precise, other)]
        return [result.astype(x.dtype) for result in results]

    compiled = nodes(f"{kind}[N] x, {kind}[N] y", lines)
    with np.errstate(all="ignore"):
        compiled.check([(x, y)], lambda model: formula, rtol=rtol, atol=atol)
