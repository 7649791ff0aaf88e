"""Floats on which LLVM's code for a target, or its C library, has gone wrong."""

import ml_dtypes
import numpy as np

from support import values
from support.models import build

EDGES = [np.nan, -np.inf, np.inf, -0.0, 0.5, -3e4, -20, 1, 3, 6e-8, -3e-5, 1.01171875, 65504]


def test_nan_and_narrow_floats(target, tmp_path):
    model = build(
        """(float[N] x, float16[N] h, bfloat16[N] b, int32[N] k)
        => (bool[N] n, float[N] s, float[N] a, float[N] wide, bool[N] less, bfloat16[N] narrow,
            float[N] scaled) {
        n = IsNaN (x)  s = Sign (x)  a = Acosh (x)
        wide = Cast <to = 1> (h)  other = Cast <to = 1> (b)  less = Less (other, zero_f)
        narrow = Cast <to = 16> (x)
        real = Cast <to = 1> (k)  scaled = Mul (real, half_f) }""",
        21,
        10,
    )
    x, k = np.float32(EDGES * 3), np.arange(3 * len(EDGES), dtype=np.int32)
    h, b = x.astype(np.float16), x.astype(ml_dtypes.bfloat16)
    with np.errstate(invalid="ignore"):
        want = [np.isnan(x), np.sign(x), np.arccosh(x), np.float32(h), x < 0, b, np.float32(k / 2)]
    values.assert_same(target.run(target.compile(model, tmp_path), [x, h, b, k]), want, 1e-6, 0)
