"""Libraries in a server's hands: short of memory, stopped, shared by threads, and reloaded."""

import functools
import json
import subprocess
import threading
from pathlib import Path

import numpy as np
import pytest

from support import native, sanitizers
from support.c_programs import EXACT_HEAP, assert_flat, build_program
from support.eddyc import TIME_LIMIT_S, eddyc
from support.mlir import compile_program
from support.models import build, noise

# As in programs/stress.c.
WIDTH, TRIPS, SAMPLE_ROWS = 96, 6, 48
TRIALS = [
    "refuse_each_allocation",
    "reach_limits",
    "cancel",
    "call_from_threads",
    "misalign_inputs",
]
PROGRAMS = Path(__file__).parent / "programs"
DEPTH = 8
WEIGHTS = {
    name: noise(WIDTH, WIDTH, seed=seed) / np.float32(WIDTH**0.5) for seed, name in enumerate("abw")
}

pytestmark = pytest.mark.xdist_group("stress")


def model():
    """A loop with a product that threads split, two towers that fork, a sequence and a scan."""
    rows, row = f"float[n, {WIDTH}]", f"float[1, {WIDTH}]"
    towers = " ".join(
        f"{t}p{k} = MatMul({f'{t}{k - 1}' if k else 's'}, {t}) {t}{k} = Tanh({t}p{k})"
        for t in "ab"
        for k in range(DEPTH)
    )
    text = f"""(int64 trips, {rows} x, {row} u)
        => ({rows} y, {row} z, seq({rows}) steps, float[t, n, {WIDTH}] stacked) {{
        none = SequenceEmpty()
        y, z, steps, stacked = Loop(trips, yes, x, u, none) <
            body = step(int64 i, bool go, {rows} v, {row} r, seq({rows}) kept)
                => (bool on, {rows} next, {row} joined, seq({rows}) more, {rows} each) {{
                on = Identity(go)
                product = MatMul(v, w)
                next = Tanh(product)
                more = SequenceInsert(kept, next)
                each = Identity(next)
                s = Tanh(r) {towers}
                joined = Add(a{DEPTH - 1}, b{DEPTH - 1})
            }}>
    }}"""
    return build(text, **WEIGHTS)


def sample():
    def layers(rows, name, count):
        return functools.reduce(lambda v, _: np.tanh(v @ WEIGHTS[name]), range(count), rows)

    x = z = noise(SAMPLE_ROWS, WIDTH)
    for _ in range(TRIPS):
        z = layers(np.tanh(z), "a", DEPTH) + layers(np.tanh(z), "b", DEPTH)
    return np.stack([x, layers(x, "w", TRIPS), z]).tobytes()


@pytest.fixture(scope="module")
def program_for(tmp_path_factory):
    """Builds programs/stress.c, with the library beside it, for a sanitizer or for None."""

    @functools.cache
    def built(sanitizer):
        folder = tmp_path_factory.mktemp("stress")
        source, library = folder / "model.onnx", folder / "model.so"
        source.write_bytes(model().SerializeToString())
        variables = sanitizers.environment(sanitizer)
        eddyc("compile", source, "-o", library, "--weights", folder / "weights", env=variables)
        flags = [f"-fsanitize={sanitizer}"] if sanitizer else []
        return build_program([PROGRAMS / "stress.c"], library, *flags)

    return built


@pytest.fixture
def trial(program_for):
    """Runs one trial, and returns its exit status and what it has reported."""

    def run(name, sanitizer):
        done = subprocess.run(
            [program_for(sanitizer), name],
            input=sample(),
            capture_output=True,
            env=sanitizers.environment(sanitizer),
            timeout=TIME_LIMIT_S,
        )
        return done.returncode, done.stderr.decode()

    return run


def test_the_model_forks(program_for):
    assert "beside" in eddyc("inspect", program_for(None).with_name("model.so"))


@pytest.mark.parametrize("name", TRIALS)
@pytest.mark.parametrize("sanitizer", [None, "address", "thread"])
def test_trial(trial, name, sanitizer):
    status, report = trial(name, sanitizer)
    assert status == 0, report


def test_a_forked_child_runs_and_destroys_a_context(trial):
    status, report = trial("survive_forks", None)
    assert status == 0, report


def test_the_sanitizer_sees_a_block_that_waits_in_the_pool(trial):
    status, report = trial("read_expired_output", "address")
    assert status == sanitizers.REPORTED and "use-after-poison" in report


def test_the_sanitizer_sees_a_race_with_a_kernel(trial):
    status, report = trial("write_lent_input", "thread")
    assert status == sanitizers.REPORTED and "data race" in report and "#0 eddy.tile" in report


def test_a_thousand_loads_leave_nothing_behind(program_for):
    library = program_for(None).with_name("model.so")
    program = build_program([PROGRAMS / "reload.c"], library, "-Wl,--as-needed")
    command = [program, library, "1000"]
    variables = sanitizers.environment(None) | EXACT_HEAP
    lines = subprocess.check_output(command, env=variables).splitlines()
    assert_flat(*map(json.loads, lines), threads=1)


# Each way of never ending: a tail call, ever deeper calls, and 2^200 shallow ones.
ENDLESS = """
func.func @onward(%n: i64, %step: i64) -> i64 {
  %more = arith.cmpi ne, %n, %c0 : i64
  %r = ctl.case %more : i1 -> i64 {
    ctl.yield %step : i64
  }, {
    %less = arith.subi %n, %step : i64
    %rest = ctl.call @onward(%less, %step) : (i64, i64) -> i64
    ctl.yield %rest : i64
  }
  return %r : i64
}
func.func @split(%n: i64, %step: i64) -> i64 {
  %more = arith.cmpi ne, %n, %c0 : i64
  %r = ctl.case %more : i1 -> i64 {
    ctl.yield %c1 : i64
  }, {
    %less = arith.subi %n, %step : i64
    %left = ctl.call @split(%less, %step) : (i64, i64) -> i64
    %right = ctl.call @split(%less, %left) : (i64, i64) -> i64
    %both = arith.andi %left, %right : i64
    ctl.yield %both : i64
  }
  return %r : i64
}
func.func @main(%splits: i1, %n: i64, %step: i64) -> i64 {
  %r = ctl.case %splits : i1 -> i64 {
    %a = ctl.call @onward(%n, %step) : (i64, i64) -> i64
    ctl.yield %a : i64
  }, {
    %b = ctl.call @split(%n, %step) : (i64, i64) -> i64
    ctl.yield %b : i64
  }
  return %r : i64
}"""
ONWARD, DEEPER, WIDER = (False, 1, 0), (True, 1, 0), (True, 200, 1)


@pytest.fixture(scope="module")
def endless(tmp_path_factory):
    return compile_program(ENDLESS, tmp_path_factory.mktemp("endless"))


@pytest.mark.parametrize(
    ("inputs", "limit", "status"),
    [
        (ONWARD, {"iteration_limit": 1000}, native.ITERATION_LIMIT),
        (WIDER, {"iteration_limit": 1000}, native.ITERATION_LIMIT),
        (DEEPER, {"depth_limit": 1000}, native.DEPTH_LIMIT),
        (DEEPER, {"memory_limit": 100_000}, native.MEMORY_LIMIT),
        (ONWARD, {"iteration_limit": 0}, native.CANCELLED),
        (WIDER, {"iteration_limit": 0}, native.CANCELLED),
    ],
)
def test_endless_recursion_is_stopped(endless, inputs, limit, status):
    with endless.context(**limit) as context:
        # Where a limit must act, the cancellation is only there to end a hang.
        delay = 0.05 if status == native.CANCELLED else TIME_LIMIT_S
        timer = threading.Timer(delay, context.library.model_cancel, [context.handle])
        timer.start()
        with pytest.raises(native.RunError) as error:
            context.run(*inputs)
        timer.cancel()
        assert error.value.status == status
        context.library.model_clear_cancel(context.handle)
        assert context.run(True, 3, 1) == [1]
