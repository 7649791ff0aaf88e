"""The forms of attention that onnxruntime's optimiser and onnxruntime-genai's builder write."""

import numpy as np
import pytest
from onnx import TensorProto

from operators.microsoft import fused
from support.models import noise
from support.reference import onnxruntime_formula

HIDDEN = 32
PROJECTIONS = {"w": noise(HIDDEN, 3 * HIDDEN) / 4, "b": noise(3 * HIDDEN, seed=1)}
ANGLES = np.outer(np.arange(40), 0.7 ** np.arange(8)).astype(np.float32)
CACHES = {"cos": np.cos(ANGLES), "sin": np.sin(ANGLES)}


def padding(batch, length):
    return (np.arange(length) < length - np.arange(batch)[:, None] * 2).astype(np.int32)


def test_attention_with_each_kind_of_mask(check):
    lines = [
        "Attention <num_heads = 4> (x, w, b)",
        "Attention <num_heads = 4, scale = 0.5> (x, w, b, ends)",
        "Attention <num_heads = 2> (x, w, b, ends_and_starts)",
        "Attention <num_heads = 4, mask_filter_value = -2.0> (x, w, b, mask)",
        "Attention <num_heads = 4> (x, w, b, pairs, , bias)",
        "Attention <num_heads = 4, unidirectional = 1> (x, w, b, mask)",
        "Attention <num_heads = 4, qkv_hidden_sizes = [24, 24, 48]> (x, w, b)",
    ]
    inputs = f"""float[B, S, {HIDDEN}] x, int32[B] ends, int32[C] ends_and_starts, int32[B, S] mask,
        int32[B, S, S] pairs, float[1, 4, S, S] bias"""
    data_sets = []
    for batch, length in (1, 2), (3, 9):
        mask = padding(batch, length)
        ends, pairs = mask.sum(1), mask[:, None] * np.tri(length)
        limits = np.concatenate([ends, np.ones(batch)])
        bias = noise(1, 4, length, length)
        data_sets.append((noise(batch, length, HIDDEN), ends, limits, mask, pairs, bias))
    check(fused(inputs, lines, **PROJECTIONS), data_sets)


def test_attention_with_a_past(check):
    line = "y, present = Attention <num_heads = 4, unidirectional = 1> (x, w, b, , past)"
    model = fused(f"float[B, S, {HIDDEN}] x, float[2, B, 4, P, 8] past", [line], **PROJECTIONS)
    check(model, [(noise(2, new, HIDDEN), noise(2, 2, 4, old, 8)) for new, old in [(1, 5), (3, 2)]])


def test_quantised_attention(check):
    random = np.random.default_rng(0)
    weights = {
        "w": random.integers(-60, 60, (HIDDEN, 3 * HIDDEN), np.int8),
        "b": PROJECTIONS["b"],
        "step": np.float32(1 / 64),
        "steps": random.uniform(0.002, 0.004, 3 * HIDDEN).astype(np.float32),
        "middle": np.uint8(120),
        "zeros": random.integers(-3, 3, 3 * HIDDEN, np.int8),
    }
    lines = [
        "QAttention <num_heads = 4> (x, w, b, step, steps, mask, middle, zeros)",
        "QAttention <num_heads = 2, unidirectional = 1> (x, w, b, step, step, , middle)",
    ]
    model = fused(f"uint8[B, S, {HIDDEN}] x, int32[B, S] mask", lines, **weights)
    check(model, [(random.integers(0, 256, (2, 7, HIDDEN)), padding(2, 7))], atol=1e-4)


def test_multi_head_attention(check):
    lines = [
        "MultiHeadAttention <num_heads = 4> (q, k, v, b, mask)",
        "MultiHeadAttention <num_heads = 4, scale = 0.1> (q, keys, values)",
        "MultiHeadAttention <num_heads = 4> (q, k, v, , , bias)",
        "y, all_keys, all_values = MultiHeadAttention <num_heads = 4, unidirectional = 1>"
        " (q, q, q, b, , , keys, values)",
    ]
    inputs = f"""float[B, S, {HIDDEN}] q, float[B, T, {HIDDEN}] k, float[B, T, {HIDDEN}] v,
        int32[B, T] mask, float[B, 4, T, 8] keys, float[B, 4, T, 8] values,
        float[B, 1, S, T] bias"""

    def data_set(new, old):
        pair = [noise(2, old, HIDDEN, seed=seed) for seed in (1, 2)]
        split = [noise(2, 4, old, 8, seed=seed) for seed in (3, 4)]
        return noise(2, new, HIDDEN), *pair, padding(2, old), *split, noise(2, 1, new, old)

    check(fused(inputs, lines, b=PROJECTIONS["b"]), [data_set(1, 6), data_set(5, 3)])


GROUPED = """float[B, S, 64] q, float[B, S, 32] k, float[B, S, 32] v, float[B, S, 128] packed,
    float[B, 2, P, 16] keys, float[B, 2, P, 16] values, int32[B] last, int32 total"""


def grouped_inputs(new, held, lengths):
    batch = len(lengths)
    given = [noise(batch, new, width, seed=seed) for seed, width in enumerate((64, 32, 32, 128))]
    past = [noise(batch, 2, held, 16, seed=seed) for seed in (5, 6)]
    return *given, *past, np.array(lengths) - 1, max(lengths)


def grouped(options, operands="q, k, v", caches=""):
    node = f"GroupQueryAttention <num_heads = 4, kv_num_heads = 2{options}>"
    line = f"y, all_keys, all_values = {node} ({operands}, keys, values, last, total{caches})"
    return fused(GROUPED, [line], sinks=noise(4), norm=noise(16), **CACHES)


@pytest.mark.parametrize(
    "arguments",
    [
        ("",),
        (", do_rotary = 1, scale = 0.2", "packed, , ", ", cos, sin"),
        (", do_rotary = 1, rotary_interleaved = 1", "q, k, v", ", cos, sin"),
        (", local_window_size = 3, softcap = 1.5",),
        (", smooth_softmax = 1",),
        (", do_rotary = 1", "q, k, v", ", cos, sin, , , sinks"),
        (", causal = 0",),
    ],
)
def test_group_query_attention(check, arguments):
    # A first prompt, a token, a later prompt, and tokens of sequences with different lengths.
    steps = [(7, 0, [7, 7]), (1, 7, [8]), (4, 8, [12]), (1, 9, [10, 6])]
    check(grouped(*arguments), [grouped_inputs(*step) for step in steps])


def test_group_query_attention_normalises_its_heads(check):
    """onnxruntime has that only for GPUs, so here it is given normalised inputs."""
    plain = onnxruntime_formula(grouped(", do_rotary = 1", caches=", cos, sin"))

    def normalised(x):
        heads = x.reshape(*x.shape[:2], -1, 16)
        return (heads / np.sqrt((heads**2).mean(-1, keepdims=True) + 0.25) * noise(16)).reshape(
            x.shape
        )

    model = grouped(
        ", do_rotary = 1, qk_norm_epsilon = 0.25", caches=", cos, sin, , , , , , norm, norm"
    )
    check(
        model,
        [grouped_inputs(3, 4, [7])],
        lambda q, k, *rest: plain(normalised(q), normalised(k), *rest),
    )


def test_group_query_attention_refuses_lengths_beyond_its_cache(compiled):
    library = compiled(grouped(""))
    assert "a total length of 9 does not fit" in library.run_error(*grouped_inputs(1, 3, [9]))
    *inputs, _, total = grouped_inputs(1, 3, [4])
    assert "seqlens_k has 4" in library.run_error(*inputs, np.array([4]), total)


def test_rotary_embedding(check):
    lines = [
        "RotaryEmbedding (x, positions, cos, sin)",
        "RotaryEmbedding <interleaved = 1> (x, first, cos, sin)",
        "RotaryEmbedding <num_heads = 1, rotary_embedding_dim = 16> (x, positions, cos, sin)",
        "RotaryEmbedding (split, positions, cos, sin)",
    ]
    inputs = "float[B, S, 32] x, float[B, 3, S, 16] split, int64[B, S] positions, int64[1] first"
    positions = np.array([[3, 4, 9], [0, 39, 1]])
    check(fused(inputs, lines, **CACHES), [(noise(2, 3, 32), noise(2, 3, 3, 16), positions, [6])])


def test_rotary_embedding_with_three_positions(check):
    lines = [
        "MRotaryEmbedding <mrope_section = [4, 3, 1]> (x, positions, cos, sin)",
        "MRotaryEmbedding <mrope_section = [4, 2, 2], mrope_layout = 1, interleaved = 1,"
        " scale = 0.5> (x, positions, cos, sin)",
    ]
    positions = np.random.default_rng(0).integers(0, 40, (3, 2, 5))
    model = fused("float[B, 3, S, 16] x, int64[3, B, S] positions", lines, **CACHES)
    check(model, [(noise(2, 3, 5, 16), positions)])


def test_embeddings_with_their_normalisation(check):
    tables = {"words": noise(20, 8), "places": noise(9, 8, seed=1), "kinds": noise(2, 8, seed=2)}
    lines = [
        "y, ends, sums = EmbedLayerNormalization (ids, segments, words, places, kinds, g, b, mask)",
        "z, none = EmbedLayerNormalization <epsilon = 0.1> (ids, , words, places, , g, b, , at)",
    ]
    inputs = "int32[B, S] ids, int32[B, S] segments, int32[B, S] mask, int32[B, S] at"
    types = dict.fromkeys(["ends", "none"], TensorProto.INT32)
    model = fused(inputs, lines, types, g=noise(8), b=noise(8, seed=1), **tables)
    ids = np.random.default_rng(0).integers(0, 20, (2, 6))
    check(model, [(ids, ids % 2, padding(2, 6), ids % 9)])


def test_quantised_embeddings_with_their_normalisation(check):
    random = np.random.default_rng(0)
    shapes = {"words": (20, 8), "places": (9, 8), "kinds": (2, 8), "g": (8,), "b": (8,)}
    weights = {name: random.integers(0, 256, shape, np.uint8) for name, shape in shapes.items()}
    weights |= {f"s{k}": np.float32(0.01 * (k + 1)) for k in range(5)}
    weights |= {f"z{k}": np.uint8(100 + 9 * k) for k in range(5)}
    line = """y, ends = QEmbedLayerNormalization (ids, segments, words, places, kinds, g, b, mask,
        s0, s1, s2, s3, s4, z0, z1, z2, z3, z4)"""
    inputs = "int32[B, S] ids, int32[B, S] segments, int32[B, S] mask"
    ids = random.integers(0, 20, (2, 6))
    model = fused(inputs, [line], {"ends": TensorProto.INT32}, **weights)
    check(model, [(ids, ids % 2, padding(2, 6))], atol=1e-4)
