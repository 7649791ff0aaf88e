"""Loops that update a large value a little on each trip, and must not copy all of it."""

import ctypes

import numpy as np
import pytest

from support import gpu, values
from support.eddyc import eddyc
from support.installed import output_of
from support.models import build, ramp
from support.native import Context
from support.reference import onnxruntime_formula

ROWS, WIDTH, TRIPS = 300, 8, 200
COUNTER = """
    #include <stddef.h>
    size_t copied_bytes;
    void *__real_memcpy(void *, const void *, size_t);
    void *__wrap_memcpy(void *to, const void *from, size_t bytes) {
      copied_bytes += bytes;
      return __real_memcpy(to, from, bytes);
    }"""
LAST_OF_P, LAST_OF_Q = "Slice (p, vec_neg1, vec_max)", "Slice (q, vec_neg1, vec_max)"
APPEND, SCATTER = "q = Concat <axis = 0> (p, r)", "q = ScatterND (p, at, r)"
# Each makes `q` from the matrix `p` and `s` from the row `r`, which the loop carries.
STEPS = {
    "append_own_row": f"a = {LAST_OF_P} q = Concat <axis = 0> (p, a) s = Neg (r)",
    "append_gathered_row": "a = Gather (p, i) b = Unsqueeze (a, vec0) "
    "q = Concat <axis = 0> (p, b, r) s = Neg (r)",
    "append_carried_view": f"{APPEND} s = Slice (q, here, next)",
    "append_then_read_old": f"{APPEND} a = Slice (p, here, next) b = {LAST_OF_Q} s = Add (a, b)",
    "append_after_cutting": "c = Slice (p, vec0, vec_neg1) a = Slice (p, here, next) "
    "q = Concat <axis = 0> (c, a, r) s = Neg (r)",
    "append_to_window": "c = Slice (p, vec1, vec_max) a = Slice (p, here, next) "
    "q = Concat <axis = 0> (c, a) s = Neg (r)",
    "scatter_own_row": "a = Slice (p, next, after) q = ScatterND (p, at, a) s = Neg (r)",
    "scatter_carried_view": f"{SCATTER} s = Slice (q, next, after)",
    "scatter_carried_old_view": f"{SCATTER} s = Slice (p, here, next)",
    "scatter_then_read_old": f"{SCATTER} a = Slice (p, here, next) b = Slice (q, here, next) "
    "s = Sub (a, b)",
    "scatter_own_element": "a = Slice (p, next, after) q = ScatterElements (p, spread, a) "
    "s = Neg (r)",
}
# Here the old value does live on, and must not change.
COPYING_STEPS = {
    "two_appends": f"{APPEND} n = Neg (r) other = Concat <axis = 0> (p, n) "
    f"a = {LAST_OF_Q} b = Slice (other, vec_neg1, vec_max) c = Add (a, a) s = Add (c, b)",
    "append_then_scatter": "g = Concat <axis = 0> (p, r) q = ScatterND (g, at, r) "
    "a = ReduceMax (q, vec0) b = Slice (p, here, next) c = Sub (a, b) s = Sin (c)",
    "append_over_kept_row": f"c = Slice (p, vec0, vec_neg1) q = Concat <axis = 0> (c, r) "
    f"s = {LAST_OF_P}",
}


def loop_around(step):
    return build(f"""(int64 trips, float[N, {WIDTH}] x, float[1, {WIDTH}] u)
        => (float[M, {WIDTH}] y, float[1, {WIDTH}] v) {{
        y, v = Loop (trips, yes, x, u) <
            body = step (int64 i, bool go, p, r) => (bool on, q, s) {{
            on = Identity (go)
            here = Unsqueeze (i, vec0)
            next = Add (here, vec1)
            after = Add (here, vec2)
            at = Unsqueeze (here, vec0)
            sizes = Shape (r)
            spread = Expand (at, sizes)
            {step}
        }}>
    }}""")


def assert_few_copies(model, inputs, folder):
    """The runtime copies with memcpy. Doubling takes a few times the size of the outputs."""
    source, code, library = (folder / name for name in ("m.onnx", "m.o", "m.so"))
    source.write_bytes(model.SerializeToString())
    eddyc("compile", source, "-o", code)
    link = ["clang-22", "-shared", "-fPIC", "-Wl,--wrap=memcpy", code, "-xc", "-", "-o", library]
    output_of(*link, input=COUNTER)
    with Context(library) as context:
        got = context.run(*inputs)
        copied = ctypes.c_size_t.in_dll(context.library, "copied_bytes").value
    values.assert_same(got, list(onnxruntime_formula(model)(*inputs)))
    assert 0 < copied < 10 * ROWS * WIDTH * 4


INPUTS = np.array(TRIPS), ramp(ROWS, WIDTH), ramp(1, WIDTH, seed=1)


@pytest.mark.parametrize("name", STEPS)
def test_a_step_copies_little(tmp_path, name):
    assert_few_copies(loop_around(STEPS[name]), INPUTS, tmp_path)


@pytest.mark.parametrize("name", COPYING_STEPS)
def test_an_old_value_that_lives_on_is_unchanged(check, name):
    check(loop_around(COPYING_STEPS[name]), [(9, *INPUTS[1:])])


@pytest.mark.parametrize("name", ["append_carried_view", "two_appends"])
def test_on_a_gpu(compiled, name):
    model = loop_around((STEPS | COPYING_STEPS)[name])
    compiled(model, *gpu.flags("host")).check([(4, ramp(6, WIDTH), INPUTS[2])])


def test_appending_along_an_inner_axis(tmp_path):
    model = build(f"""(int64 trips, float[{WIDTH}, N] x) => (float[{WIDTH}, M] y) {{
        y = Loop (trips, yes, x) <
            body = step (int64 i, bool go, p) => (bool on, q) {{
            on = Identity (go)
            column = Slice (p, vec_neg2, vec_neg1, vec1)
            q = Concat <axis = 1> (p, column)
        }}>
    }}""")
    assert_few_copies(model, (np.array(TRIPS), ramp(WIDTH, ROWS)), tmp_path)


@pytest.mark.parametrize(
    "step",
    [
        "a = SequenceAt (items, i) more = SequenceInsert (items, a) q = Identity (p)",
        "more = SequenceInsert (items, u) a = SequenceAt (items, i) q = Concat <axis = 0> (p, a)",
        f"a = {LAST_OF_P} more = SequenceInsert (items, a) q = Concat <axis = 0> (p, u)",
        "a = Slice (p, vec0, vec1) more = SequenceInsert (items, a) q = ScatterND (p, top, u)",
    ],
    ids=["own_item", "read_old", "views_of_appended", "views_of_scattered"],
)
def test_sequences(tmp_path, step):
    text = f"""(int64 trips, float[N, {WIDTH}] x, float[1, {WIDTH}] u)
        => (float[M, {WIDTH}] y, seq(float[1, {WIDTH}]) all) {{
        first = SequenceConstruct (u)
        y, all = Loop (trips, yes, x, first) <
            body = step (int64 i, bool go, p, items) => (bool on, q, more) {{
            on = Identity (go)
            {step}
        }}>
    }}"""
    assert_few_copies(build(text, top=np.array([[0]])), INPUTS, tmp_path)
