"""onnxruntime's mixtures of experts."""

import numpy as np
import pytest

from operators.microsoft import codes, fused, scales
from support.eddyc import eddyc_error
from support.models import noise

EXPERTS, HIDDEN, INNER = 5, 64, 96
INPUTS = f"float[B, S, {HIDDEN}] x, float[T, {EXPERTS}] logits"
SWIGLU = """activation_type = "swiglu", swiglu_fusion = 1, swiglu_limit = 1.5,
    activation_alpha = 1.7, activation_beta = 1.0"""
DATA_SETS = [(noise(b, s, HIDDEN), noise(b * s, EXPERTS, seed=1)) for b, s in [(1, 1), (3, 9)]]


@pytest.mark.parametrize(
    "options",
    [
        "k = 1",
        'k = 2, activation_type = "gelu", normalize_routing_weights = 1',
        'k = 5, activation_type = "silu"',
        'k = 2, activation_type = "identity"',
        f"k = 2, {SWIGLU}",
    ],
)
def test_experts(check, options):
    columns = INNER * (2 if "swiglu" in options else 1)
    weights = {"w": noise(EXPERTS, columns, HIDDEN) / 8, "b": noise(EXPERTS, columns)}
    weights |= {"v": noise(EXPERTS, HIDDEN, INNER) / 8, "c": noise(EXPERTS, HIDDEN)}
    check(fused(INPUTS, [f"MoE <{options}> (x, logits, w, b, v, c)"], **weights), DATA_SETS)


def quantised(options, bits, block, more=""):
    weights = {}
    for number, (columns, terms) in enumerate([(2 * INNER, HIDDEN), (HIDDEN, INNER)]):
        shape = (EXPERTS, columns, terms // block) if block else (EXPERTS, columns)
        weights[f"w{number}"] = codes(EXPERTS, columns, terms * bits // 8)
        weights[f"s{number}"] = scales(*shape) * 16 / 2**bits
        weights[f"z{number}"] = codes(*shape[:-1], -(-shape[-1] * bits // 8), seed=1)
    options += f", {SWIGLU}, expert_weight_bits = {bits}" + f", block_size = {block}" * bool(block)
    line = f"QMoE <{options}> (x, logits, w0, s0, , w1, s1, c{more})"
    return fused(INPUTS, [line], c=noise(EXPERTS, HIDDEN), **weights)


@pytest.mark.parametrize(
    ("bits", "block", "more"),
    [
        (4, 0, ""),
        (8, 0, ", , , , z0, z1"),
        (4, 32, ", , , , z0, z1"),
        (4, 0, ", , , , z0, z1, , logits"),
        (2, 16, ""),
    ],
)
def test_quantised_experts(check, bits, block, more):
    check(quantised("k = 2", bits, block, more), DATA_SETS, atol=1e-4)


def test_experts_whose_weights_do_not_fit(tmp_path):
    model = quantised("k = 2, fc2_expert_weight_bits = 8", 4, 32)
    (tmp_path / "model.onnx").write_bytes(model.SerializeToString())
    message = eddyc_error("inspect", tmp_path / "model.onnx")
    assert "a weight must have the shape [5, 64, 96], but has [5, 64, 48]" in message


def test_no_tokens(compiled):
    library = compiled(quantised("k = 2", 4, 32))
    assert library.run(np.zeros((0, 3, HIDDEN)), np.zeros((0, EXPERTS)))[0].shape == (0, 3, HIDDEN)
