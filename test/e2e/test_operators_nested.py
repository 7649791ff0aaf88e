"""Control flow that the importer must keep from growing exponentially."""

import numpy as np

from support.eddyc import eddyc
from support.models import build, ramp


def test_loops_nested_twelve_deep(check):
    """Every level widens its carried tensor."""
    body = "r12 = Concat <axis = 0> (v12, x)"
    for level in reversed(range(12)):
        body = f"""r{level} = Loop (n, yes, v{level}) <
            body = g (int64 i, bool go, v{level + 1}) => (bool go, r{level + 1}) {{ {body} }}>"""
    model = build(f"(int64 n, float[2] v0, float[2] x) => (float[L] r0) {{ {body} }}")
    data_sets = [(n, ramp(2), ramp(2, seed=1)) for n in (0, 1, 2)]
    check(model, data_sets, lambda n, v, x: (np.concatenate([v, np.tile(x, n**12)]),))


def test_rank_changes_from_trip_to_trip(check):
    model = build("""(int64 n, float[2, 3] x) => (int64[R] dims) {
        y = Loop (n, yes, x) <
            body = step (int64 i, bool go, v) => (bool go, w) { w = Unsqueeze (v, vec0) }>
        dims = Shape (y)
    }""")
    check(model, [(n, ramp(2, 3)) for n in (0, 1, 5)], lambda n, x: ([1] * int(n) + [2, 3],))


def test_many_values_of_independent_ranks(check):
    """Each of eight Ifs doubles the combinations of ranks that are live at once."""
    nodes = "".join(
        f"""k{i} = Constant <value_int = {i}> ()
        c{i} = Gather (flags, k{i})
        v{i} = If (c{i}) <
            then_branch = g () => (a) {{ a = Unsqueeze (x, vec0) }},
            else_branch = g () => (b) {{ b = Neg (x) }}>
        """
        for i in range(8)
    )
    nodes += "".join(f"f{i} = Reshape (v{i}, vec_neg1)\n" for i in range(8))
    flats = ", ".join(f"f{i}" for i in range(8))
    model = build(
        "(bool[8] flags, float[2] x) => (float[16] y) "
        f"{{ {nodes} y = Concat <axis = 0> ({flats}) }}"
    )
    data_sets = [(ramp(8, seed=seed) > 0, ramp(2)) for seed in (0, 1)]
    check(model, data_sets, lambda flags, x: (np.where(flags[:, None], x, -x).ravel(),))


def test_large_function_is_imported_once(compiled):
    """Inlined, the sixteen levels would make 65536 additions."""
    header = '<domain: "local", opset_import: ["" : 18, "local" : 1]>'
    functions = f"{header} F0 (v, k) => (w) {{ w = Add (v, k) }}" + "".join(
        f"{header} F{i + 1} (v, k) => (w) {{ t = local.F{i} (v, k)\n w = local.F{i} (t, k) }}"
        for i in range(16)
    )
    library = compiled(build(f"(int64 x) => (int64 y) {{ y = local.F16 (x, x) }} {functions}"))
    library.check([(3,)], lambda x: (x * 65537,))
    imported = eddyc("compile", library.path.with_suffix(".onnx"), "--emit", "import")
    assert imported.count("arith.") < 1000
