"""If: branches of different shapes, and code that must not run."""

import numpy as np

from support.models import build, ramp


def test_if_branch_sizes_differ(check_schedules):
    """One branch gives a dynamic size and the other a fixed one; later nodes see the real one."""
    model = build("""(bool c, float[N, 2] x) => (float[M, 2] y, float[2] total) {
        y = If (c) <
            then_branch = twice () => (float[?, 2] a) { a = Concat <axis = 0> (x, x) },
            else_branch = peak () => (float[1, 2] b) { b = ReduceMax (x, vec0) }>
        total = ReduceSum <keepdims = 0> (y, vec0)
    }""")

    def formula(c, x):
        y = np.concatenate([x, x]) if c else x.max(0, keepdims=True)
        return y, y.sum(0)

    check_schedules(model, [(True, ramp(3, 2)), (False, ramp(4, 2)), (True, ramp(0, 2))], formula)


def test_if_branch_ranks_differ(check_schedules):
    """An axis is squeezed only when its size is 1, so the rank is known only at run time."""
    model = build("""(float[N, K, 3] x) => (int64[R] dims, float[T] flat)
        <float[3] bias = {1, 2, 3}> {
        shape = Shape (x)
        k = Gather (shape, vec1)
        single = Equal (k, vec1)
        v = If (single) <
            then_branch = drop () => (float[N, 3] a) { a = Squeeze (x, vec1) },
            else_branch = keep () => (float[N, K, 3] b) { b = Identity (x) }>
        shifted = Add (v, bias)
        summed = ReduceSum <keepdims = 0> (shifted, vec_neg2)
        dims = Shape (shifted)
        flat = Reshape (summed, vec_neg1)
    }""")

    def formula(x):
        v = (x[:, 0] if x.shape[1] == 1 else x) + [1, 2, 3]
        return v.shape, v.sum(-2).ravel()

    check_schedules(model, [(ramp(2, 1, 3),), (ramp(2, 4, 3),), (ramp(1, 1, 3),)], formula)


def test_if_rank_test_feeds_conv(check_schedules):
    """A nested If tests a rank that is known statically; its dead branch does not suit Conv."""
    kernel = ramp(2, 1, 3, seed=1)
    model = build(
        """(int64 step, float[N, T] x) => (float[N, 2, U] y) {
        thin_out = Equal (step, two)
        y = If (thin_out) <
            then_branch = thinned () => (float[N, 2, ?] a) {
                thin = Slice (x, vec0, vec_max, vec1, vec2)
                shape = Shape (thin)
                rank = Size (shape)
                lacks_channel = Equal (rank, two)
                signal = If (lacks_channel) <
                    then_branch = add () => (float[N, 1, ?] u) { u = Unsqueeze (thin, vec1) },
                    else_branch = keep () => (float[N, ?] v) { v = Identity (thin) }>
                a = Conv (signal, kernel)
            },
            else_branch = whole () => (float[N, 2, ?] b) {
                full = Unsqueeze (x, vec1)
                b = Conv (full, kernel)
            }>
    }""",
        kernel=kernel,
    )

    def formula(step, x):
        windows = np.lib.stride_tricks.sliding_window_view(x[:, ::step], 3, axis=1)
        return (np.einsum("ntk,ck->nct", windows, kernel[:, 0]),)

    check_schedules(model, [(2, ramp(1, 11)), (1, ramp(2, 5)), (2, ramp(3, 6))], formula)


def test_if_cache_branch_with_empty_past(check_schedules):
    """A condition of shape [1] picks a first or a later step; both share one outer weight."""
    weight = ramp(3, 3, seed=2)
    model = build(
        """(bool[1] cached, float[S, 3] x, float[P, 3] past)
        => (float[S, L] scores, float[L, 3] present) {
        scores, present = If (cached) <
            then_branch = later () => (float[S, ?] s1, float[?, 3] k1) {
                fresh = MatMul (x, weight)
                k1 = Concat <axis = 0> (past, fresh)
                t1 = Transpose (k1)
                s1 = MatMul (x, t1)
            },
            else_branch = first () => (float[S, S] s0, float[S, 3] k0) {
                k0 = MatMul (x, weight)
                t0 = Transpose (k0)
                s0 = MatMul (x, t0)
            }>
    }""",
        weight=weight,
    )

    def formula(cached, x, past):
        keys = np.concatenate([past, x @ weight]) if cached[0] else x @ weight
        return x @ keys.T, keys

    check_schedules(
        model,
        [
            ([False], ramp(3, 3), ramp(0, 3)),
            ([True], ramp(1, 3), ramp(4, 3, seed=1)),
            ([True], ramp(2, 3), ramp(0, 3)),
            ([False], ramp(1, 3), ramp(2, 3)),
        ],
        formula,
    )


def test_if_guards_faulting_ops(check_schedules):
    """Gather, integer Div and Reshape are guarded by Ifs and must not run speculatively."""
    model = build("""(int64[N] x, int64 k) => (int64 item, int64[N] quotient, int64[R, C] grid)
        <int64[2] pairs = {-1, 2}> {
        n = Size (x)
        inside = Less (k, n)
        item = If (inside) <
            then_branch = read () => (int64 a) { a = Gather (x, k) },
            else_branch = miss () => (int64 b) { b = Neg (one) }>
        by_zero = Equal (k, zero)
        quotient = If (by_zero) <
            then_branch = keep () => (int64[N] c) { c = Identity (x) },
            else_branch = divide () => (int64[N] d) { d = Div (x, k) }>
        spare = Mod (n, two)
        even = Equal (spare, zero)
        grid = If (even) <
            then_branch = fold () => (int64[?, 2] e) { e = Reshape (x, pairs) },
            else_branch = row () => (int64[1, N] f) { f = Unsqueeze (x, vec0) }>
    }""")

    def formula(x, k):
        grid = x[None] if x.size % 2 else x.reshape(-1, 2)
        return x[k] if k < x.size else -1, x // k if k else x, grid

    check_schedules(
        model, [([8, 5, 13, 2], 2), ([7, 9, 4], 0), ([3, 6, 9, 12, 15], 2**40)], formula
    )


def test_if_untaken_branch_faults_on_constants(check_schedules):
    """A branch that no data set takes would fail if folded; that must not stop compilation."""
    model = build("""(int64 mode, int64[2] x) => (int64[2] y)
        <int64[3] table = {4, 5, 6}, int64[2] beyond = {7, 8}> {
        usual = Less (mode, two)
        y = If (usual) <
            then_branch = fine () => (int64[2] a) {
                plain = Equal (mode, zero)
                a = If (plain) <
                    then_branch = negate () => (int64[2] u) { u = Neg (x) },
                    else_branch = square () => (int64[2] v) { v = Mul (x, x) }>
            },
            else_branch = broken () => (int64[2] b) {
                bad_index = Gather (table, beyond)
                bad_shape = Reshape (table, vec2)
                bad_quotient = Div (beyond, zero)
                partial = Add (bad_index, bad_shape)
                b = Add (partial, bad_quotient)
            }>
    }""")
    check_schedules(model, [(0, [3, -4]), (1, [3, -4])], lambda mode, x: (x * x if mode else -x,))
