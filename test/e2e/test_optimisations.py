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


@pytest.mark.parametrize("terms", ["%c2", "%n"])
def test_a_read_that_looks_packed_may_take_a_part_of_its_constant(program, terms):
    weights = ramp(1, 2, 3, 16)
    product = program(f"""
func.func @main(%x: tensor<2x3xf32>, %n: i64) -> tensor<16xf32> {{
  %w = arith.constant dense<{weights.tolist()}> : tensor<1x2x3x16xf32>
  %y = nn.reduce add over(%c2, {terms}) : tensor<16xf32> {{
  ^bb0(%j: i64, %a: i64, %b: i64):
    %panel = arith.divui %j, %c16 : i64
    %lane = arith.remui %j, %c16 : i64
    %left = nn.extract %x[%a, %b] : tensor<2x3xf32>
    %right = nn.extract %w[%panel, %a, %b, %lane] : tensor<1x2x3x16xf32>
    %term = arith.mulf %left, %right : f32
    nn.yield %term : f32
  }}
  return %y : tensor<16xf32>
}}""")
    product.check([(ramp(2, 3), 2)], lambda x, n: np.tensordot(x[:, :n], weights[0, :, :n]))


def test_winograd_keeps_a_dynamic_axis_whose_size_is_constant(program):
    weights = ramp(3, 3, 16, 16) / 3 + 3
    convolution = program(f"""
func.func @main(%image: tensor<2x16x16x16xf32>) -> tensor<?x14x14x16xf32> {{
  %w = arith.constant dense<{weights.tolist()}> : tensor<3x3x16x16xf32>
  %out = nn.reduce[%c2] add over(%c3, %c3, %c16) : tensor<?x14x14x16xf32> {{
  ^bb0(%n: i64, %y: i64, %x: i64, %o: i64, %i: i64, %j: i64, %c: i64):
    %row = arith.addi %y, %i : i64
    %column = arith.addi %x, %j : i64
    %pixel = nn.extract %image[%n, %row, %column, %c] : tensor<2x16x16x16xf32>
    %weight = nn.extract %w[%i, %j, %c, %o] : tensor<3x3x16x16xf32>
    %term = arith.mulf %pixel, %weight : f32
    nn.yield %term : f32
  }}
  return %out : tensor<?x14x14x16xf32>
}}""")
    ones = np.ones((2, 16, 16, 16), np.float32)
    convolution.check([(ones,)], lambda _: np.full((2, 14, 14, 16), weights.sum((0, 1, 2))))
