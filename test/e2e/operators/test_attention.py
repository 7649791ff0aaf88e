import numpy as np

from operators.harness import integers, noise, specification
from support.models import build


def test_grouped_heads_with_a_past(nodes):
    inputs = """float[B, L, 32] q, float[B, L, 16] k, float[B, L, 18] v, float[L, S] mask,
        float[B, 2, P, 8] past_k, float[B, 2, P, 9] past_v"""
    attributes = "q_num_heads = 4, kv_num_heads = 2, is_causal = 1, softcap = 3.0"
    line = f"""y, keys, values, scores = Attention <{attributes}, qk_matmul_output_mode = 2>
        (q, k, v, mask, past_k, past_v)"""

    def data(b, new, past):
        shapes = [(b, new, 32), (b, new, 16), (b, new, 18), (new, new + past)]
        shapes += [(b, 2, past, 8), (b, 2, past, 9)]
        return [noise(*shape, seed=k) for k, shape in enumerate(shapes)]

    nodes(inputs, [line], 23).check([data(1, 1, 65), data(2, 7, 0), data(1, 17, 9)], specification)


def test_short_mask_and_padded_keys(nodes):
    inputs = "float[B, H, L, D] q, float[B, G, S, D] kv, bool[B, 1, L, M] mask, int64[B] n"
    model = nodes(inputs, ["Attention <scale = 0.3> (q, kv, kv, mask, , , n)"], 24)

    def data(heads, shared, keys, covered):
        mask = noise(2, 1, 7, covered) > -1
        mask[..., 0] = True
        return noise(2, heads, 7, 9), noise(2, shared, keys, 9, seed=1), mask, [covered, 1]

    model.check([data(2, 2, 17, 17), data(3, 1, 17, 8)], specification)
    assert "3 query heads cannot share 2" in model.error(*data(3, 2, 4, 4))


def test_modifiers_see_the_enclosing_graph(check):
    model = build(
        """(float[1, 4, L, 8] q, float[1, 2, S, 8] k, float[L, S] bias) => (float[1, 4, L, 8] y) {
        y = ai.onnx.preview.FlexAttention <score_mod = g (s) => (t) { t = Add (s, bias) }> (q, k, k)
    }""",
        23,
    )
    model.opset_import.add(domain="ai.onnx.preview", version=1)

    def formula(q, k, bias):
        k = k.repeat(2, axis=1)
        weights = np.exp(q @ k.swapaxes(2, 3) / np.sqrt(8) + bias)
        return [weights / np.maximum(weights.sum(3, keepdims=True), 1e-30) @ k]

    bias = noise(7, 17)
    bias[3] = -np.inf  # This query sees no key, and gives zeros.
    check(model, [(noise(1, 4, 7, 8), noise(1, 2, 17, 8), bias)], formula)


def test_rotary_embedding(nodes):
    lines = [f"RotaryEmbedding <interleaved = {flag}> (x, cos, sin, at)" for flag in (0, 1)]
    tables = {"cos": np.cos(noise(20, 9)), "sin": np.sin(noise(20, 9))}
    model = nodes("float[B, 2, L, 18] x, int64[B, L] at", lines, 23, **tables)
    model.check([(noise(b, 2, n, 18), integers(0, 20, b, n)) for b, n in ((1, 1), (2, 17))])


def test_linear_attention(nodes):
    inputs = "float[B, T, 16] q, float[B, T, 8] k, float[B, T, 1] g"
    line = "y, state = LinearAttention <q_num_heads = 2, kv_num_heads = 1> (q, k, k, , g, g)"
    data = [
        (noise(b, t, 16), noise(b, t, 8) / 4, -abs(noise(b, t, 1))) for b, t in ((1, 1), (2, 9))
    ]
    nodes(inputs, [line], 27).check(data, specification)
