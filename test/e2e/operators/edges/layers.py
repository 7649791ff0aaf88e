"""Products, windows, sampling, attention and recurrent layers."""

import numpy as np

from operators.edges.batch import Batch
from operators.edges.data import drawn, each, edges, finite, wild
from support.models import noise

POOLS = "MaxPool AveragePool LpPool"
TRANSFORMATIONS = "half_pixel half_pixel_symmetric pytorch_half_pixel align_corners asymmetric"


def images(*shapes, make=finite):
    return [(make(*shape),) for shape in shapes]


def pools(opset):
    """The widths take in windows that lack less than one stride, and less than two."""
    windows = [
        "kernel_shape = [3, 4], strides = [3, 3]",
        'kernel_shape = [2, 4], strides = [2, 3], ceil_mode = 1, auto_pad = "VALID"',
        "kernel_shape = [2, 3], strides = [1, 2], ceil_mode = 1, pads = [0, 1, 1, 2]",
        'kernel_shape = [2, 3], strides = [2, 2], auto_pad = "SAME_LOWER"',
    ]
    windows = windows if opset >= 19 else windows[:2]
    return Batch(
        "float[n, 2, h, w] x",
        images((2, 2, 5, 9), (1, 2, 2, 3), (1, 2, 4, 1), (0, 2, 3, 4)),
        close=[
            *each("{op} <{window}> (x)", op=POOLS if opset >= 19 else "MaxPool", window=windows),
            *each("AveragePool <count_include_pad = 1, {window}> (x)", window=windows),
            f"y, i = MaxPool <storage_order = 1, {windows[0]}> (x)",
        ],
        opset=opset,
    )


def attention_data(batch, queries, keys, lengths):
    """The first query may see no key."""
    sees = noise(batch, 1, queries, keys) > -0.5
    sees[:, :, :1] = False
    bias = np.where(sees, finite(*sees.shape), -np.inf)
    return finite(batch, 4, queries, 3), finite(batch, 2, keys, 3, seed=1), sees, bias, lengths


def recurrent_data(gates, steps, lengths):
    weights = finite(2, 3 * gates, 3, seed=1)
    return finite(steps, len(lengths), 3), weights, lengths, finite(2, len(lengths), 3, seed=2)


def recurrent(line, gates):
    return Batch(
        f"float[t, n, 3] x, float[2, {3 * gates}, 3] w, int32[n] lengths, float[2, n, 3] start",
        [recurrent_data(gates, 4, [4, 0, 1]), recurrent_data(gates, 1, [1])],
        close=[line.format('hidden_size = 3, direction = "bidirectional"')],
    )


def quantised(m, k, n):
    return drawn(edges("uint8"), m, k), drawn(edges("uint8"), k, n, seed=1), finite(m, k)


BATCHES = {
    "products": Batch(
        "float[m, k] a, float[k, n] b, float[k] v",
        [
            (make(m, k), make(k, n, seed=1), make(k, seed=2))
            for make in (finite, wild)
            for m, k, n in [(7, 9, 17), (1, 1, 1), (0, 2, 3), (2, 0, 3), (2, 3, 0)]
        ],
        close=[
            *each("MatMul ({operands})", operands=["a, b", "v, b", "a, v", "v, v"]),
            "Gemm <alpha = -0.5, beta = 2.0> (a, b, $[1.5])",
            "Gemm <transA = 1, transB = 1> (b, a)",
            'Einsum <equation = "ij,jk,j->ki"> (a, b, v)',
            "com.microsoft.FusedMatMul <alpha = 0.5, transA = 1> (b, b)",
            'com.microsoft.FusedGemm <activation = "Tanh"> (a, b)',
        ],
    ),
    "rows that may become a vector": Batch(
        "float[m, 3] a, float[3, 2] b",
        [(finite(m, 3), finite(3, 2)) for m in (1, 2)],
        close=["flat = Squeeze (a) y = Gemm (flat, b, $[1.0, 2.0])"],
    ),
    "sizes that turn out to be 1": Batch(
        "float[a, 2, b] x, float[c, d, 3] z",
        [
            (finite(a, 2, b), finite(c, d, 3, seed=1))
            for a, b, c, d in [(4, 5, 4, 5), (1, 5, 4, 5), (4, 1, 1, 5), (1, 5, 1, 1), (0, 2, 1, 2)]
        ],
        close=each('Einsum <equation = "{text}"> (x, z)', text="bij,bjk->bik ...ij,...jk->...jk"),
    ),
    "determinants": Batch(
        "float[b, n, n] x",
        images((3, 4, 4), (2, 1, 1), (0, 2, 2), (2, 0, 0)) + [(np.ones((1, 3, 3)),)],
        close=["Det (x)", 'Einsum <equation = "bii->b"> (x)'],
    ),
    "convolutions": Batch(
        "float[n, 2, h, w] x, float[2, 2, 2, 3] k",
        [
            (x, noise(2, 2, 2, 3))
            for x in (wild(2, 2, 5, 9), finite(1, 2, 3, 3), finite(0, 2, 3, 3))
        ],
        close=[
            "Conv <pads = [3, 0, 0, 4], dilations = [2, 1]> (x, k, $[1.0, -1.0])",
            'Conv <strides = [4, 2], auto_pad = "SAME_LOWER"> (x, k)',
            'com.microsoft.FusedConv <activation = "Tanh"> (x, k)',
            *each(
                'ConvTranspose <strides = [4, 2], auto_pad = "SAME_{s}"> (x, k)', s="UPPER LOWER"
            ),
            "ConvTranspose <strides = [2, 3], output_padding = [1, 2], group = 2> (x, k)",
            *each("Global{op} (x)", op="AveragePool LpPool"),
        ],
        opset=21,
    ),
    "pools": pools(22),
    "pools in opset 11": pools(11),
    "odd windows": Batch(
        "float[n, c, w] x",
        images((2, 3, 6), (1, 1, 2), (0, 1, 4)),
        close=[
            "AveragePool <kernel_shape = [2], dilations = [3], pads = [1, 1]> (x)",
            *each(
                'AveragePool <kernel_shape = [1], strides = [3], auto_pad = "SAME_{side}"> (x)',
                side="UPPER LOWER",
            ),
            "LpPool <kernel_shape = [3], p = 3> (x)",
            "GlobalMaxPool (x)",
            "wide = Unsqueeze (x, $[2]) y = LRN <size = 5, alpha = 2.0> (wide)",
            "p, i = MaxPool <kernel_shape = [2], strides = [4]> (x) shape = Shape (x) "
            "y = MaxUnpool <kernel_shape = [2], strides = [4]> (p, i, shape)",
        ],
    ),
    "states and columns": Batch(
        "float[n, 4, 3] x",
        images((2, 4, 3), (0, 4, 3), make=wild),
        close=[
            "Col2Im <pads = [0, 1, 0, 0]> (x, $[2, 3], $[2, 2])",
            "k = Reshape ($[1.0, 2, 3, 4, 5, 6, 7, 8], $[4, 1, 2]) "
            "y, s = CausalConvWithState (x, k)",
        ],
        opset=27,
    ),
    "resizing by scales": Batch(
        "float[1, 2, h, w] x, float[4] scales",
        [
            (finite(1, 2, h, w), [1, 1, *scales])
            for h, w, *scales in [
                (7, 5, 1.5, 1.5),
                (3, 3, 1.3, 1),
                (3, 3, 1.3, 2),
                (9, 4, 0.6, 0.3),
            ]
        ],
        close=[
            *each(
                'Resize <mode = "linear", coordinate_transformation_mode = "{how}"> (x, , scales)',
                how=TRANSFORMATIONS,
            ),
            *each(
                'Resize <{mode}, coordinate_transformation_mode = "align_corners"> (x, , scales)',
                mode=['mode = "cubic"', 'nearest_mode = "round_prefer_ceil"'],
            ),
            'Resize <mode = "linear", antialias = 1> (x, , $[1, 1, 1.3, 1.1])',
        ],
    ),
    "resizing to sizes": Batch(
        "float[1, 2, h, w] x, uint8[1, 2, h, w] bytes, int64[4] sizes",
        [
            (finite(1, 2, 2, 4), drawn(edges("uint8"), 1, 2, 2, 4), [1, 2, *sizes])
            for sizes in [(4, 8), (2, 16), (2, 4), (1, 1)]
        ],
        close=[
            *each(
                'Resize <{mode}, coordinate_transformation_mode = "tf_half_pixel_for_nn"> '
                "(x, $[], $[], sizes)",
                mode=['nearest_mode = "ceil"', 'mode = "linear"'],
            ),
            'Resize <mode = "linear"> (bytes, $[], $[], sizes)',
        ],
        opset=11,
    ),
    "upsampling": Batch(
        "float[n, 2, h, w] x",
        images((1, 2, 3, 5), (1, 2, 1, 1), (0, 2, 1, 2)),
        close=each('Upsample <mode = "{mode}"> (x, $[1, 1, 1.5, 1.2])', mode="nearest linear"),
        opset=9,
    ),
    "grids": Batch(
        "float[n, 2, 3] theta, int64[4] size, float[n, 1, h, w] x",
        [
            (finite(n, 2, 3), [n, 1, h, w], finite(n, 1, h, w))
            for n, h, w in [(1, 4, 5), (2, 1, 3), (1, 1, 1)]
        ],
        close=[
            *each("AffineGrid <align_corners = {flag}> (theta, size)", flag=[0, 1]),
            *each(
                'grid = AffineGrid (theta, size) y = GridSample <padding_mode = "{how}"> (x, grid)',
                how="zeros border reflection",
            ),
        ],
    ),
    "regions": Batch(
        "float[1, 2, 5, 6] x, float[n, 4] boxes, int64[n] image",
        [
            (finite(1, 2, 5, 6), boxes, [0] * len(boxes))
            for boxes in ([[0, 0, 5, 4], [2, 2, 2, 2], [-3, 1, 9, 2], [4, 3, 1, 1]], finite(0, 4))
        ],
        close=[
            "RoiAlign <output_height = 2, output_width = 3> (x, boxes, image)",
            'RoiAlign <sampling_ratio = 2, coordinate_transformation_mode = "output_half_pixel"> '
            "(x, boxes, image)",
            "rois = Pad (boxes, $[0, 1, 0, 0]) y = MaxRoiPool <pooled_shape = [2, 3]> (x, rois)",
            "b = Unsqueeze (boxes, $[0]) t = Transpose (boxes) s = Unsqueeze (t, $[0]) "
            "y = NonMaxSuppression (b, s, $[9], $[0.0], $[0.0])",
            "k = Slice (x, $[0, 0], $[1, 1], $[2, 3]) y = DeformConv (x, k, x)",
        ],
        opset=21,
    ),
    "signals": Batch(
        "float[b, n, 1] x, int64 size",
        [(finite(2, 12, 1), 7), (finite(1, 5, 1), 1), (finite(0, 6, 1), 2)],
        close=[
            *each("{name}Window <periodic = {n}> (size)", name="Hann Hamming Blackman", n=[0, 1]),
            "DFT <onesided = 1> (x)",
            "DFT <inverse = 1> (x, size)",
            "STFT (x, $3, $[0.5, 1.0, 0.0, 2.0])",
            "MelWeightMatrix (size, $16, $8000, $0.0, $4000.0)",
        ],
    ),
    "attention": Batch(
        "float[b, 4, l, 3] q, float[b, 2, s, 3] k, bool[b, 1, l, s] sees, float[b, 1, l, s] bias, "
        "int64[b] n",
        [
            attention_data(2, 5, 17, [9, 0]),
            attention_data(1, 3, 3, [2]),
            attention_data(1, 1, 1, [1]),
        ],
        close=[
            "y, , , weights = Attention <qk_matmul_output_mode = 3> (q, k, k, sees)",
            "Attention <is_causal = 1, softcap = 2.0> (q, k, k, bias)",
            *each("Attention <is_causal = {flag}> (q, k, k, , , , n)", flag=[0, 1]),
        ],
        opset=24,
    ),
    "rotations": Batch(
        "float[b, s, 12] x, float[b, s, 2] angles, int64[b, s] at",
        [(wild(b, s, 12), finite(b, s, 2), drawn([0, 1], b, s)) for b, s in [(2, 9), (1, 0)]],
        close=[
            "RotaryEmbedding <num_heads = 2, rotary_embedding_dim = 4> (x, angles, angles)",
            "table = Reshape ($[0.5, 1, 0, -1], $[2, 2]) "
            "y = RotaryEmbedding <num_heads = 3, interleaved = 1> (x, table, table, at)",
        ],
        opset=23,
    ),
    "linear attention": Batch(
        "float[b, t, 4] x",
        images((2, 5, 4), (1, 1, 4)),
        close=[
            "y, state = LinearAttention "
            '<q_num_heads = 2, kv_num_heads = 2, update_rule = "linear"> (x, x, x)'
        ],
        opset=27,
    ),
    "RNN": recurrent("y, h = RNN <{}, clip = 0.5> (x, w, w, , lengths, start)", 1),
    "GRU": recurrent("y, h = GRU <{}, linear_before_reset = 1> (x, w, w, , lengths, start)", 3),
    "LSTM": recurrent(
        "y, h, c = LSTM <{}, input_forget = 1> (x, w, w, , lengths, start, start)", 4
    ),
    "quantisation": Batch(
        "float[n] x, int8[m] level, uint8 zero",
        [(edges("float")[1:], edges("int8"), 128), ([0.0], [], 255), ([], [0], 0)],
        exact=["QuantizeLinear (x, $1.0, zero)", "DequantizeLinear (level, $-0.5)"],
    ),
    "quantised products": Batch(
        "uint8[m, k] a, uint8[k, n] b, float[m, k] x",
        [quantised(5, 33, 9), quantised(1, 1, 1), quantised(0, 2, 3)],
        close=[
            "y, scale, zero = DynamicQuantizeLinear (x)",
            "MatMulInteger (a, b)",
            "z = Cast <to = 2> ($255) y = QLinearMatMul (a, $0.125, z, b, $0.125, z, $32.0, z)",
            "com.microsoft.MatMulIntegerToFloat (a, b, $0.5, $0.25)",
            "com.microsoft.DynamicQuantizeMatMul (x, b, $0.01)",
            "image = Unsqueeze (a, $[2]) t = Transpose (b) k = Unsqueeze (t, $[2]) "
            "y = ConvInteger <pads = [1, 0]> (image, k)",
            "image = Unsqueeze (a, $[2]) t = Transpose (b) k = Unsqueeze (t, $[2]) "
            "z = Cast <to = 2> ($7) y = QLinearConv (image, $0.125, z, k, $0.125, z, $32.0, z)",
        ],
    ),
}
