import numpy as np
import pytest

from operators.harness import SIZES, integers, specification, spiked

FUNCTIONS = """Sin Cos Tan Asin Acos Atan Sinh Cosh Asinh Acosh Atanh Round Floor Ceil IsInf IsNaN
    Exp Log Sqrt Erf Softplus Softsign HardSwish Reciprocal"""


def test_functions_of_floats(nodes):
    lines = [f"{name} (x)" for name in FUNCTIONS.split()] + ["IsInf <detect_negative = 0> (x)"]
    halves = np.arange(-8, 9) / 2
    data = [spiked(size) for size in [0, *SIZES]] + [halves, halves * 20]
    nodes("float[N] x", lines).check([(x,) for x in data])


def test_sign_keeps_nan_and_softplus_stays_finite(nodes):
    sign, softplus = nodes("float[N] x", ["Sign (x)", "Softplus (x)"]).run([np.nan, -40, 0, 1e3])
    np.testing.assert_array_equal(sign, [np.nan, -1, 0, 1])
    np.testing.assert_allclose(softplus, [np.nan, np.exp(-40), np.log(2), 1e3], rtol=1e-6)


@pytest.mark.parametrize(("name", "rtol"), [("float16", 1e-3), ("double", 1e-14)])
def test_other_floats(nodes, name, rtol):
    lines = [f"{op} (x)" for op in ("Sin", "Atanh", "Round", "IsInf", "Exp", "Tanh")]
    nodes(f"{name}[N] x", lines).check([(spiked(65),)], specification, rtol, atol=0)


@pytest.mark.parametrize("bits", [8, 64])
def test_bits(nodes, bits):
    lines = [f"Bitwise{op} (a, b)" for op in ("And", "Or", "Xor")] + ["BitwiseNot (a)", "Sign (a)"]
    lines += [f'BitShift <direction = "{way}"> (a, b)' for way in ("LEFT", "RIGHT")]
    data = [(integers(0, 256, 3, n), integers(0, bits + 9, n)) for n in (0, 1, 17, 65)]
    nodes(f"uint{bits}[M, N] a, uint{bits}[N] b", lines).check(data, specification)
