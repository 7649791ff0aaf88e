"""The fused operators that onnxruntime's optimiser writes."""

import numpy as np
import pytest
from onnx import TensorProto

from operators.harness import integers
from operators.microsoft import fused
from support.eddyc import eddyc_error
from support.models import noise


def test_gelus(check):
    lines = ["Gelu (x)", "BiasGelu (x, b)", "FastGelu (x)", "FastGelu (x, b)", "QuickGelu (x)"]
    model = fused("float[M, N] x, float[N] b", lines + ["QuickGelu <alpha = 0.5> (x)"])
    data_sets = [(3 * noise(m, n), noise(n)) for m, n in ((1, 7), (3, 17), (2, 65), (0, 4))]
    check(model, data_sets + [(np.array([[np.nan, np.inf, -0.0]]), noise(3))])


def test_matrix_products(check):
    lines = [
        "FusedMatMul <alpha = 0.125, transB = 1> (a, a)",
        "FusedMatMul <transA = 1> (a, a)",
        "FusedMatMul <transA = 1, transB = 1, alpha = -2.0> (w, a)",
        "FusedMatMul <transBatchA = 1, transBatchB = 1, transB = 1> (a, a)",
        "FusedMatMul <transBatchA = 1, transBatchB = 1, transA = 1> (a, a)",
        "FusedMatMul <transB = 1> (a, v)",
        'FusedGemm <activation = "Relu"> (m, w)',
        'FusedGemm <activation = "LeakyRelu", activation_alpha = 0.3, transB = 1> (m, m)',
        'FusedGemm <activation = "HardSigmoid", activation_alpha = 0.1, activation_beta = 0.4, '
        "alpha = 0.5, beta = 2.0> (m, w, c)",
    ]
    weights = {"w": noise(9, 17), "v": noise(9), "c": noise(17)}
    model = fused("float[B, H, M, 9] a, float[M, 9] m", lines, **weights)
    check(model, [(noise(b, h, m, 9), noise(m, 9)) for b, h, m in ((1, 1, 1), (2, 3, 17))])


def test_quantised_products(check):
    lines = [
        "DynamicQuantizeMatMul (x, w, half_f)",
        "DynamicQuantizeMatMul (x, w, scales, zeros, scales)",
        "MatMulIntegerToFloat (q, w, half_f, two_f)",
        "MatMulIntegerToFloat (q, w, half_f, scales, middle, zeros, scales)",
    ]
    # Larger weights would saturate onnxruntime's 16-bit sums of two products.
    w = integers(-64, 64, 19, 17).astype(np.int8)
    weights = {"w": w, "zeros": w[0], "scales": noise(17) / 64, "middle": np.uint8(99)}
    model = fused("float[B, M, 19] x, uint8[M, 19] q", lines, **weights)
    check(model, [(noise(b, m, 19), integers(0, 256, m, 19)) for b, m in ((1, 1), (2, 9))])


def test_convolutions(check):
    lines = [
        'FusedConv <activation = "Relu", pads = [1, 1, 1, 1]> (x, w, b, x)',
        'FusedConv <activation = "Clip", activation_params = [0.0, 6.0], strides = [2, 1]> (x, w)',
        'FusedConv <activation = "LeakyRelu", activation_params = [1e-05]> (x, w, b)',
        'FusedConv <activation = "HardSigmoid", activation_params = [0.1, 0.4], group = 4> (x, d)',
    ]
    weights = {"w": noise(4, 4, 3, 3), "d": noise(4, 1, 3, 3), "b": noise(4)}
    model = fused("float[N, 4, H, W] x", lines, **weights)
    check(model, [(noise(1, 4, 3, 3),), (noise(2, 4, 6, 17),)])


def test_normalizations(check):
    lines = [
        "SkipLayerNormalization (x, skip, g)",
        'a, "", "", a_sum = SkipLayerNormalization <epsilon = 0.1> (x, skip, g, b, g)',
        'c, "", "", c_sum = SkipSimplifiedLayerNormalization <epsilon = 0.1> (x, skip, g, b)',
        "SkipSimplifiedLayerNormalization (x, x, g)",
        "d, inverse = SimplifiedLayerNormalization <epsilon = 0.1> (x, g)",
        "SimplifiedLayerNormalization <axis = 1> (x, skip)",
        "LayerNormalization <epsilon = 0.1> (x, g, b)",
    ]
    model = fused("float[B, S, N] x, float[S, N] skip, float[N] g, float[N] b", lines)
    check(
        model,
        [
            (noise(b, s, n), noise(s, n, seed=1), noise(n, seed=2), noise(n, seed=3))
            for b, s, n in ((1, 1, 7), (2, 3, 17), (3, 2, 65), (0, 2, 8))
        ],
    )


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('FusedGemm <activation = "ScaledTanh"> (x, x)', "'activation' is 'ScaledTanh'"),
        ('FusedConv <activation = "Clip"> (x, x)', "too few values for Clip"),
        ("FusedMatMul <transBatchA = 1> (x, x)", "needs a rank of at least 3"),
        ("Inverse (x)", "com.microsoft.Inverse"),
    ],
)
def test_refusals(tmp_path, line, message):
    path = tmp_path / "model.onnx"
    path.write_bytes(fused("float[2, 2] x", [line]).SerializeToString())
    assert message in eddyc_error("inspect", path)


@pytest.mark.parametrize(
    "options",
    [
        'mark = 0, mincharnum = 2, tokenexp = "[a-zA-Z0-9_]+"',
        r'mark = 1, mincharnum = 1, tokenexp = "\\b\\w\\w\\b|^.|ß+e$"',
        'mark = 1, mincharnum = 1, tokenexp = "."',
        'mark = 0, mincharnum = 1, separators = [""]',
        'mark = 1, mincharnum = 2, separators = [" +", "[.,!]", "in|ing"]',
        'mark = 0, mincharnum = 1, separators = ["^a", "x*"]',
    ],
)
def test_tokenizer(check, options):
    line = f'Tokenizer <pad_value = "#", {options}> (x)'
    texts = ["a tokenising test, of it!", "", "größe", "  aa\nb.c  ", "中文 é", "x"]
    data_sets = [(np.array(texts, object).reshape(2, 3),), (np.array([[""]], object),)]
    check(fused("string[N, C] x", [line], {"y0": TensorProto.STRING}), data_sets)


def test_layers_of_hybrid_decoders(check):
    lines = [
        "GatedAdd (x, other, gate)",
        "GatedRMSNorm (x, scale, other)",
        'GatedRMSNorm <activation = "sigmoid", epsilon = 0.1> (x, scale, other)',
        "decay, rate = LinearAttentionGate (heads, shift, factor, heads)",
        "y, state = LinearAttention <q_num_heads = 2, kv_num_heads = 2>"
        " (x, other, x, past, decay, rate)",
        'z, tail = CausalConvWithState <activation = "silu"> (signal, taps, scale)',
        "TransposeMatMul <transB = 1, alpha = 0.5> (x, other)",
    ]
    shapes = {"x": (2, 3, 8), "other": (2, 3, 8), "gate": (2, 3, 1), "heads": (2, 3, 2)}
    shapes |= {"past": (2, 2, 4, 4), "signal": (2, 4, 6)}
    inputs = ", ".join(f"float{list(shape)} {name}" for name, shape in shapes.items())
    weights = {"scale": noise(4), "shift": noise(2), "factor": -abs(noise(2))}
    data_set = [noise(*shape, seed=seed) / 2 for seed, shape in enumerate(shapes.values())]
    check(fused(inputs, lines, taps=noise(4, 1, 3), **weights), [data_set])
