import ml_dtypes
import numpy as np
import pytest

from operators.harness import SIZES, integers, specification, variants
from support.models import build, noise

SHAPES = [(0, 3), (3, 0), *zip(SIZES, reversed(SIZES), strict=True)]


def scales(*shape, seed=0):
    return np.random.default_rng(seed).uniform(0.01, 0.05, shape).astype(np.float32)


def test_per_tensor_and_per_axis(nodes):
    model = nodes(
        "float[m, n] x, float s, uint8 z, float[n] columns, int8[n] zs, float[m] rows",
        [
            "a = QuantizeLinear(x, s, z)",
            "b = QuantizeLinear(x, columns, zs)",
            "c = QuantizeLinear<axis=-2, output_dtype=5>(x, rows)",
            "DequantizeLinear(a, s, z)",
            "DequantizeLinear(b, columns, zs)",
            "DequantizeLinear<axis=0>(c, rows)",
        ],
        21,
    )
    data_sets = []
    for m, n in SHAPES:
        x = noise(m, n) * 3
        # Ties, where the zero point is odd, and values beyond an int32.
        x.flat[::3] = np.resize([0.125, 0.375, -0.625, np.inf, -1e20], x.flat[::3].size)
        data_sets.append((x, 0.25, 101, scales(n), integers(-128, 128, n), scales(m)))
    model.check(data_sets)
    assert "broadcast" in model.error(noise(2, 3), 1, 0, scales(4), [0] * 4, scales(2))


def test_a_vector_with_one_scale_of_unknown_length(nodes):
    model = nodes(
        "float[n] x, float[k] s", ["a = QuantizeLinear(x, s)", "DequantizeLinear(a, s)"], 21
    )
    model.check([(noise(4), scales(1))])
    assert "a scale or zero point without an axis" in model.error(noise(4), scales(4))


def test_blocks_of_narrow_types(nodes):
    model = nodes(
        "float[m, n] x, float[m, b] s, int4[m, b] z, float[c, n] t",
        [
            "a = QuantizeLinear<block_size=4>(x, s, z)",
            "e = QuantizeLinear<axis=0, block_size=3, output_dtype=17>(x, t)",
            "QuantizeLinear<block_size=4, output_dtype=25>(x, s)",
            "DequantizeLinear<block_size=4>(a, s, z)",
            "DequantizeLinear<axis=0, block_size=3>(e, t)",
        ],
        25,
    )

    def inputs(m, n, blocks):
        zeros = integers(-8, 8, m, blocks).astype(ml_dtypes.int4)
        return noise(m, n) / 8, scales(m, blocks), zeros, scales(-(-m // 3), n)

    model.check([inputs(m, n, -(-n // 4)) for m, n in SHAPES[3:-1]], specification)
    assert "the scale must have the shape [5, 3]" in model.error(*inputs(5, 9, 2))


def test_dynamic(nodes):
    model = nodes("float[m, n] x", ["y, scale, zero = DynamicQuantizeLinear(x)"])
    data_sets = [(noise(m, n) + shift,) for m, n in SHAPES[2:] for shift in (0, 9, -9)]
    model.check([*data_sets, (np.zeros((2, 9)),)])
    assert [y.tolist() for y in model.run(np.zeros((0, 3)))] == [[], 1, 0]


def test_matrix_products(nodes):
    weights = integers(-128, 128, 33, 70).astype(np.int8)
    model = nodes(
        "uint8[2, m, k] a, int8[k, n] b, uint8 az, int8[n] bz, float[n] s, uint8[m, 33] c",
        [
            "MatMulInteger(a, b)",
            "MatMulInteger(a, b, az, bz)",
            "MatMulInteger(c, w, az, wz)",
            "QLinearMatMul(a, small, az, b, s, bz, half_f, az)",
        ],
        21,
        w=weights,
        wz=np.int8(-128),
        small=np.float32(1 / 64),
    )

    def formula(a, b, az, bz, s, c):
        """onnxruntime saturates pairs of products to 16 bits on some processors."""
        a, b, c = a.astype(np.int32), b.astype(np.int32), c.astype(np.int32)
        sums = (a - az) @ (b - bz)
        levels = np.rint(sums.astype(np.float32) * (s / 32)) + az
        return (
            a @ b,
            sums,
            (c - az) @ (weights.astype(np.int32) + 128),
            levels.clip(0, 255).astype("u1"),
        )

    def inputs(m, k, n):
        a, b, c = integers(0, 256, 2, m, k), integers(-128, 128, k, n), integers(0, 256, m, 33)
        return a, b, 255 - m, integers(-128, 128, n), scales(n), c

    sizes = [(m, k, n) for (m, n), k in zip(SHAPES, [4, 4, 0, *SIZES[1:]], strict=True)]
    model.check([inputs(*size) for size in sizes], lambda _: formula)


def test_a_zero_point_for_each_row(nodes):
    model = nodes("int8[m, k] a, uint8[k, n] b, int8[m] z", ["MatMulInteger(a, b, z)"])
    a, b, z = integers(-128, 128, 5, 5), integers(0, 256, 5, 9), integers(-128, 128, 5)
    np.testing.assert_array_equal(model.run(a, b, z)[0], (a - z[:, None]) @ b)


@pytest.mark.parametrize("group", [1, 2, 6])
def test_convolutions(nodes, group):
    attributes = variants(
        f"group={group}, {{padding}}, strides={{strides}}",
        2,
        padding=["pads=[1, 0, 2, 1]", 'auto_pad="SAME_UPPER"'],
        strides=["[1, 1]", "[2, 1]"],
    )
    model = nodes(
        "uint8[n, 6, h, v] x, uint8 z",
        [
            f"ConvInteger<{attributes[0]}>(x, w, z, wz)",
            f"QLinearConv<{attributes[1]}>(x, small, z, w, s, wz, half_f, z, bias)",
        ],
        w=integers(0, 256, 6, 6 // group, 3, 2).astype(np.uint8),
        wz=np.uint8(120),
        s=scales(6),
        small=np.float32(1 / 64),
        bias=integers(-9999, 9999, 6).astype(np.int32),
    )
    sizes = [(1, 3, 3), (2, 7, 17), (1, 9, 65)]
    model.check([(integers(0, 256, n, 6, h, v), 131) for n, h, v in sizes])


@pytest.mark.parametrize(
    ("dtype", "zero_point"), [(np.uint8, 0), (np.uint8, 101), (np.int8, -3), (np.int16, 777)]
)
def test_constant_scales_step_where_a_division_does(nodes, dtype, zero_point):
    chosen = np.float32([*scales(4), 0.25, 3, 1e-30, 7e25])
    lines = [f"q{k} = QuantizeLinear(x, s{k}, z)" for k in range(len(chosen))]
    lines += [f"DequantizeLinear(q{k}, s{k}, z)" for k in range(len(chosen))]
    weights = {f"s{k}": scale for k, scale in enumerate(chosen)}
    model = nodes("float[n] x", lines, 21, z=dtype(zero_point), **weights)
    least, most = np.iinfo(dtype).min, np.iinfo(dtype).max
    levels = np.linspace(least - 2, most + 2, 260).round() - zero_point
    ties = np.float32(np.outer(chosen, levels + 0.5)).view(np.int32)
    near = (ties.reshape(-1, 1) + np.arange(-3, 4, dtype=np.int32)).view(np.float32)
    x = np.float32([*near.flat, np.inf, -np.inf, np.nan, -0.0, 3e38, -3e38, 1e-44])

    def formula(x):
        with np.errstate(over="ignore"):
            codes = [np.fmin(np.fmax(np.rint(x / s) + zero_point, least), most) for s in chosen]
        restored = [(q - zero_point) * s for q, s in zip(codes, chosen, strict=True)]
        return [q.astype(dtype) for q in codes] + restored

    model.check([(x,)], lambda _: formula, rtol=0, atol=0)


def test_codes_that_are_dequantised_at_once(compiled):
    text = """(float[N] x) => (float[N] y) {
        q = QuantizeLinear (x, s, z)  y = DequantizeLinear (q, s, z) }"""
    x = np.float32([*noise(999) * 4, np.inf, -np.inf])
    for z in np.uint8(101), np.int8(-3):
        library = compiled(build(text, s=np.float32(0.03), z=z))
        library.check([(x,)], rtol=0, atol=0)
