"""The narrow types against ml_dtypes, on every code and on both sides of every rounding step."""

import ml_dtypes
import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

from operators.harness import SIZES
from support.eddyc import eddyc, eddyc_error
from support.models import build
from support.values import assert_same

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

FLOAT8 = ["FLOAT8E4M3FN", "FLOAT8E4M3FNUZ", "FLOAT8E5M2", "FLOAT8E5M2FNUZ"]
PACKED_INTEGERS = ["INT4", "UINT4", "INT2", "UINT2"]
NARROW = [*FLOAT8, "FLOAT8E8M0", "FLOAT4E2M1", *PACKED_INTEGERS]
ALL_HALVES = np.arange(1 << 16).astype(np.uint16).view(np.float16)


def code(name):
    return TensorProto.DataType.Value(name)


def dtype(name):
    return helper.tensor_dtype_to_np_dtype(code(name))


def every_value(name):
    bits = 2 if name.endswith("INT2") else 8 if "8" in name else 4
    return np.arange(1 << bits).astype(np.uint8).view(dtype(name))


def with_neighbours(x):
    return np.concatenate([x, np.nextafter(x, x + np.inf), np.nextafter(x, x - np.inf)])


def assert_identical(got, want, where=""):
    """Tells the zeros apart, but not the NaNs."""
    assert_same(got, want, 0, 0, where)
    got, want = got.astype(np.float64), want.astype(np.float64)
    assert np.array_equal(np.signbit(got[want == 0]), np.signbit(want[want == 0])), where


def test_every_code_widens_exactly(nodes):
    inputs = ", ".join(f"{name.lower()}[?] x{name}" for name in NARROW)
    cases = [(name, wide) for name in NARROW for wide in ("FLOAT", "FLOAT16")]
    model = nodes(inputs, [f"Cast<to={code(wide)}>(x{name})" for name, wide in cases], 25)
    for (name, wide), got in zip(cases, model.run(*map(every_value, NARROW)), strict=True):
        assert_identical(got, every_value(name).astype(np.float32).astype(dtype(wide)), name)


def test_floats_narrow_to_the_nearest(nodes):
    """Every value of these types is a half, as is every point halfway between two."""
    cases = [(name, saturate) for name in FLOAT8 for saturate in (0, 1)] + [("FLOAT4E2M1", 1)]
    lines = [f"Cast<to={code(name)}, saturate={saturate}>(x)" for name, saturate in cases]
    x = np.append(with_neighbours(ALL_HALVES.astype(np.float32)), np.float32([1e38, -1e-45]))
    for (name, saturate), got in zip(cases, nodes("float[n] x", lines, 25).run(x), strict=True):
        want = numpy_helper.saturate_cast(x, dtype(name)) if saturate else x.astype(dtype(name))
        has_meaning = ~np.isnan(x) | (name != "FLOAT4E2M1")
        assert_identical(got[has_meaning], want[has_meaning], f"{name}, saturate={saturate}")


def test_doubles_and_integers_are_rounded_once(nodes):
    model = nodes("double[n] x, int64[m] k", ["Cast<to=17>(x)", "Cast<to=19>(k)"], 25)
    x, k = model.run([1.0625, 1.0625 + 1e-12, 1.1875 - 1e-12, 1e300], [9, 11, -(1 << 62)])
    assert x.astype(float).tolist() == [1, 1.125, 1.125, 448]
    assert k.astype(float).tolist() == [8, 12, -57344]


def test_infinity_did_not_saturate_without_negative_zero_before_opset_24(nodes):
    (y,) = nodes("float[n] x", ["Cast<to=18>(x)"], 23).run([np.inf, 1e9, -np.inf])
    np.testing.assert_array_equal(y.astype(float), [np.nan, 240, np.nan])


def test_powers_of_two(nodes):
    cases = [(mode, saturate) for mode in ("up", "down", "nearest") for saturate in (0, 1)]
    lines = [f'Cast<to=24, round_mode="{mode}", saturate={s}>(x)' for mode, s in cases]
    powers = np.ldexp(np.float32(1), np.arange(-130, 128))
    x = np.append(with_neighbours(np.append(powers, powers * 1.5)), [0, np.inf, np.nan])
    least, most = 2.0**-127, 2.0**127
    fraction, exponent = np.frexp(np.clip(x, least, most))
    carries = {"up": fraction > 0.5, "down": 0, "nearest": fraction >= 0.75}
    for (mode, saturate), got in zip(cases, nodes("float[n] x", lines, 25).run(x), strict=True):
        is_number = ~np.isnan(x) if saturate else (x >= least) & (x <= most)
        want = np.where(is_number, np.ldexp(0.5, exponent + carries[mode]), np.nan)
        np.testing.assert_array_equal(got.astype(np.float64), want, f"{mode}, {saturate}")


def test_integers_keep_their_low_bits(nodes):
    lines = [f"y{name} = Cast<to={code(name)}>(x)" for name in PACKED_INTEGERS]
    lines += [f"Cast<to=7>(y{name})" for name in PACKED_INTEGERS]
    lines += ["Cast<to=22>(yUINT4)", "BitCast<to=23>(yINT4)", "Cast<to=9>(yINT2)"]
    model = nodes("int32[n] x", lines, 26)
    for size in [0, *SIZES]:
        x = np.arange(size, dtype=np.int32) * 5 - 100
        narrow = [x.astype(dtype(name)) for name in PACKED_INTEGERS]
        want = [*narrow, *(y.astype(np.int64) for y in narrow), narrow[0]]
        want += [(x & 15).astype(np.uint8).view(ml_dtypes.float4_e2m1fn), x % 4 != 0]
        assert_same(model.run(x), want)


@pytest.mark.parametrize("name", ["FLOAT8E5M2", "FLOAT8E8M0", "INT4", "UINT2"])
def test_moving_elements_keeps_their_codes(check, name):
    """Through .pb files, with the weights in the two forms that a model can hold them in."""
    x = np.resize(every_value(name), (7, 37))
    kind = name.lower()
    model = build(
        f"""({kind}[r, c] x, bool flip) => ({kind}[?, ?] y, {kind}[?] raw, {kind}[?] listed) {{
            t = If(flip) <then_branch = a() => (u) {{ u = Transpose(x) }},
                          else_branch = b() => (v) {{ v = Identity(x) }}>
            y = Pad<mode="reflect">(t, pads)
            raw = Identity(w)
            listed = Identity(v2)
        }}""",
        opset=25,
        pads=[1, 0, 0, 2],
        w=x[0],
    )
    model.graph.initializer.append(helper.make_tensor("v2", code(name), [3], x[0, 1:4]))

    def formula(x, flip):
        return np.pad(x.T if flip else x, [(1, 0), (0, 2)], "reflect"), x[0], x[0, 1:4]

    check(model, [(x, True), (x, False)], formula, rtol=0, atol=0)


def test_the_command_line_makes_and_prints_packed_elements(compiled):
    text = "(int4[3] x) => (int4[3] y, float[3] z) { y = Identity(w) z = Cast<to=1>(x) }"
    library = compiled(build(text, 25, w=np.array([-8, 7, -1], ml_dtypes.int4)))
    assert "y: int4[3] {-8, 7, -1}" in eddyc("run", library.path)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("(complex64[n] x) => (y) { y = Identity(x) }", "complex64 is not supported"),
        ("(float[n] x) => (y) { y = BitCast<to=7>(x) }", "bits of float as int64"),
        ("(int64[n] x) => (y) { y = BitCast<to=8>(x) }", "bits of int64 as string"),
    ],
)
def test_refusals(tmp_path, text, words):
    (tmp_path / "model.onnx").write_bytes(build(text, 26).SerializeToString())
    assert words in eddyc_error("inspect", tmp_path / "model.onnx")
