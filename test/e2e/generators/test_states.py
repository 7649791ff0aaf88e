"""`--state`: outputs that stay in the context as the next run's inputs."""

import ctypes as c
import json

import numpy as np
import onnx
import pytest

import eddyc
from generators import tiny
from support import eddyc as program
from support import gpu, native
from support.models import build, noise
from support.values import assert_same

CACHES = {"present.*": "past_key_values.*"}
DECODERS = {"Concat": tiny.concatenating, "GroupQueryAttention": tiny.grouped}
RUNNING_SUM = """(float[N, 3] x, float[N, 3] sum, int64 steps, int64[K] at)
    => (float[N, 3] next, float[N, K] y, int64 more) {
    next = Add (sum, x)  more = Add (steps, one)  y = Gather <axis = 1> (next, at) }"""
LOG = """(float[2, S, 512] x, float[2, T, 512] log, int64 at)
    => (float y, float[2, U, 512] longer) {
    longer = Concat <axis = 1> (log, x)  row = Gather <axis = 1> (longer, at)
    y = ReduceSum <keepdims = 0> (row) }"""


def decoder_feed(model, tokens, seen):
    rows, total = tokens.shape
    feed = {
        "input_ids": tokens[:, seen:],
        "attention_mask": np.ones_like(tokens),
        "position_ids": np.tile(np.arange(seen, total), (rows, 1)),
    }
    return {port.name: feed[port.name] for port in model.get_inputs()}


def check_steps(model, rows, ends):
    stream, tokens = model.stream(), np.stack([tiny.prompt(ends[-1], seed) for seed in range(rows)])
    for seen, total in zip([0, *ends], ends, strict=False):
        (logits,) = stream.run(None, decoder_feed(model, tokens[:, :total], seen))
        assert_same(logits[:, -1], np.float32([tiny.logits_after(row[:total]) for row in tokens]))
    return stream, tokens


@pytest.mark.parametrize("form", DECODERS)
def test_a_decoders_cache(form):
    model = eddyc.compile(DECODERS[form](), state=CACHES)
    check_steps(model, 1, [5, 6, 7, 40, 41])
    stream, tokens = check_steps(model, 3, [4, 5, 6])
    keys = (tiny.W["embedding"][tokens] + tiny.W["places"][:6]) @ tiny.W["wk"]
    assert_same(stream.state["past_key_values.0.key"], keys.reshape(3, 6, 2, 8).swapaxes(1, 2))
    with pytest.raises(
        eddyc.RunError, match=r"\[3, 2, 6, 8\], but these inputs need \[1, 2, 6, 8\]"
    ):
        stream.run(None, decoder_feed(model, tiny.prompt(7)[None], 6))

    other = model.stream()
    other.state = stream.state
    feed = decoder_feed(model, np.c_[tokens, [3, 4, 5]], 6)
    assert_same(other.run(None, feed), stream.run(None, feed), rtol=0, atol=0)


@pytest.mark.parametrize("form", DECODERS)
def test_a_step_only_appends(form, tmp_path):
    onnx.save(DECODERS[form](), tmp_path / "step.onnx")
    flags = [tmp_path / "step.onnx", "--state", "present.*=past_key_values.*"]
    kernels = program.eddyc("compile", *flags, "--emit", "fusion")
    arguments = kernels.split("@main(")[1].split(")")[0].split(", ")
    for argument in arguments[-2:]:
        assert argument.endswith("tensor<?x?x2x8xf32>")
    grown = [line.split()[0] for line in kernels.splitlines() if "nn.grow" in line]
    assert len(grown) == 2
    assert (
        json.loads(program.eddyc("bench", *flags, "--json", "--iterations", 40))["iterations"] == 40
    )


@pytest.mark.parametrize("form", DECODERS)
def test_bench_feeds_a_decoder_without_state(form, tmp_path):
    onnx.save(DECODERS[form](), tmp_path / "step.onnx")
    done = program.attempt("bench", tmp_path / "step.onnx", "--iterations", 1)
    assert (done.returncode, done.stderr.split("so each call ")[1]) == (
        0,
        "reads one token after 32\n",
    )


@pytest.mark.parametrize("mode", ["host", "graph"])
def test_on_a_gpu(mode):
    gpu.driver()
    flags = {"device": "cuda", "gpu_control": mode, "embed_ir": True}
    check_steps(eddyc.compile(tiny.grouped(), state=CACHES, **flags), 2, [3, 4, 5])


@pytest.mark.skipif(bool(gpu.SWEEP_MODE), reason="it is about the CPU")
def test_a_cache_grows_in_place_within_twice_its_size(compiled):
    library = compiled(build(LOG), "--state", "longer=log")
    rows = noise(2, 1500, 512)
    with native.Context(library.path) as context:
        for step in range(rows.shape[1]):
            (y,) = context.run(rows[:, step : step + 1], np.int64(step // 2))
            assert y == pytest.approx(rows[:, step // 2].sum(), abs=1e-3)
            assert context.held_bytes <= 2 * rows[:, : step + 1].nbytes + (1 << 19)
            with pytest.raises(native.RunError, match="out of range"):
                context.run(-rows[:, :1], np.int64(step + 2))
        assert context.allocations < 50


def test_reset_read_write_and_fork():
    model = eddyc.compile(build(RUNNING_SUM), state={"next": "sum", "more": "steps"})
    assert [port.name for port in model.get_inputs() + model.get_outputs()] == ["x", "at", "y"]
    x, stream = noise(2, 3), model.stream()

    def step(on, at=(0, 1, 2), x=x):
        return on.run(None, {"x": x, "at": at})[0]

    assert_same([step(stream), step(stream), step(model), step(model)], [x, 2 * x] * 2)
    twin = stream.fork()
    with pytest.raises(eddyc.RunError, match="out of range"):
        step(stream, at=[3])
    cancelled = eddyc.RunOptions()
    cancelled.terminate = True
    with pytest.raises(eddyc.RunError, match="cancelled"):
        stream.run(None, {"x": x, "at": [0]}, cancelled)
    assert_same([step(stream), step(stream), step(twin)], [3 * x, 4 * x, 3 * x])
    assert (stream.state["steps"], twin.state["steps"]) == (4, 3)

    stream.state = {"sum": -x}
    assert_same(step(stream), 0 * x)
    with pytest.raises(eddyc.InputError, match=r"'sum' must have shape \[N, 3\]"):
        stream.state = {"sum": noise(2, 4), "steps": 0}
    with pytest.raises(eddyc.InputError, match="no state 'sums'"):
        stream.state = {"sums": x}
    assert stream.state["steps"] == 5
    stream.reset()
    assert_same(step(stream, x=x[:1]), x[:1])
    assert stream.state["steps"] == 1


@pytest.mark.skipif(bool(gpu.SWEEP_MODE), reason="it is about the CPU")
def test_a_fork_starts_with_an_empty_profile(compiled):
    library = compiled(build(LOG), "--state", "longer=log", "--profile")
    with native.Context(library.path) as context:
        context.run(noise(2, 1, 512), np.int64(0))
        calls, fork = context.library, c.c_void_p()
        assert calls.model_fork(context.handle, None, c.byref(fork)) == native.OK
        calls.model_profile.restype = c.POINTER(c.c_uint64)
        assert [calls.model_profile(one)[0] > 0 for one in (context.handle, fork)] == [True, False]
        calls.model_destroy(fork)


def test_states_that_swap_or_are_inputs_and_outputs_too(compiled):
    model = build("""(float[40] x, float[40] a, float[40] b) => (float[40] y, float[40] c,
        float[40] d) { c = Identity (x)  d = Identity (a)  y = Identity (b) }""")
    library = compiled(model, "--state", "c=a", "--state", "d=b")
    xs = noise(5, 40)
    with native.Context(library.path) as context:
        outputs = [context.run(x.copy())[0] for x in xs]
        assert context.library.model_read_state(context.handle, None, c.c_size_t(2)) != native.OK
        assert context.message() == "the model has 2 states, but was given 0"
    assert_same(np.array(outputs), np.r_[np.zeros((2, 40), np.float32), xs[:3]])


def test_a_window_slides():
    model = build(
        """(float[S] x, float[T] kept) => (float[V] y, float[U] last) {
        y = Concat <axis = 0> (kept, x)  last = Slice (y, back, vec_max) }""",
        back=np.array([-50]),
    )
    stream, xs = eddyc.compile(model, state={"last": "kept"}).stream(), noise(300)
    for end in range(3, 300, 3):
        assert_same(stream.run(None, {"x": xs[end - 3 : end]})[0], xs[max(end - 53, 0) : end])


def test_run_steps_through_data_sets(compiled, tmp_path):
    library = compiled(build(RUNNING_SUM), "--state", "next=sum", "--state", "more=steps")
    x = noise(1, 3)
    sets = {"a": {}, "b": {}, "c": {"sum": 10 * x, "steps": 0}, "d": {}, "e": {"steps": 0}}
    for name, states in sets.items():
        np.savez(tmp_path / name, x=x, at=[0, 1, 2], **states)
    *whole, partial = (tmp_path / f"{name}.npz" for name in sets)
    program.eddyc("run", library.path, "--data", *whole, "--output-dir", tmp_path)
    got = [np.load(tmp_path / f"step_{step}/output_1.npy") for step in range(4)]
    assert_same(got, [x, 2 * x, 11 * x, 12 * x])
    assert "y: float32" in program.eddyc("run", "--data", whole[0], library.path, "--threads", 2)
    assert "but not 'sum'" in program.eddyc_error("run", library.path, "--data", partial)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (
            ["whole=a"],
            "--state whole=a: the output is tensor(int64), but the input is tensor(float)",
        ),
        (["flat=a"], "--state flat=a: the output has rank 1, but the input has rank 2"),
        (
            ["turned=a"],
            "--state turned=a: the output has the shape [3, 2], but the input has [2, 3]",
        ),
        (["same=open"], "--state same=open: nothing tells how long its axis 0 is at first"),
        (["turnd=a"], "there is no output 'turnd' (did you mean 'turned'?)"),
        (["flat=b"], "there is no input 'b' for the output 'flat'"),
        (["*=a"], "'*' and 'a' must have the same number of *"),
        (["flat=a", "turned=a"], "the outputs 'flat' and 'turned' both go to the input 'a'"),
        (["flat=given"], "input 'given': a state starts as zeros, but it has an initializer"),
        (["said=text"], "--state said=text: a state must be a plain tensor"),
    ],
)
def test_pairs_that_cannot_agree(tmp_path, flags, message):
    model = build(
        """(float[2, 3] a, float[N] open, float[6] given, string[1] text) => (int64[2, 3] whole,
        float[6] flat, float[3, 2] turned, float[N] same, string[1] said) {
        whole = Cast <to = 7> (a)  flat = Reshape (a, vec_neg1)  turned = Transpose (a)
        same = Relu (open)  said = Identity (text) }""",
        given=noise(6),
    )
    onnx.save(model, tmp_path / "m.onnx")
    pairs = [f"--state={pair}" for pair in flags]
    assert message in program.eddyc_error("inspect", tmp_path / "m.onnx", *pairs)
