"""The kernels for bytes, blocks and attention, on every instruction set."""

import re
import subprocess

import numpy as np
import pytest

from operators.microsoft import blocked, codes
from support.models import build, noise
from support.processors import ALL, check_on
from support.reference import onnxruntime_formula

TERMS, COLUMNS = 200, 37


def hard_weights():
    """Of every kind of mark: small ones, 7-bit ones, and a few that overflow any 16-bit sum."""
    seven_bits = codes(TERMS, COLUMNS, dtype=np.int8) // 2
    outliers = seven_bits // 3
    outliers[[8, 9, 10, 11, 62, 63, 198, 199], 17] = 127
    outliers[[20, 21], 3] = -128
    outliers[100:108, 36] = 64
    return {
        "w0": seven_bits,
        "w1": outliers,
        "w2": codes(TERMS, COLUMNS, dtype=np.int8),
        "w3": codes(TERMS, COLUMNS) // 4 + 100,
    }


@pytest.mark.parametrize("cpu", ALL)
def test_products_of_bytes_are_exact(cpu, tmp_path):
    weights = hard_weights()
    offsets = np.arange(COLUMNS, dtype=np.uint8) * 7
    outputs = ", ".join(f"int32[M, {COLUMNS}] y{k}" for k in range(4))
    nodes = " ".join(f"y{k} = MatMulInteger (a, w{k}, z)" for k in range(3))
    text = f"""(uint8[M, {TERMS}] a, uint8 z) => ({outputs}) {{
        {nodes} y3 = MatMulInteger (a, w3, z, offsets)
    }}"""

    def formula(a, z):
        right = [w.astype(int) for w in weights.values()]
        return [(a.astype(int) - z) @ w for w in [*right[:3], right[3] - offsets]]

    data_sets = [(codes(rows, TERMS), 9) for rows in (1, 2, 9, 10, 17)]
    data_sets.append((np.full((7, TERMS), 255), 0))
    check_on(cpu, build(text, offsets=offsets, **weights), tmp_path, data_sets, formula)


@pytest.mark.parametrize("cpu", ALL)
def test_one_row_by_a_large_weight(cpu, tmp_path):
    """Its panels are read several at a time, from places that lie far apart."""
    terms, columns = 404, 343
    weights = {"w": codes(terms, columns, dtype=np.int8), "v": noise(terms, columns).round()}
    text = f"""(uint8[M, {terms}] a) => (int32[M, {columns}] y, float[M, {columns}] z) {{
        y = MatMulInteger (a, w)  real = Cast <to = 1> (a)  z = MatMul (real, v) }}"""
    data_sets = [(codes(1, terms),), (np.full((1, terms), 255),), (codes(2, terms),)]

    def formula(a):
        return [a.astype(int) @ w for w in weights.values()]

    check_on(cpu, build(text, **weights), tmp_path, data_sets, formula)


def whole_levels(rows, terms):
    """Rows that rounding to 8 bits leaves as they are, with the largest sums among them."""
    levels = np.random.default_rng(rows).integers(-127, 128, (1, rows, terms))
    levels[..., ::16] = 127
    levels[:, -1] = -127
    return levels * 2.0 ** np.repeat(np.arange(terms // 128), 128)


@pytest.mark.parametrize(
    ("bits", "block", "zero_points"), [(4, 32, None), (8, 128, "packed"), (2, 16, "packed")]
)
@pytest.mark.parametrize("cpu", ALL)
def test_products_with_rounded_rows(cpu, bits, block, zero_points, tmp_path):
    def model(level):
        return blocked(256, 70, bits, block, zero_points, level=level, extreme=True)

    data_sets = [(whole_levels(rows, 256),) for rows in (1, 3, 15)]
    exact = onnxruntime_formula(model(0))
    check_on(cpu, model(4), tmp_path, data_sets, exact, rtol=1e-4, atol=0.05)


@pytest.mark.parametrize("cpu", ALL)
def test_attention(cpu, tmp_path):
    text = """(float[1, 4, S, 20] q, float[1, 2, T, 20] k, float[1, 2, T, 13] v)
        => (float[1, 4, S, 13] y) { y = Attention <is_causal = 1> (q, k, v) }"""
    model = build(text, 23, 10)
    data_sets = [
        (noise(1, 4, rows, 20), noise(1, 2, keys, 20, seed=1), noise(1, 2, keys, 13, seed=2))
        for rows, keys in [(3, 70), (77, 77)]
    ]
    check_on(cpu, model, tmp_path, data_sets, onnxruntime_formula(model))


@pytest.mark.parametrize(
    ("target", "cpu", "instruction"),
    [
        ("x86_64", "x86-64-v4", r"vpmaddubsw.*zmm"),
        ("x86_64", "cascadelake", r"vpdpbusd.*zmm"),
        ("x86_64", "alderlake", r"vpdpbusd.*ymm"),
        ("aarch64", "neoverse-n1", r"\ssdot"),
        ("aarch64", "neoverse-v1", r"usdot"),
    ],
)
def test_the_best_instruction_is_used(compiled, target, cpu, instruction):
    text = f"(uint8[M, {TERMS}] a) => (int32[M, {COLUMNS}] y) {{ y = MatMulInteger (a, w) }}"
    library = compiled(build(text, w=hard_weights()["w0"]), "--target", target, "--cpu", cpu)
    listing = subprocess.check_output(["llvm-objdump-22", "-d", library.path], text=True)
    assert re.search(instruction, listing)
