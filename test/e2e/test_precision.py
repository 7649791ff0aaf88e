"""`--precision fp16` rounds the weights of products, and nothing else."""

import platform

import numpy as np
import pytest

from support.models import build, noise

BASELINE = "x86-64" if platform.machine() == "x86_64" else "generic"
PRODUCT = "(float[N, 150] x) => (float[N, 90] y) { y = MatMul (x, weight) }"


@pytest.mark.parametrize("cpu", ["native", BASELINE])
def test_weights_are_rounded_and_sums_are_not(compiled, cpu):
    weight = noise(150, 90)
    library = compiled(build(PRODUCT, weight=weight), "--precision", "fp16", "--cpu", cpu)
    rounded = weight.astype(np.float16).astype(np.float32)
    inputs = [(noise(rows, 150),) for rows in (1, 4, 13, 0)]
    assert not np.allclose(inputs[2][0] @ weight, inputs[2][0] @ rounded, rtol=1e-4, atol=1e-5)
    library.check(inputs, lambda x: (x @ rounded,))


def test_a_weight_that_would_overflow_keeps_its_precision(compiled):
    weight = noise(150, 90)
    weight[7, 3] = 70_000
    library = compiled(build(PRODUCT, weight=weight), "--precision", "fp16")
    library.check([(noise(3, 150),)], lambda x: (x @ weight,))
