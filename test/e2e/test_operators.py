"""Operators on sizes that are known only at run time, against onnxruntime.

ONNX's own node tests fix every size, so they leave these paths out.
"""

import numpy as np
import pytest

from support.models import INT64_MAX, INT64_MIN, build, noise, ramp


def test_broadcasting_is_decided_at_run_time(check):
    model = build("""(float[A, B] a, float[C, D] b, bool[E] c) => (float[P, Q] y, float[R, S] z) {
        y = Sub (a, b)
        z = Where (c, a, b)
    }""")
    shapes = [((2, 3), (2, 3), 3), ((1, 3), (4, 1), 1), ((5, 1), (1, 1), 20), ((0, 1), (1, 3), 3)]
    check(model, [(noise(*a), noise(*b, seed=1), noise(c) > 0) for a, b, c in shapes])


def test_integer_division_never_traps(compiled):
    model = build("""(int64[N] a, int64[N] b) => (int64[N] q, int64[N] m, int64[N] r) {
        [divide] q = Div (a, b)
        m = Mod (a, b)
        r = Mod <fmod = 1> (a, b)
    }""")
    library = compiled(model)
    expected = [[-3, -3, 3, INT64_MIN], [1, -1, -1, 0], [-1, 1, -1, 0]]
    library.check([([-7, 7, -7, INT64_MIN], [2, -2, -2, -1])], lambda a, b: expected)
    assert "Div 'divide': integer division by 0" in library.run_error([1, 2], [1, 0])


def test_constant_exponents_keep_special_values(check):
    model = build("""(float[N] x) => (float[N] square, float[N] root, float[N] same) {
        square = Pow (x, two_f)
        root = Pow (x, half_f)
        same = Pow (x, one_f)
    }""")
    x = [0, -1, 2.5, np.inf, -np.inf, np.nan]
    check(model, [(x,)], lambda x: (x * x, [0, np.nan, 2.5**0.5, np.inf, np.inf, np.nan], x))


def test_integer_powers_are_exact(check):
    model = build("(int64[N] a, int64[N] b) => (int64[N] y) { y = Pow (a, b) }")
    check(model, [([3, -1, 2, 0], [39, 101, 0, 5])], lambda a, b: (a**b,))


def test_slice_and_pad_take_parameters_at_run_time(check):
    model = build("""(float[A, B] x, int64[1] start, int64[1] step, int64[1] axis, int64[4] pads)
        => (float[C, D] part, float[E, F] zeros, float[E, F] mirror, float[E, F] edge) {
        part = Slice (x, start, vec2, axis, step)
        zeros = Pad (x, pads, half_f)
        mirror = Pad <mode = "reflect"> (x, pads)
        edge = Pad <mode = "edge"> (x, pads)
    }""")
    check(
        model,
        [
            (noise(4, 7), [-1], [-2], [-1], [1, 2, 0, 3]),
            (noise(5, 6), [0], [INT64_MAX], [0], [-1, 2, 1, -2]),
            (noise(3, 3), [9], [1], [1], [0, 0, 0, 0]),
        ],
    )


def test_reshape_takes_its_rank_from_data(check):
    model = build("""(float[A, B] x, int64[K] shape) => (int64[K] dims, float[N] flat) {
        y = Reshape (x, shape)
        dims = Shape (y)
        flat = Reshape (y, vec_neg1)
    }""")
    check(model, [(ramp(2, 6), [0, -1, 2]), (ramp(1, 1), []), (ramp(3, 4), [12])])


def test_reductions_take_axes_at_run_time(check):
    model = build("""(float[A, B, C] x, int64[2] axes) => (float[D] mean, float[E, F, G] peak) {
        mean = ReduceMean <keepdims = 0> (x, axes)
        peak = ReduceMax (x, axes)
    }""")
    check(model, [(noise(2, 3, 20), axes) for axes in ([0, 1], [-1, 0], [1, 2])])


def test_positions_of_extremes(check):
    model = build("""(float[A, B] x) => (int64[A] first, int64[A] last, int64[2, K] nonzero) {
        first = ArgMax <axis = 1, keepdims = 0> (x)
        last = ArgMin <axis = 1, keepdims = 0, select_last_index = 1> (x)
        nonzero = NonZero (x)
    }""")

    def formula(x):
        return x.argmax(1), x.shape[1] - 1 - x[:, ::-1].argmin(1), np.nonzero(x)

    check(model, [(ramp(3, 40),), ([[1, np.nan, 0, np.nan]],), (np.zeros((2, 1)),)], formula)


def test_matmul_broadcasts_batches_and_takes_vectors(check):
    model = build("""(float[A, B, M, K] a, float[C, K, N] b, float[K] v)
        => (float[A, D, M, N] y, float[A, B, M] av, float[C, N] vb) {
        y = MatMul (a, b)
        av = MatMul (a, v)
        vb = MatMul (v, b)
    }""")
    sizes = [(1, 3, 5), (3, 1, 17), (2, 2, 1)]
    check(model, [(noise(2, i, 7, k), noise(j, k, 19), noise(k)) for i, j, k in sizes])


@pytest.mark.parametrize(
    ("attributes", "kernel"),
    [
        ("pads = [1, 0, 2, 1], strides = [2, 1]", (5, 4, 3, 2)),
        ('group = 2, dilations = [2, 1], auto_pad = "VALID"', (6, 2, 2, 3)),
        ('group = 4, strides = [2, 2], auto_pad = "SAME_LOWER"', (4, 1, 3, 3)),
    ],
    ids=["dense", "grouped", "depthwise"],
)
def test_conv(check, attributes, kernel):
    text = f"(float[N, 4, H, W] x) => (float[N, M, P, Q] y) {{ y = Conv <{attributes}> (x, w, b) }}"
    model = build(text, w=noise(*kernel), b=noise(kernel[0]))
    check(model, [(noise(1, 4, 8, 9),), (noise(2, 4, 3, 4),)])


def test_pooling(check):
    window = "kernel_shape = [3, 2], strides = [2, 2], pads = [1, 0, 1, 0], ceil_mode = 1"
    model = build(f"""(float[N, 2, H, W] x)
        => (float[N, 2, P, Q] peak, int64[N, 2, P, Q] at, float[N, 2, P, Q] mean) {{
        peak, at = MaxPool <{window}, storage_order = 1> (x)
        mean = AveragePool <{window}> (x)
    }}""")
    check(model, [(noise(1, 2, 6, 5),), (noise(2, 2, 3, 4),)])


def test_gather_and_scatter(check):
    model = build("""(float[A, B] x, int64[K, 1] rows)
        => (float[K, 1, B] a, float[A, B] c, float[K, 1] d) {
        a = Gather (x, rows)
        b = GatherND (x, rows)
        c = ScatterND <reduction = "add"> (x, rows, b)
        d = GatherElements (x, rows)
    }""")
    check(model, [(ramp(4, 5), [[3], [-1], [0]]), (ramp(2, 30), [[1]] * 20)])


def test_lstm_with_every_input(check):
    weights = {"w": (2, 12, 4), "r": (2, 12, 3), "b": (2, 24), "p": (2, 9)}
    model = build(
        """(float[T, N, 4] x, int32[N] lengths, float[2, N, 3] start)
        => (float[T, 2, N, 3] y, float[2, N, 3] h, float[2, N, 3] c) {
        y, h, c = LSTM <hidden_size = 3, direction = "bidirectional", clip = 1.5>
            (x, w, r, b, lengths, start, start, p)
    }""",
        **{name: noise(*shape, seed=len(shape)) for name, shape in weights.items()},
    )
    check(
        model, [(noise(5, 3, 4), [5, 2, 1], noise(2, 3, 3)), (noise(1, 1, 4), [1], noise(2, 1, 3))]
    )


def test_centring_takes_a_shape_of_int32(check):
    model = build("(float[A, B] x, int32[2] s) => (float[C, D] y) { y = CenterCropPad (x, s) }")
    check(model, [(ramp(5, 2), [2, 5])], lambda x, s: [np.pad(x[1:3], ((0, 0), (1, 2)))])
