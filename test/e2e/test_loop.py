"""Loop: every mode, carried values and scan outputs."""

import itertools

import numpy as np

from support.models import build, ramp


def test_loop_zero_trips_scan_output(check_schedules):
    """A zero or negative count, or a false condition, gives the initial value and a [0, 3] scan."""
    model = build("""(int64 n, bool start, float[3] x) => (float[3] y, float[T, 3] trace) {
        y, trace = Loop (n, start, x) <
            body = step (int64 i, bool go, float[3] v) => (bool more, float[3] w, float[3] seen) {
                more = Identity (go)
                w = Add (v, one_f)
                seen = Neg (w)
            }>
    }""")

    def formula(n, start, x):
        trips = max(n, 0) if start else 0
        return x + trips, -(x + np.arange(1, trips + 1)[:, None])

    x = ramp(3)
    check_schedules(model, [(0, True, x), (5, False, x), (4, True, x), (-3, True, x)], formula)


def test_loop_zero_trips_skips_invariant_fault(check_schedules):
    """Loop-invariant Gather and Div would fail, so they must not be hoisted past a zero count."""
    model = build("""(int64 n, int64[N] x, int64 k) => (int64 y) {
        y = Loop (n, yes, one) <
            body = step (int64 i, bool go, int64 v) => (bool more, int64 w) {
                more = Identity (go)
                item = Gather (x, k)
                share = Div (item, k)
                w = Add (v, share)
            }>
    }""")

    def formula(n, x, k):
        return (1 + n * (x[k] // k) if n else 1,)

    check_schedules(model, [(3, [4, 9, 14], 2), (0, [4, 9], 0), (0, [4], 2**40)], formula)


def test_loop_carried_value_grows(check_schedules):
    """A carried tensor starts with a fixed size and gains a column on every trip."""
    model = build("""(int64 n, float[2, 1] x) => (float[2, L] y) {
        y = Loop (n, yes, x) <
            body = step (int64 i, bool go, float[2, ?] v) => (bool more, float[2, ?] w) {
                more = Identity (go)
                last = Slice (v, vec_neg1, vec_max, vec1)
                column = Add (last, half_f)
                w = Concat <axis = 1> (v, column)
            }>
    }""")

    def formula(n, x):
        return (x + 0.5 * np.arange(n + 1),)

    check_schedules(model, [(0, ramp(2, 1)), (1, ramp(2, 1)), (70, ramp(2, 1))], formula)


def test_loop_condition_only(check_schedules):
    """With no trip count the loop runs until its condition is false, possibly not at all."""
    model = build("""(int64 start) => (int64 steps, int64 peak) {
        begin = Greater (start, one)
        final, steps, peak = Loop ("", begin, start, zero, start) <
            body = step (int64 i, bool go, int64 v, int64 count, int64 top)
                => (bool more, int64 w, int64 trips, int64 new_top) {
                odd = Mod (v, two)
                even = Equal (odd, zero)
                halved = Div (v, two)
                tripled = Mul (v, three)
                raised = Add (tripled, one)
                w = Where (even, halved, raised)
                trips = Add (i, one)
                new_top = Max (top, w)
                more = Greater (w, one)
            }>
    }""")

    def formula(start):
        path = [int(start)]
        while path[-1] > 1:
            path.append(3 * path[-1] + 1 if path[-1] % 2 else path[-1] // 2)
        return len(path) - 1, max(path)

    check_schedules(model, [(1,), (6,), (27,)], formula)


def test_loop_trip_count_only(check_schedules):
    """With no condition and no carried values, an iteration-dependent slice fills a scan output."""
    model = build("""(float[N, 2] x, int64[B] bounds) => (float[T, 2] sums) {
        size = Size (bounds)
        n = Sub (size, one)
        sums = Loop (n, "") <
            body = step (int64 i, bool go) => (bool more, float[2] total) {
                more = Identity (yes)
                at = Unsqueeze (i, vec0)
                after = Add (at, vec1)
                low = Gather (bounds, at)
                high = Gather (bounds, after)
                rows = Slice (x, low, high, vec0)
                total = ReduceSum <keepdims = 0> (rows, vec0)
            }>
    }""")

    def formula(x, bounds):
        return (np.reshape([x[a:b].sum(0) for a, b in itertools.pairwise(bounds)], (-1, 2)),)

    check_schedules(
        model, [(ramp(6, 2), [0, 2, 2, 6]), (ramp(3, 2), [1, 3]), (ramp(2, 2), [0])], formula
    )


def test_loop_trip_count_only_ignores_body_condition(check_schedules):
    """With the condition input omitted, the specification ignores the body's condition output."""
    model = build("""(int64 n, int64 limit) => (int64 total) {
        total = Loop (n, "", zero) <
            body = step (int64 i, bool go, int64 v) => (bool more, int64 w) {
                more = Less (i, limit)
                w = Add (v, i)
            }>
    }""")
    check_schedules(model, [(5, 100), (6, 2), (0, 0)], lambda n, _: (n * (n - 1) // 2,))


def test_loop_huge_count_exits_early(check_schedules):
    """The count is INT64_MAX and the condition ends the loop, so scan outputs grow on demand."""
    model = build("""(float[2] x, float limit) => (float[T, 2] trace) {
        final, trace = Loop (forever, yes, x) <
            body = step (int64 i, bool go, float[2] v) => (bool more, float[2] w, float[2] seen) {
                w = Add (v, half_f)
                seen = Identity (w)
                top = ReduceMax <keepdims = 0> (w)
                more = Less (top, limit)
            }>
    }""")

    def formula(x, limit):
        trips = max(1, int(np.ceil((limit - x.max()) * 2)))
        return (x + 0.5 * np.arange(1, trips + 1)[:, None],)

    check_schedules(model, [(ramp(2), -9), (ramp(2), 3), (ramp(2), 70)], formula)


def test_loop_count_and_condition_of_rank_one(check_schedules):
    """The trip count and the condition have shape [1] instead of being scalars."""
    model = build("""(int64[1] n, bool[1] start, float[1] x) => (float[1] y) <float cap = {20}> {
        y = Loop (n, start, x) <
            body = step (int64 i, bool[1] go, float[1] v) => (bool[1] more, float[1] w) {
                w = Mul (v, two_f)
                more = Less (w, cap)
            }>
    }""")

    def formula(n, start, x):
        for _ in range(n[0] if start[0] else 0):
            x = x * 2
            if x[0] >= 20:
                break
        return (x,)

    check_schedules(
        model, [([3], [True], [1]), ([50], [True], [1.5]), ([4], [False], [3])], formula
    )


def test_loop_rotates_carried_values(check_schedules):
    """A body without nodes returns its inputs in another order: the update is a parallel copy."""
    model = build("""(int64 n, float[2] a, float[2] b, float[2] c, float[2] d)
        => (float[2] ra, float[2] rb, float[2] rc, float[2] rd) {
        ra, rb, rc, rd = Loop (n, yes, a, b, c, d) <
            body = step (int64 i, bool go, float[2] p, float[2] q, float[2] r, float[2] s)
                => (bool go, float[2] q, float[2] r, float[2] p, float[2] s) { }>
    }""")

    def formula(n, a, b, c, d):
        return (*np.roll([a, b, c], -n, axis=0), d)

    check_schedules(model, [(n, *ramp(4, 2)) for n in (0, 1, 2, 100)], formula)


def test_loop_scans_values_before_update(check_schedules):
    """Scan outputs hold the counter and the incoming carried value, not their successors."""
    model = build("""(int64 n, int64[2] x) => (int64[2] y, int64[T] counters, int64[T, 2] before) {
        y, counters, before = Loop (n, yes, x) <
            body = step (int64 i, bool go, int64[2] v)
                => (bool more, int64[2] w, int64 counter, int64[2] old) {
                more = Identity (go)
                w = Add (v, v)
                counter = Identity (i)
                old = Identity (v)
            }>
    }""")

    def formula(n, x):
        return x << n, np.arange(n), x << np.arange(n)[:, None]

    check_schedules(model, [(1, [1, 3]), (5, [1, -3]), (40, [1, 5])], formula)


def test_loop_update_keeps_initial_value(check_schedules):
    """The scattered-into carried buffer starts as a value still read in and after the loop."""
    model = build("""(int64 n, float[N] x) => (float[N] y, float[N] change) {
        base = Add (x, one_f)
        y = Loop (n, yes, base) <
            body = step (int64 i, bool go, float[N] v) => (bool more, float[N] w) {
                more = Identity (go)
                at = Unsqueeze (i, vec0)
                previous = Sub (at, vec1)
                item = Gather (base, previous)
                w = ScatterElements (v, at, item)
            }>
        change = Sub (y, base)
    }""")

    def formula(n, x):
        y = np.where(np.arange(x.size) < n, np.roll(x, 1), x) + 1
        return y, y - x - 1

    check_schedules(model, [(0, ramp(3)), (2, ramp(4)), (7, ramp(7))], formula)


def test_loop_carried_value_sets_shape(check_schedules):
    """A carried integer decides the size of temporaries in the body and of a tensor after it."""
    model = build("""(int64 n, int64 size) => (int64 total, int64[L] ramp) {
        final, total = Loop (n, yes, size, zero) <
            body = step (int64 i, bool go, int64 k, int64 acc)
                => (bool more, int64 k2, int64 acc2) {
                more = Identity (go)
                items = Range (zero, k, one)
                column = Unsqueeze (items, vec1)
                square = Add (column, items)
                part = ReduceSum <keepdims = 0> (square)
                acc2 = Add (acc, part)
                k2 = Add (k, i)
            }>
        ramp = Range (zero, final, one)
    }""")

    def formula(n, size):
        sizes = [size + i * (i - 1) // 2 for i in range(n + 1)]
        return sum(k * k * (k - 1) for k in sizes[:-1]), np.arange(sizes[-1])

    check_schedules(model, [(0, 3), (3, 0), (7, 2)], formula)
