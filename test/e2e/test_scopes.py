"""Names across nested graphs, and values that alias one another."""

import numpy as np

from support.models import build, ramp


def test_subgraph_initializer_is_output(check_schedules):
    """Each branch owns initializers, and returns one of them without any node in between."""
    model = build("""(bool c, float[2] x) => (float[M] table, float[2] y) {
        table, y = If (c) <
            then_branch = left () => (float[3] t1, float[2] y1)
                <float[3] t1 = {1, 2, 3}, float[2] w1 = {10, 20}> { y1 = Mul (x, w1) },
            else_branch = right () => (float[1] t2, float[2] y2)
                <float[1] t2 = {-7}, float[2] y2 = {0.5, 0.25}> { }>
    }""")

    def formula(c, x):
        return ([1, 2, 3], x * [10, 20]) if c else ([-7], [0.5, 0.25])

    check_schedules(model, [(True, ramp(2)), (False, ramp(2))], formula)


def test_sibling_subgraphs_reuse_names(check_schedules):
    """Sibling subgraphs use the same graph, value and initializer names for different things."""
    model = build("""(bool c, int64 n, float[2] x) => (float[2] y, int64 count) {
        start = If (c) <
            then_branch = g () => (float[2] out) <float[2] k = {1, 2}> { out = Add (x, k) },
            else_branch = g () => (float[2] out) <float[2] k = {3, 4}> { out = Mul (x, k) }>
        y = Loop (n, yes, start) <
            body = g (int64 i, bool go, float[2] v) => (bool more, float[2] out) <float k = {0.5}> {
                more = Identity (go)
                out = Sub (v, k)
            }>
        count = Loop (n, yes, one) <
            body = g (int64 i, bool go, int64 v) => (bool more, int64 out) <int64 k = {3}> {
                more = Identity (go)
                out = Mul (v, k)
            }>
    }""")

    def formula(c, n, x):
        return (x + [1, 2] if c else x * [3, 4]) - 0.5 * n, 3**n

    check_schedules(model, [(True, 3, ramp(2)), (False, 5, ramp(2)), (False, 0, ramp(2))], formula)


def test_capture_three_levels_deep(check_schedules):
    """The innermost body reads values from every outer level that no level between mentions."""
    model = build("""(int64 n, float[D] x) => (float[D] y) <float gain = {0.25}> {
        doubled = Add (x, x)
        y = Loop (n, yes, x) <
            body = outer (int64 i, bool go, float[D] acc) => (bool more, float[D] next) {
                more = Identity (go)
                level = Cast <to = 1> (i)
                parity = Mod (i, two)
                odd = Equal (parity, one)
                next = If (odd) <
                    then_branch = busy () => (float[D] a) {
                        a = Loop (i, yes, acc) <
                            body = inner (int64 j, bool on, float[D] v)
                                => (bool again, float[D] w) {
                                again = Identity (on)
                                scaled = Mul (doubled, gain)
                                step = Add (scaled, level)
                                w = Add (v, step)
                            }>
                    },
                    else_branch = idle () => (float[D] b) { b = Sub (acc, x) }>
            }>
    }""")

    def formula(n, x):
        return (x + sum(i * (x / 2 + i) if i % 2 else -x for i in range(n)),)

    check_schedules(model, [(0, ramp(2)), (1, ramp(3)), (6, ramp(5))], formula)


def test_same_value_returned_twice(check_schedules):
    """A branch and a loop body list one value in two output positions; the copies then diverge."""
    model = build("""(bool c, int64 n, float[2] x) => (float[2] p, float[2] q, float[T, 2] trace) {
        a, b = If (c) <
            then_branch = same () => (float[2] t, float[2] t) { t = Neg (x) },
            else_branch = apart () => (float[2] u, float[2] v) {
                u = Abs (x)
                v = Add (x, one_f)
            }>
        last, q, trace = Loop (n, yes, a, b) <
            body = step (int64 i, bool go, float[2] l, float[2] r)
                => (bool more, float[2] s, float[2] s, float[2] s) {
                more = Identity (go)
                s = Add (l, r)
            }>
        p = Add (last, one_f)
    }""")

    def formula(c, n, x):
        a, b = (-x, -x) if c else (abs(x), x + 1)
        trace = 2.0 ** np.arange(n)[:, None] * (a + b)
        return trace[-1] + 1, trace[-1], trace

    check_schedules(
        model, [(True, 1, ramp(2)), (False, 4, ramp(2)), (True, 3, ramp(2, seed=1))], formula
    )


def test_graph_outputs_alias_inputs(check_schedules):
    """Outputs are an input, an initializer and two copies of one value; an input is unused."""
    model = build("""(float[N] x, float[3] unused)
        => (float[N] x, int64[2] table, float[N] first, float[N] second) <int64[2] table = {5, 6}> {
        first = Neg (x)
        second = Identity (first)
    }""")
    check_schedules(
        model, [(ramp(4), ramp(3)), (ramp(0), ramp(3))], lambda x, _: (x, [5, 6], -x, -x)
    )
