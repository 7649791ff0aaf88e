"""The kernel that runs the control code and the small batches, and what it leaves to the host."""

import numpy as np
import pytest

import eddyc
from generators import tiny
from generators.reference import Reference
from gpu import models
from support import gpu, native, values
from support.models import build, ramp
from support.reference import onnxruntime_formula

# The outer product is large from some 8,200 numbers on, although it is never stored.
SPREAD = """(float[N] x, int64 trips) => (float[N] y) {
    y = Loop (trips, yes, x) <body = step (int64 t, bool go, float[N] a) => (bool go, float[N] b) {
        column = Unsqueeze (a, vec1)
        gaps = Sub (column, a)
        b = ReduceMax <keepdims = 0> (gaps, vec1)
    }>
}"""


@pytest.mark.parametrize("control", ["host", "graph"])
def test_a_large_batch_gets_launches_of_its_own(control, compiled):
    path = compiled(build(SPREAD), *gpu.flags(control)).path
    before = gpu.counters()["modules"]
    with native.Context(path) as context:

        def launches(size):
            x = ramp(size)
            calls = gpu.counted(lambda: values.assert_same(context.run(x, np.array(1)), [x + 2]))
            return calls["launches"], calls["graph_launches"], gpu.counters()["modules"] - before

        expected = {"host": [(1, 0, 1), (3, 0, 2)], "graph": [(1, 0, 2), (1, 1, 2)]}
        assert [launches(100), launches(6000)] == expected[control]


@pytest.mark.parametrize("multiprocessors", [1, 4])
def test_every_gpu_gives_the_same_bits(multiprocessors, compiled, monkeypatch):
    library, inputs = compiled(models.lstm_loop(), *gpu.flags("host")), models.lstm_inputs(20)
    with native.Context(library.path) as context:
        want = context.run(*inputs)
    values.assert_same(want, onnxruntime_formula(library.model)(*inputs))
    monkeypatch.setenv("EMULATED_CUDA_MULTIPROCESSORS", str(multiprocessors))
    with native.Context(library.path) as context:
        calls = gpu.counted(lambda: values.assert_same(context.run(*inputs), want, 0, 0))
    assert calls["launches"] == 1


def test_without_cooperative_launches(compiled, monkeypatch):
    monkeypatch.setenv("EMULATED_CUDA_COOPERATES", "0")
    with pytest.raises(native.RunError, match="compile with --gpu-plain resident"):
        native.Context(compiled(models.doubling(), *gpu.flags("host")).path)


def test_a_generator_waits_only_to_stream(tmp_path):
    model = eddyc.compile(tiny.write_folder(tmp_path, "genai"), device="cuda", embed_ir=True)
    lengths = {"min_new_tokens": 12, "max_new_tokens": 12}
    want = Reference([3, 4], **lengths).tokens()
    for sampling in {}, {"temperature": 0.01, "top_k": 5, "top_p": 0.1}:
        feed, got = {"input_ids": [3, 4], **lengths, **sampling}, []
        calls = gpu.counted(lambda f=feed, g=got: g.extend(model.run(None, f)[0]))
        assert (got, calls["launches"]) == (want, 1)
        assert calls["synchronizations"] <= 2
    got = []
    calls = gpu.counted(lambda: got.extend(model.generate([3, 4], **lengths)))
    assert (got, calls["launches"]) == (want, 13)
