"""Loops, branches, recursion and failures in both control modes."""

import json
import threading

import numpy as np
import pytest

from bench.silero import WINDOW
from fuzz.cases import generate
from gpu import models
from support import gpu, native, values
from support.eddyc import compile_model, eddyc
from support.mlir import compile_program
from support.models import INT64_MAX, build, noise
from support.reference import onnxruntime_formula

CANCELLED = 8


@pytest.fixture(scope="module")
def decoder(mode, tmp_path_factory):
    return compile_model(models.greedy_decoder(), tmp_path_factory.mktemp("gpu"), *gpu.flags(mode))


def driver_calls(library, inputs_for, trip_counts):
    """Checks each run, and returns its launches and waits."""
    formula = onnxruntime_formula(library.model)
    found = []
    with native.Context(library.path) as context:
        assert context.message() == ""
        for inputs in map(inputs_for, trip_counts):
            calls = gpu.counted(lambda i=inputs: values.assert_same(context.run(*i), formula(*i)))
            found.append((calls["launches"] + calls["graph_launches"], calls["synchronizations"]))
    return found


def test_only_the_host_mode_needs_the_host_for_each_trip(mode, compiled, decoder):
    lstm = compiled(models.lstm_loop(), *gpu.flags(mode))
    for library, inputs_for in (lstm, models.lstm_inputs), (decoder, models.decoder_inputs):
        few, _, many = driver_calls(library, inputs_for, [2, 150, 150])
        if mode == "host:resident":
            assert many[1] - few[1] in range(148, 160), "one condition is read for each trip"
        else:
            assert few == many == (1, 1)


def test_a_model_without_kernels(mode, compiled):
    model = build("(float[2, 3] x) => (float[1, 6] y) { y = Flatten <axis = 0> (x) }")
    compiled(model, *gpu.flags(mode)).check([(noise(2, 3),)])


def test_silero(mode, compiled):
    state, library = noise(2, 1, 128) / 9, compiled(models.silero_vad(), *gpu.flags(mode))
    inputs = {
        rate: (noise(1, window) / 9, state, np.array(rate)) for rate, window in WINDOW.items()
    }
    calls = driver_calls(library, inputs.get, WINDOW)
    assert calls[0] == (1, 1) or mode == "host:resident"


@pytest.mark.parametrize("seed", range(4))
def test_random_models(mode, seed, tmp_path):
    case = generate(100 * gpu.MODES.index(mode) + seed)
    library = compile_model(case.model, tmp_path, *gpu.flags(mode))
    with native.Context(library.path) as context:
        for inputs, outputs in case.data_sets:
            values.assert_same(context.run(*inputs), outputs)


def test_a_sequence_takes_what_a_batch_has_written(mode, compiled):
    """The item is described before the control code stops for the batch, and inserted after."""
    model = build(
        """(seq(float[?]) s) => (seq(float[?]) t) {
        whole = ConcatFromSequence<axis = 0>(s)
        t = SequenceInsert(s, whole)
        }"""
    )
    compiled(model, *gpu.flags(mode)).check([([noise(2), noise(5)],)])


def test_a_failed_check_names_its_node_and_spoils_nothing(decoder):
    with native.Context(decoder.path) as context:
        want = context.run(*models.decoder_inputs(4))
        with pytest.raises(native.RunError, match=r"Gather 'embed'.*index -41 .* size 40") as error:
            context.run(*models.decoder_inputs(4, start=-41))
        assert error.value.status == native.NODE_FAILED
        values.assert_same(context.run(*models.decoder_inputs(4)), want)


def test_the_heap_grows_within_the_limits(mode, compiled, monkeypatch):
    library = compiled(models.doubling(), *gpu.flags(mode))
    x, trips = noise(3), np.array(21)
    want = [np.float32(x[1] + x[2]), np.int64(3 << 21)]
    with native.Context(library.path, memory_limit=200 << 20) as context:
        assert gpu.counted(lambda: context.run(x, trips))["allocations"] > 1
        assert (
            gpu.counted(lambda: values.assert_same(context.run(x, trips), want))["allocations"] == 0
        )
    monkeypatch.setenv("EMULATED_CUDA_MEMORY", str(40 << 20))
    for limit, status, words in (9 << 20, 5, "memory limit"), (0, 4, "out of memory on the GPU"):
        with native.Context(library.path, memory_limit=limit) as context:
            with pytest.raises(native.RunError, match=words) as error:
                context.run(x, np.array(INT64_MAX))
            assert error.value.status == status
            assert context.run(x, np.array(1))[1] == 6


def test_an_endless_loop_pauses_so_that_it_can_be_stopped(mode, compiled):
    model = build(
        """(int64 trips, int64 x) => (int64 y) {
        y = Loop(trips, yes, x) <body = step (t, go, a) => (go, c) {
          b = Mul(a, three)
          c = BitwiseXor(b, t)
        }>
        }"""
    )
    library = compiled(model, *gpu.flags(mode))
    endless = np.array(INT64_MAX), np.array(1)
    with native.Context(library.path, iteration_limit=3_000_000) as context:

        def exhaust():
            with pytest.raises(native.RunError, match=r"Loop.*limit of 3000000 iterations"):
                context.run(*endless)

        assert gpu.counted(exhaust)["synchronizations"] >= 3
    with native.Context(library.path, iteration_limit=0) as context:
        threading.Timer(0.05, context.library.model_cancel, [context.handle]).start()
        with pytest.raises(native.RunError) as error:
            context.run(*endless)
        assert error.value.status == CANCELLED


def test_recursion_and_shared_functions(mode, tmp_path):
    program = compile_program(
        """
func.func private @twice(%x: tensor<40xi64>) -> tensor<40xi64> {
  %y = nn.map : tensor<40xi64> {
  ^bb0(%i: i64):
    %e = nn.extract %x[%i] : tensor<40xi64>
    %d = arith.addi %e, %e : i64
    nn.yield %d : i64
  }
  return %y : tensor<40xi64>
}
func.func private @tree(%n: i64, %x: tensor<40xi64>) -> tensor<40xi64> {
  %deeper = arith.cmpi sgt, %n, %c0 : i64
  %y = ctl.case %deeper : i1 -> tensor<40xi64> {
    %leaf = ctl.call @twice(%x) : (tensor<40xi64>) -> tensor<40xi64>
    ctl.yield %leaf : tensor<40xi64>
  }, {
    %m = arith.subi %n, %c1 : i64
    %a = ctl.call @tree(%m, %x) : (i64, tensor<40xi64>) -> tensor<40xi64>
    %b = ctl.call @tree(%m, %a) : (i64, tensor<40xi64>) -> tensor<40xi64>
    %sum = nn.map : tensor<40xi64> {
    ^bb0(%i: i64):
      %p = nn.extract %x[%i] : tensor<40xi64>
      %q = nn.extract %b[%i] : tensor<40xi64>
      %s = arith.addi %p, %q : i64
      nn.yield %s : i64
    }
    ctl.yield %sum : tensor<40xi64>
  }
  return %y : tensor<40xi64>
}
func.func @main(%n: i64, %x: tensor<40xi64>) -> tensor<40xi64> {
  %a = ctl.call @tree(%n, %x) : (i64, tensor<40xi64>) -> tensor<40xi64>
  %b = ctl.call @tree(%c1, %a) : (i64, tensor<40xi64>) -> tensor<40xi64>
  return %b : tensor<40xi64>
}
""",
        tmp_path,
        *gpu.flags(mode),
    )

    def tree(n, x):
        return x + tree(n - 1, tree(n - 1, x)) if n > 0 else 2 * x

    x = np.arange(40)
    program.check([(0, x), (3, x)], lambda n, x: tree(1, tree(n, x)))
    program.fails((9, x), "limit of 5 nested calls", native.DEPTH_LIMIT, depth_limit=5)


def test_routines_run_on_the_cpu_between_copies(mode, compiled):
    model = build(
        """(float[N] x, int64 trips) => (float[N] y, string[N] text) {
        y = Loop(trips, yes, x) <body = step (int64 t, bool go, float[N] a)
            => (bool go, float[N] e) {
          b = Add(a, a)
          c = Cast<to = 8>(b)
          d = Cast<to = 1>(c)
          e = Add(d, one_f)
        }>
        text = Cast<to = 8>(y)
        }"""
    )
    library = compiled(model, *gpu.flags(mode))
    library.check([([1.5, -2], 3), ([], 1), ([4], 0)])
    plan = json.loads(eddyc("inspect", library.path, "--format", "json"))
    body = next(function for function in plan["functions"] if function["name"].endswith("_body"))
    labels = [actor["label"] for actor in body["actors"] if actor["kind"] in ("kernel", "copy")]
    assert plan["device"] == "cuda"
    # The strings that one routine hands to the other are never copied.
    assert labels == [
        "on the GPU",
        "to the CPU",
        "on the CPU, as the routine 'format_double' has no device code",
        "to the GPU",
        "on the GPU",
    ]
