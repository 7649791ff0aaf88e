"""Models on which a loop or layout optimisation fires, checked by their results."""

import numpy as np
import pytest

from support.eddyc import text_after
from support.models import build, noise, ramp


@pytest.mark.parametrize("row", ["Identity (i)", "Add (i, two)", "Sub (last, i)"])
def test_projections_of_rows_over_several_chunks(compiled, row):
    model = build(
        f"""(int64 n, float[T, B, 9] x, float[B, 20] start) => (float[B, 20] y) {{
        last = Sub (n, one)
        y = Loop (n, yes, start) <
            body = step (int64 i, bool go, float[B, 20] h) => (bool more, float[B, 20] next) {{
                more = Identity (go)
                at = {row}
                item = Gather (x, at)
                projected = MatMul (item, weight)
                kept = Mul (h, half_f)
                next = Add (kept, projected)
            }}>
    }}""",
        weight=noise(9, 20),
    )
    library = compiled(model)
    if row == "Identity (i)":  # The others could be negative, and then count from the end.
        assert text_after("loops", library).count("ctl.for") == 2
    sizes = [(0, 1), (1, 1), (96, 2), (97, 1), (250, 3)]
    library.check([(n, noise(n + 2, batch, 9), noise(batch, 20)) for n, batch in sizes])
    assert "out of range" in library.run_error(200, noise(100, 1, 9), noise(1, 20))


def test_a_cache_grows_in_place_along_an_inner_axis(compiled):
    model = build("""(int64 n, float[2, P, 5] past, float[2, 1, 5] start)
        => (float[2, L, 5] cache, float[2, 1, 5] query) {
        cache, query = Loop (n, yes, past, start) <
            body = step (int64 i, bool go, float[2, ?, 5] keys, float[2, 1, 5] q)
                => (bool more, float[2, ?, 5] longer, float[2, 1, 5] next) {
                more = Identity (go)
                longer = Concat <axis = 1> (keys, q)
                flipped = Transpose <perm = [0, 2, 1]> (longer)
                scores = MatMul (q, flipped)
                shares = Softmax (scores)
                mixed = MatMul (shares, longer)
                next = Tanh (mixed)
            }>
    }""")
    library = compiled(model)
    assert "nn.grow" in text_after("fusion", library)
    library.check([(n, noise(2, past, 5), noise(2, 1, 5)) for n, past in [(0, 3), (1, 0), (40, 2)]])


def test_channels_stay_last_through_a_concat_and_a_branch(check_schedules):
    model = build(
        """(bool c, float[N, 3, H, 7] x) => (float[N, 12, H, 7] y, float[N, 12, H, 7] joined) {
        a = Conv <pads = [1, 1, 1, 1]> (x, wide)
        b = Conv (x, narrow)
        joined = Concat <axis = 1> (a, b)
        chosen = If (c) <
            then_branch = more () => (float[N, 12, H, 7] u) { u = Conv (joined, mix) },
            else_branch = same () => (float[N, 12, H, 7] v) { v = Relu (joined) }>
        y = Add (chosen, joined)
    }""",
        wide=noise(5, 3, 3, 3),
        narrow=noise(7, 3, 1, 1),
        mix=noise(12, 12, 1, 1),
    )
    check_schedules(model, [(True, ramp(1, 3, 5, 7)), (False, ramp(2, 3, 1, 7))])


def test_a_row_is_updated_from_other_rows_of_the_same_tensor(check_schedules):
    model = build("""(int64 n, float[N, 19] x) => (float[N, 19] y) {
        y = Loop (n, yes, x) <
            body = step (int64 i, bool go, float[N, 19] v) => (bool more, float[N, 19] w) {
                more = Identity (go)
                row = Gather (v, i)
                mirrored = Slice (row, vec_max, vec_min, vec0, vec_neg1)
                changed = Add (mirrored, row)
                shifted = Add (changed, mirrored)
                at = Unsqueeze (i, vec0)
                w = ScatterND (v, at, shifted)
            }>
    }""")

    def formula(n, x):
        x[:n] += 2 * x[:n, ::-1]
        return (x,)

    check_schedules(model, [(0, ramp(2, 19)), (5, ramp(6, 19))], formula)


def test_argmax_finds_the_maximum_of_a_fused_product(check):
    model = build("""(float[R, C] x, float a, float b) => (int64[R] y) {
        scaled = Mul (x, a)
        moved = Add (scaled, b)
        y = ArgMax <axis = 1, keepdims = 0> (moved)
    }""")
    inputs = [(noise(50, columns), 0.3, 0.7) for columns in (1, 7, 67)]
    check(model, inputs, lambda x, a, b: (np.argmax(x, 1),))
