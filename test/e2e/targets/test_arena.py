"""Memory from an arena that the caller gives, and the size that the header states for it."""

import numpy as np
import pytest

from bench import silero
from fuzz.cases import generate
from support import targets, values
from support.models import build, noise
from support.reference import onnxruntime_formula

SOURCE = targets.PROGRAMS / "arena.c"
SILERO = "--bind sr=16000 --state stateN=state --shape input=1x576 --shape state=2x1x128"
SOLVER = """(float[40, 40] x) => (float[40, 40] y) {
    y = Loop (forever, yes, x) <body = b (int64 i, bool c, float[40, 40] v)
            => (bool go, float[40, 40] next) {
        product = MatMul (v, w)
        next = Tanh (product)
        go = Less (i, three)
    }>
}"""


def counts(target, library):
    program = target.build_program([SOURCE, library], library.with_name("arena"))
    return [int(count) for count in target.output_of(program).split()]


@pytest.mark.parametrize("name", ["native", "m7"])
def test_a_loop(name, tmp_path):
    target = targets.ALL[name]
    assert min(counts(target, target.compile(build(SOLVER, w=noise(40, 40)), tmp_path))) > 10


@pytest.mark.parametrize("steps", [7, 101])
def test_a_recurrent_layer(steps, tmp_path):
    text = f"""(float[{steps}, 1, 30] x) => (float[{steps}, 2, 1, 20] y) {{
        y = LSTM <hidden_size = 20, direction = "bidirectional"> (x, w, r) }}"""
    model, x = build(text, w=noise(2, 80, 30) / 4, r=noise(2, 80, 20) / 4), noise(steps, 1, 30)
    assert min(counts(targets.NATIVE, targets.NATIVE.compile(model, tmp_path))) > 10
    got = targets.M55.run(targets.M55.compile(model, tmp_path), [x])
    values.assert_same(got, list(onnxruntime_formula(model)(x)))


def test_a_state(tmp_path):
    library = targets.NATIVE.compile(silero.model_path(), tmp_path, *SILERO.split())
    assert min(counts(targets.NATIVE, library)) > 10


@pytest.mark.parametrize(
    "text",
    [
        "(float[n] x) => (float[n] y) { y = Neg (x) }",
        "(float[9] x) => (float z) { at = NonZero (x) y = Cast <to = 1> (at) z = ReduceSum (y) }",
        """(int64 n, float[2] x) => (float z) {
            y = Loop (n, yes, x) <body = b (int64 i, bool c, float[k] v) => (bool c, float[j] w) {
                w = Concat <axis = 0> (v, v) }>
            z = ReduceSum <keepdims = 0> (y) }""",
    ],
    ids=["open shape", "size from data", "growth"],
)
def test_no_size_is_stated_without_a_bound(text, tmp_path):
    assert targets.stated(targets.M7.compile(build(text), tmp_path), "arena_bytes") is None


@pytest.mark.parametrize("first", [0, 30])
def test_random_models_fit_what_is_stated(first, tmp_path):
    """The board's program takes an arena of exactly the stated size."""
    bounded = 0
    for case in map(generate, range(first, first + 30)):
        inputs, outputs = case.data_sets[0]
        named = zip(case.model.graph.input, inputs, strict=True)
        shapes = [f"--shape={info.name}={'x'.join(map(str, np.shape(x)))}" for info, x in named]
        library = targets.M7.compile(case.model, tmp_path, *shapes)
        if targets.stated(library, "arena_bytes"):
            bounded += 1
            values.assert_same(targets.M7.run_all(library, [inputs] * 4), list(outputs) * 4)
    assert bounded >= 3
