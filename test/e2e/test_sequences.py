"""Sequences and optionals inside a model."""

import numpy as np

from support.models import build, ramp


def test_sequence_built_in_loop(check_schedules):
    """A carried sequence starts empty and collects up to 20000 tensors of differing lengths."""
    model = build("""(int64 n, int64[3] x) => (int64 count, int64 size, int64[L] tail)
        <int64[1] last_eight = {-8}> {
        empty = SequenceEmpty <dtype = 7> ()
        items = Loop (n, yes, empty) <
            body = step (int64 i, bool go, seq(int64[?]) s) => (bool more, seq(int64[?]) longer) {
                more = Identity (go)
                skip = Mod (i, three)
                from = Unsqueeze (skip, vec0)
                piece = Slice (x, from, vec_max)
                item = Add (piece, i)
                longer = SequenceInsert (s, item)
            }>
        count = SequenceLength (items)
        closed = SequenceInsert (items, x)
        joined = ConcatFromSequence <axis = 0> (closed)
        size = Size (joined)
        tail = Slice (joined, last_eight, vec_max)
    }""")

    def formula(n, x):
        joined = np.concatenate([x[i % 3 :] + i for i in range(n)] + [x])
        return n, joined.size, joined[-8:]

    check_schedules(model, [(n, [10, 20, 30]) for n in (0, 2, 20000)], formula)


def test_sequence_split_and_index(check_schedules):
    """Splits of run-time length, with a short last chunk or keepdims=0, read at any position."""
    model = build("""(float[2, N] x, int64 width, int64 at)
        => (int64 count, float[2, W] chunk, float[2] column, float[N, 2] stacked) {
        chunks = SplitToSequence <axis = -1> (x, width)
        count = SequenceLength (chunks)
        chunk = SequenceAt (chunks, at)
        columns = SplitToSequence <axis = 1, keepdims = 0> (x)
        column = SequenceAt (columns, at)
        stacked = ConcatFromSequence <axis = 0, new_axis = 1> (columns)
    }""")

    def formula(x, width, at):
        chunks = [x[:, k : k + width] for k in range(0, x.shape[1], width)]
        return len(chunks), chunks[at], x[:, at], x.T

    check_schedules(model, [(ramp(2, 7), 3, -1), (ramp(2, 6), 2, 1), (ramp(2, 1), 4, 0)], formula)


def test_sequence_edits_keep_original(check_schedules):
    """Insert and erase, at positions from either end, leave the sequence they read unchanged."""
    model = build("""(float[A] a, float[B] b, int64 put, int64 drop)
        => (float[P] inserted, float[Q] erased, float[R] original) {
        c = Neg (a)
        items = SequenceConstruct (a, b, c)
        extra = Add (b, two_f)
        longer = SequenceInsert (items, extra, put)
        shorter = SequenceErase (items, drop)
        inserted = ConcatFromSequence <axis = 0> (longer)
        erased = ConcatFromSequence <axis = 0> (shorter)
        original = ConcatFromSequence <axis = 0> (items)
    }""")

    def formula(a, b, put, drop):
        longer, shorter = [a, b, -a], [a, b, -a]
        longer.insert(put, b + 2)
        del shorter[drop]
        return [np.concatenate(items) for items in (longer, shorter, [a, b, -a])]

    a, b = ramp(2), ramp(3, seed=1)
    check_schedules(model, [(a, b, 0, 2), (a, b, -1, -3), (b, a, 3, 1)], formula)


def test_sequence_map_ragged_items(check_schedules):
    """SequenceMap over ragged items, with a tensor argument, a captured value and two results."""
    model = build("""(float[N] x, int64[K] lengths, float scale) => (float[N] y, float[K] sums) {
        shift = Neg (scale)
        parts = SplitToSequence (x, lengths)
        centred, totals = SequenceMap (parts, scale) <
            body = each (float[?] part, float k) => (float[?] out, float total) {
                total = ReduceSum <keepdims = 0> (part)
                scaled = Mul (part, k)
                moved = Add (scaled, shift)
                out = Sub (moved, total)
            }>
        y = ConcatFromSequence <axis = 0> (centred)
        sums = ConcatFromSequence <axis = 0, new_axis = 1> (totals)
    }""")

    def formula(x, lengths, scale):
        sums = np.add.reduceat(x, np.cumsum(lengths) - lengths)
        return (x - 1) * scale - np.repeat(sums, lengths), sums

    check_schedules(model, [(ramp(6), [1, 3, 2], 2), (ramp(4), [4], -0.5)], formula)


def test_optional_made_by_if(check_schedules):
    """One branch yields an empty optional; a later If unwraps it only when it has a value."""
    model = build("""(bool c, float[N] x) => (bool present, float[N] y) {
        maybe = If (c) <
            then_branch = some () => (optional(float[N]) a) {
                squared = Mul (x, x)
                a = Optional (squared)
            },
            else_branch = none () => (optional(float[N]) b) { b = Optional <type = float[N]> () }>
        present = OptionalHasElement (maybe)
        y = If (present) <
            then_branch = use () => (float[N] u) {
                value = OptionalGetElement (maybe)
                u = Add (value, x)
            },
            else_branch = skip () => (float[N] v) { v = Neg (x) }>
    }""")

    def formula(c, x):
        return (c, x * x + x if c else -x)

    check_schedules(model, [(True, ramp(3)), (False, ramp(2)), (True, ramp(0))], formula)


def test_optional_carried_through_loop(check_schedules):
    """A carried optional is empty before the first trip and holds a running maximum after it."""
    model = build("""(int64 n, float[N, 2] x) => (float[2] y) <float[2] fallback = {-9, -9}> {
        nothing = Optional <type = float[2]> ()
        best = Loop (n, yes, nothing) <
            body = step (int64 i, bool go, optional(float[2]) old)
                => (bool more, optional(float[2]) new) {
                more = Identity (go)
                row = Gather (x, i)
                known = OptionalHasElement (old)
                top = If (known) <
                    then_branch = merge () => (float[2] a) {
                        held = OptionalGetElement (old)
                        a = Max (held, row)
                    },
                    else_branch = first () => (float[2] b) { b = Identity (row) }>
                new = Optional (top)
            }>
        found = OptionalHasElement (best)
        y = If (found) <
            then_branch = use () => (float[2] u) { u = OptionalGetElement (best) },
            else_branch = skip () => (float[2] v) { v = Identity (fallback) }>
    }""")

    def formula(n, x):
        return (x[:n].max(0, initial=-9),)

    check_schedules(model, [(0, ramp(2, 2)), (1, ramp(2, 2)), (5, ramp(5, 2))], formula)
