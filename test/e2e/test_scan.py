"""Scan: axes and directions."""

import numpy as np
import pytest

from support.models import build, ramp


def test_scan_mixed_directions(check_schedules):
    """Two scan inputs and three scan outputs, each with its own direction."""
    model = build("""(float[2] start, float[T, 2] a, float[T, 2] b)
        => (float[2] final, float[T, 2] sums, float[T, 2] mirrored, float[T] peaks) {
        final, sums, mirrored, peaks = Scan (start, a, b) <
            num_scan_inputs = 2, scan_input_directions = [0, 1], scan_output_directions = [0, 1, 1],
            body = step (float[2] s, float[2] p, float[2] q)
                => (float[2] next, float[2] o1, float[2] o2, float o3) {
                term = Mul (p, q)
                next = Add (s, term)
                o1 = Identity (next)
                o2 = Neg (next)
                o3 = ReduceMax <keepdims = 0> (q)
            }>
    }""")

    def formula(start, a, b):
        sums = start + np.cumsum(a * b[::-1], axis=0)
        return sums[-1], sums, -sums[::-1], b.max(1)

    check_schedules(
        model, [(ramp(2), ramp(t, 2, seed=1), ramp(t, 2, seed=2)) for t in (1, 2, 7)], formula
    )


def test_scan_inner_and_negative_axes(check_schedules):
    """Scan reads along axes 1 and -1 and stacks its outputs along axes -1 and 1."""
    model = build("""(float[B, 2] start, float[B, T, 2] a, float[2, T] b)
        => (float[B, 2] final, float[B, 2, T] last_axis, float[B, T, 2] middle_axis) {
        final, last_axis, middle_axis = Scan (start, a, b) <
            num_scan_inputs = 2, scan_input_axes = [1, -1], scan_output_axes = [-1, 1],
            body = step (float[B, 2] s, float[B, 2] p, float[2] q)
                => (float[B, 2] next, float[B, 2] o1, float[B, 2] o2) {
                o2 = Mul (p, q)
                next = Add (s, o2)
                o1 = Identity (next)
            }>
    }""")

    def formula(start, a, b):
        sums = start[:, None] + np.cumsum(a * b.T, axis=1)
        return sums[:, -1], sums.transpose(0, 2, 1), a * b.T

    sizes = [(3, 4), (1, 1), (2, 2)]
    check_schedules(
        model, [(ramp(n, 2), ramp(n, t, 2, seed=1), ramp(2, t)) for n, t in sizes], formula
    )


@pytest.mark.parametrize("name", ["float", "float16", "float8e5m2", "int4", "bool", "string"])
def test_a_fixed_length_keeps_every_element(name, compiled):
    """Such a stack is reserved before the loop, also on each trip of an outer one."""
    model = build(
        f"""({name}[2, 5, 3] x) => ({name}[2, 5, 3] y) {{
        y = Scan (x) <num_scan_inputs = 1, body = outer ({name}[5, 3] rows) => ({name}[5, 3] all) {{
            all = Scan (rows) <num_scan_inputs = 1, scan_output_directions = [1],
                body = inner ({name}[3] row) => ({name}[3] same) {{ same = Identity (row) }}>
        }}>
    }}""",
        21,
        10,
    )
    x = np.floor(ramp(2, 5, 3) * 2)
    if "float" in name:
        x[0, 0] = np.inf, -np.inf, np.nan
    x = x.astype(str).astype(object) if name == "string" else x
    compiled(model).check([(x,)], lambda x: (x[:, ::-1],), rtol=0, atol=0)
