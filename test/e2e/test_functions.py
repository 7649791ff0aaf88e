"""Model-local functions."""

import numpy as np

from support.models import build, ramp


def test_function_attribute_references(check_schedules):
    """Attributes pass under new names through a nested call and into a branch; defaults apply."""
    model = build(
        """(bool c, float[N] x) => (float[N] given, float[N] defaulted) {
        given = local.Outer <gain = 3.0, slope = 0.5> (c, x)
        defaulted = local.Outer <gain = -1.0> (c, x)
    }
    <domain: "local", opset_import: ["" : 18]>
    Scale <factor: float = 2.0> (v) => (w) {
        k = Constant <value_float: float = @factor> ()
        w = Mul (v, k)
    }
    <domain: "local", opset_import: ["" : 18, "local" : 1]>
    Outer <gain, slope: float = 0.25> (flag, v) => (w) {
        scaled = local.Scale <factor: float = @gain> (v)
        w = If (flag) <
            then_branch = leak () => (float[?] a) {
                a = LeakyRelu <alpha: float = @slope> (scaled)
            },
            else_branch = again () => (float[?] b) { b = local.Scale (scaled) }>
    }""",
        ir=9,
    )

    def formula(c, x):
        settings = [(3 * x, 0.5), (-x, 0.25)]
        return [np.maximum(v, v * slope) if c else 2 * v for v, slope in settings]

    check_schedules(model, [(True, ramp(5)), (False, ramp(3))], formula)


def test_function_overloads(check_schedules):
    """Three functions share a domain and a name and differ only in their overload."""
    model = build(
        """(float[N] x, float[N] y) => (float[N] p, float[N] q, float[N] r) {
        p = local.Mix:sum (x, y)
        q = local.Mix:product (x, y)
        r = local.Mix (x, y)
    }
    <domain: "local", overload: "sum", opset_import: ["" : 21]>
    Mix (a, b) => (c) { c = Add (a, b) }
    <domain: "local", opset_import: ["" : 21]>
    Mix (a, b) => (c) { c = Sub (a, b) }
    <domain: "local", overload: "product", opset_import: ["" : 21]>
    Mix (a, b) => (c) { c = Mul (a, b) }""",
        opset=21,
        ir=10,
    )

    def formula(x, y):
        return (x + y, x * y, x - y)

    check_schedules(model, [(ramp(n), ramp(n, seed=2)) for n in (1, 4)], formula)


def test_function_with_loop_called_at_two_types(check_schedules):
    """An untyped loop body serves two types and ranks; its names match the caller's."""
    model = build("""(int64 n, float[N] v, int64[2, 2] w) => (float[N] out, int64[2, 2] next) {
        out = local.Repeat (n, v)
        next = local.Repeat (two, w)
    }
    <domain: "local", opset_import: ["" : 18]>
    Repeat (count, n) => (w) {
        start = Constant <value = bool {1}> ()
        step = Add (n, n)
        w = Loop (count, start, n) <
            body = again (int64 i, bool go, v) => (bool more, next) {
                more = Identity (go)
                next = Add (v, step)
            }>
    }""")

    def formula(n, v, w):
        return (v * (1 + 2 * n), w * 5)

    check_schedules(
        model, [(0, ramp(2), [[1, 2], [3, 4]]), (4, ramp(5), [[0, -1], [7, 2]])], formula
    )
