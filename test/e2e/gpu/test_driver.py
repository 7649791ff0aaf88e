"""What an artifact asks of the driver, and what it does when the driver refuses."""

import os

import numpy as np
import pytest

from support import gpu, native, values
from support.eddyc import compile_model, eddyc_error
from support.models import build, ramp

INVALID_ARGUMENT, INVALID_INPUT, OUT_OF_MEMORY, UNSUPPORTED, SYSTEM_ERROR = 1, 2, 4, 9, 10
CUDA = 1
pytestmark = pytest.mark.xdist_group("gpu_driver")


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    model = build(
        """(float[N] x, bool[N] keep, seq(float[N]) past)
        => (float[N] y, bool[N] drop, seq(float[N]) all) {
        scaled = Mul(x, two_f)
        y = Where(keep, scaled, w)
        drop = Not(keep)
        all = SequenceInsert(past, y)
        }""",
        w=np.float32([-1]),
    )
    return compile_model(model, tmp_path_factory.mktemp("gpu"), *gpu.flags("graph:resident"))


X, KEEP = np.float32([1, 2, 3]), np.array([True, False, True])
Y = np.float32([2, -1, 6])


def assert_right(context):
    values.assert_same(context.run(X, KEEP, [X]), [Y, ~KEEP, [X, Y]])


@pytest.mark.parametrize(
    ("setting", "value", "status", "words"),
    [
        ("VERSION", 11080, UNSUPPORTED, "too old: it supports CUDA 11.8, and 12.0 is needed"),
        ("cuInit", 100, UNSUPPORTED, "finds no GPU"),
        ("cuInit", 999, UNSUPPORTED, "cannot start: CUDA_ERROR_UNKNOWN"),
        ("CAPABILITY", 75, UNSUPPORTED, "compiled for sm_80 or later, but GPU 0 is sm_75"),
        ("cuModuleLoadDataEx", 222, UNSUPPORTED, "too old for sm_80"),
        ("MEMORY", 1 << 20, OUT_OF_MEMORY, "out of memory on the GPU"),
        ("cuStreamCreate", 999, SYSTEM_ERROR, "failed in cuStreamCreate: CUDA_ERROR_UNKNOWN"),
    ],
)
def test_a_refusal_gives_its_cause(library, monkeypatch, setting, value, status, words):
    monkeypatch.setenv(f"EMULATED_CUDA_{setting}", str(value))
    with pytest.raises(native.RunError, match=words) as error:
        native.Context(library.path)
    assert error.value.status == status


def test_without_a_driver(library, tmp_path):
    (tmp_path / "libcuda.so.1").touch()
    message = eddyc_error("run", library.path, env={**os.environ, "LD_LIBRARY_PATH": tmp_path})
    assert "needs NVIDIA's CUDA driver, which cannot be loaded" in message


@pytest.mark.parametrize(
    ("setting", "value", "words"),
    [
        ("VERSION", 12020, "graphs need a CUDA 12.4 driver"),
        ("RESOLVES_EXTERNALS", 0, "cuModuleLoadDataEx gave CUDA_ERROR_NOT_FOUND"),
        ("cuGraphAddNode_v2", 999, "cuGraphAddNode_v2 gave CUDA_ERROR_UNKNOWN"),
    ],
)
def test_a_graph_falls_back_to_the_host_mode(library, monkeypatch, setting, value, words):
    monkeypatch.setenv(f"EMULATED_CUDA_{setting}", str(value))
    with native.Context(library.path) as context:
        assert context.message() == f"the GPU runs in the host mode, because {words}"
        assert gpu.counted(lambda: assert_right(context))["graph_launches"] == 0


def test_any_call_of_the_driver_may_fail(mode, library, compiled, monkeypatch):
    library = compiled(library.model, *gpu.flags(mode))

    def fail_call(number):
        monkeypatch.setenv("EMULATED_CUDA_FAILING_CALL", str(gpu.counters()["calls"] + number))

    def failures_among(calls, action):
        statuses = []
        for number in range(1, calls + 1):
            fail_call(number)
            try:
                action()
            except native.RunError as error:
                statuses.append(error.status)
        return statuses

    def create():
        native.Context(library.path).__exit__()

    assert set(failures_among(gpu.counted(create)["calls"], create)) == {SYSTEM_ERROR}
    with native.Context(library.path) as context:
        for _ in range(2):
            assert_right(context)
        calls = gpu.counted(lambda: assert_right(context))["calls"]
        # All but the last, which leaves the driver's context.
        assert failures_among(calls, lambda: assert_right(context)) == [SYSTEM_ERROR] * (calls - 1)
        assert_right(context)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_leaves_the_driver_alone(library):
    def use_in_child():
        with pytest.raises(native.RunError, match="forked"):
            assert_right(context)
        context.__exit__()

    with native.Context(library.path) as context:
        if (child := os.fork()) == 0:
            try:
                os._exit(gpu.counted(use_in_child)["calls"])
            finally:
                os._exit(1)
        assert os.waitpid(child, 0)[1] == 0
        assert_right(context)


@pytest.mark.parametrize("output_device", [0, CUDA])
def test_many_sizes_take_little_more_than_the_largest(compiled, monkeypatch, output_device):
    largest = 4 << 20
    model = build("(float[N] x) => (float[N] y) { y = Identity(x) }")
    # The first heap, and up to twice the input and each of two outputs.
    monkeypatch.setenv("EMULATED_CUDA_MEMORY", str((17 << 20) + 6 * largest))
    path = compiled(model, *gpu.flags("host")).path
    with native.Context(path, output_device=output_device) as context:
        for size in np.geomspace(1000, largest // 4, 80).astype(int):
            context.run_values(np.zeros(size, np.float32))
            assert context.held_bytes < 3 * largest


def test_contexts_share_one_upload_of_the_weights(compiled):
    w, x = ramp(64, 512), ramp(1, 64)
    model = build("(float[1, 64] x) => (float[1, 512] y) { y = MatMul(x, w) }", w=w)
    path = compiled(model, *gpu.flags("host")).path
    before = gpu.counters()["uploaded_bytes"]
    first = native.Context(path)
    with native.Context(path) as second:
        assert gpu.counters()["uploaded_bytes"] - before == w.nbytes
        first.__exit__()
        calls = gpu.counted(lambda: values.assert_same(second.run(x), [x @ w]))
        assert calls["uploaded_bytes"] < 8192
    with native.Context(path) as third:
        values.assert_same(third.run(x), [x @ w])


def test_outputs_stay_on_the_device_and_come_back_as_inputs(library):
    with (
        native.Context(library.path, output_device=CUDA) as first,
        native.Context(library.path) as second,
    ):
        y, drop, past = first.run_values(X, KEEP, [])
        assert (y.device, drop.device) == (CUDA, CUDA)
        # They last through the next run, which reads them.
        again, keep, longer = first.run_values(y, drop, past)
        want = [
            np.float32([-2, -1, -2]),
            ~KEEP,
            [Y, np.float32([-1, -2, -1]), np.float32([-2, -1, -2])],
        ]
        values.assert_same(second.run(again, keep, longer), want)
        values.assert_same(second.run(y, KEEP, [])[0], np.float32([4, -1, 12]))


def test_wrong_devices_are_refused(library, compiled):
    lie = native.lend(X, [])
    lie.device = CUDA
    with native.Context(library.path) as context, pytest.raises(native.RunError) as error:
        context.run(lie, KEEP, [])
    assert (error.value.status, str(error.value)) == (
        INVALID_INPUT,
        "input 'x' is not in the memory of GPU 0",
    )
    with pytest.raises(native.RunError, match="there is no GPU 1"):
        native.Context(library.path, gpu=1)
    with pytest.raises(native.RunError, match="output_device is 1") as error:
        native.Context(compiled(library.model).path, output_device=CUDA)
    assert error.value.status == INVALID_ARGUMENT


@pytest.mark.parametrize(
    ("flags", "status", "words"),
    [
        (["--gpu-control", "graph"], 2, "--gpu-control needs --device cuda"),
        (["--device", "cuda", "--gpu-arch", "sm_70"], 1, "not a supported GPU architecture"),
        (["--device", "cuda", "--profile"], 1, "--profile works only on the CPU"),
        (["--device", "cuda", "--gpu-plain", "magic"], 2, "tensor-cores"),
        (["--precision", "tf32"], 2, "--precision tf32 needs --device cuda"),
        (["--emit", "ptx"], 1, "--device cuda"),
    ],
)
def test_flags_that_do_not_fit(library, tmp_path, flags, status, words):
    source = library.path.with_suffix(".onnx")
    assert words in eddyc_error("compile", source, "-o", tmp_path / "x.so", *flags, status=status)
