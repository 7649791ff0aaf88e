"""`InferenceSession` and its options, beside onnxruntime's."""

import threading
from concurrent.futures import ThreadPoolExecutor
from queue import Queue

import ml_dtypes
import numpy as np
import onnx
import onnxruntime
import pytest

import eddyc
from eddyc.capi import onnxruntime_pybind11_state as state
from python.models import AFFINE, COUNTER, FEED, PRODUCT, python
from support.eddyc import ROOT, TIME_LIMIT_S
from support.models import INT64_MAX, build, ramp, set_external
from support.values import assert_same

pytestmark = pytest.mark.xdist_group("python")

CPU = "CPUExecutionProvider"
AFFINE_BYTES = build(AFFINE, w=ramp(3, 4)).SerializeToString()
GAIN = "(float[N] x, float[1] gain) => (float[N] y) { y = Mul (x, gain) }"
X = ramp(3)


def gain_model():
    return build(GAIN, gain=np.float32([2]))


def both(model, configure=lambda options: None):
    """eddyc's session and onnxruntime's."""
    for engine in (eddyc, onnxruntime):
        options = engine.SessionOptions()
        options.log_severity_level = 4
        configure(options)
        yield engine.InferenceSession(model.SerializeToString(), options)


def ports_of(session):
    groups = session.get_inputs(), session.get_outputs(), session.get_overridable_initializers()
    return [[(port.name, port.type, port.shape) for port in ports] for ports in groups]


def metadata_of(session):
    fields = eddyc.ModelMetadata.__annotations__
    return {name: getattr(session.get_modelmeta(), name) for name in fields}


@pytest.fixture
def session():
    return eddyc.InferenceSession(AFFINE_BYTES)


def test_a_path_or_bytes_and_a_choice_of_outputs(tmp_path):
    path = tmp_path / "affine.onnx"
    path.write_bytes(AFFINE_BYTES)
    for model in (path, str(path), AFFINE_BYTES):
        session = eddyc.InferenceSession(model, None, [CPU], [{}])
        assert_same(session.run(["picked", "product"], FEED), [PRODUCT[1], PRODUCT])
        assert_same(session.run([], FEED), [PRODUCT, PRODUCT[1]])


def test_text_models_work_too():
    session = eddyc.InferenceSession(ROOT / "examples/decoder/decoder.onnxtxt")
    assert [port.name for port in session.get_inputs()] == ["prompt", "max_steps"]
    assert len(session.run(["text"], {"prompt": [3, 1], "max_steps": 2})[0]) > 0


def test_ports_and_metadata_are_onnxruntimes():
    text = """(float[N, 2] x, int64[?] shape, seq(int32[3]) items, optional(float[2]) maybe,
        float[1] gain) => (float[A, B] y, float[C, 5] reshaped, seq(int32[3]) same, bool present) {
        y = Mul (x, gain)
        reshaped = Reshape (x, two_sizes)
        two_sizes = Reshape (shape, vec2)
        same = Identity (items)
        present = OptionalHasElement (maybe)
    }"""
    model = build(text, gain=np.float32([2]))
    assert metadata_of(next(both(model)))["version"] == INT64_MAX
    model.MergeFrom(
        onnx.ModelProto(producer_name="é", domain="d", model_version=-7, doc_string="about\nit")
    )
    model.graph.doc_string = "the graph"
    onnx.helper.set_model_props(model, {"character": "a\nb\n字", "empty": ""})
    ours, theirs = both(model)
    assert ports_of(ours) == ports_of(theirs)
    assert metadata_of(ours) == metadata_of(theirs) == metadata_of(eddyc.compile(model))


def test_options_have_onnxruntimes_fields_and_defaults():
    def fields(options):
        named = {name: getattr(options, name) for name in dir(options) if name[0] != "_"}
        return {n: getattr(v, "value", v) for n, v in named.items() if not callable(v)}

    for kind in ("SessionOptions", "RunOptions"):
        ours = getattr(eddyc, kind)()
        assert fields(ours) == fields(getattr(onnxruntime, kind)())
        with pytest.raises(AttributeError):
            ours.mistyped = 1
    for kind in ("GraphOptimizationLevel", "ExecutionMode", "ExecutionOrder"):
        theirs = getattr(onnxruntime, kind).__members__
        assert getattr(eddyc, kind).__members__ == {name: int(v) for name, v in theirs.items()}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("providers", [None, [], (CPU,), [(CPU, {"arena_extend_strategy": 1})]])
def test_providers(providers):
    session = eddyc.InferenceSession(AFFINE_BYTES, providers=providers)
    assert session.get_providers() == eddyc.get_available_providers() == [CPU]
    assert (session.get_provider_options(), eddyc.get_device()) == ({CPU: {}}, "CPU")


@pytest.mark.parametrize("providers", [["CUDAExecutionProvider", CPU], [("Unknown", {})], CPU, [7]])
def test_other_providers_fall_back_with_a_warning(providers):
    with pytest.warns(UserWarning, match=f"using {CPU}"):
        assert eddyc.InferenceSession(AFFINE_BYTES, providers=providers).get_providers() == [CPU]


def test_a_mistyped_keyword_is_only_a_warning():
    with pytest.warns(UserWarning, match="did you mean 'providers'"):
        assert eddyc.InferenceSession(AFFINE_BYTES, provider=[CPU]).get_providers() == [CPU]


def test_malformed_providers_without_fallback(session):
    with pytest.raises(ValueError, match="as long as providers"):
        eddyc.InferenceSession(AFFINE_BYTES, None, [CPU], [{}, {}], enable_fallback=0)
    with pytest.raises(ValueError, match="must be a list"):
        session.set_providers(CPU)


def test_free_dimension_overrides():
    def configure(options):
        options.add_free_dimension_override_by_name("N", 3)
        options.add_free_dimension_override_by_name("absent", 9)
        options.add_free_dimension_override_by_denotation("data_channel", 2)

    model = build("(float[N, ?, M] x) => (float[N, ?, M] y) { y = Neg (x) }")
    model.graph.input[0].type.tensor_type.shape.dim[1].denotation = "DATA_CHANNEL"
    ours, theirs = both(model, configure)
    assert ports_of(ours) == ports_of(theirs)
    assert ours.get_inputs()[0].shape == [3, 2, "M"]
    assert_same(ours.run(None, {"x": ramp(3, 2, 5)}), [-ramp(3, 2, 5)])
    with pytest.raises(state.InvalidArgument):
        ours.run(None, {"x": ramp(4, 2, 5)})


def test_settings_that_would_change_results_are_refused():
    options = eddyc.SessionOptions()
    options.add_session_config_entry("session.intra_op.allow_spinning", "1")
    options.add_session_config_entry("session.set_denormal_as_zero", "0")
    assert options.get_session_config_entry("session.intra_op.allow_spinning") == "1"
    with pytest.raises(RuntimeError, match="no entry"):
        options.get_session_config_entry("absent")
    for refused in (
        lambda: options.add_session_config_entry("session.set_denormal_as_zero", "1"),
        lambda: options.add_session_config_entry("optimization.enable_gelu_approximation", "1"),
        lambda: options.add_initializer("w", eddyc.OrtValue.ortvalue_from_numpy(X)),
        lambda: options.add_external_initializers(["w"], [eddyc.OrtValue.ortvalue_from_numpy(X)]),
        lambda: options.register_custom_ops_library("operators.so"),
    ):
        with pytest.raises(eddyc.CompileError, match="eddyc"):
            refused()


def test_the_optimised_model_is_written(tmp_path):
    options = eddyc.SessionOptions(optimized_model_filepath=str(tmp_path / "optimised.onnx"))
    eddyc.InferenceSession(AFFINE_BYTES, options)
    again = eddyc.InferenceSession(options.optimized_model_filepath, options)
    assert_same(again.run(["product"], FEED), [PRODUCT])
    options.optimized_model_filepath = str(tmp_path / "optimised.ort")
    with pytest.raises(eddyc.CompileError, match=r"optimised\.ort"):
        eddyc.InferenceSession(AFFINE_BYTES, options)


def test_threads_seed_and_severity(tmp_path):
    text = """(int64 trips, float x) => (float y, float[4] noise) {
        noise = RandomUniform <shape = [4]> ()
        y = Loop (trips, "", x) <body = step (int64 i, bool go, float a) => (bool more, float b) {
            b = Neg (a)
            more = Less (b, a)
        }>
    }"""
    onnx.save(build(text), tmp_path / "warns.onnx")
    script = """
        import os, sys, eddyc
        eddyc.set_default_logger_severity(3)
        options, draws = eddyc.SessionOptions(), []
        options.intra_op_num_threads = 3
        for seed in (1, 1, 2):
            eddyc.set_seed(seed)
            session = eddyc.InferenceSession(sys.argv[1], options)
            draws.append(session.run(["noise"], {"trips": 0, "x": 0})[0].tolist())
            if len(draws) == 1:
                print(len(os.listdir("/proc/self/task")))
        print(draws[0] == draws[1] != draws[2])"""
    assert python(script, tmp_path / "warns.onnx").split() == ["3", "True"]
    with pytest.warns(UserWarning, match="Loop"):
        eddyc.InferenceSession(tmp_path / "warns.onnx")


def test_an_initializer_can_be_overridden():
    ours, theirs = both(gain_model())
    for extra in ({}, {"gain": np.float32([5])}, {"gain": None}, {"gain": np.float32([-1])}, {}):
        assert_same(ours.run(None, {"x": X, **extra}), theirs.run(None, {"x": X, **extra}))
    with pytest.raises(state.InvalidArgument, match="gain"):
        ours.run(None, {"x": X, "gain": np.float64([5])})


def test_a_model_takes_only_the_value_that_was_compiled_in():
    fixed, bound = eddyc.compile(gain_model()), eddyc.compile(gain_model(), bind={"gain": 3})
    session = eddyc.InferenceSession(gain_model().SerializeToString(), bind={"gain": 3})
    for model, gain, reason in [(fixed, 2, "feed="), (bound, 3, "bound"), (session, 3, "bound")]:
        assert_same(model.run(None, {"x": X, "gain": np.float32([gain])}), [X * gain])
        with pytest.raises(eddyc.InputError, match=f"'gain'.*{reason}"):
            model.run(None, {"x": X, "gain": np.float32([5])})
    assert fixed.get_overridable_initializers() == [eddyc.Port("gain", "tensor(float)", [1])]


def test_a_later_compile_uses_the_model_that_the_session_began_with(tmp_path):
    path, feed = tmp_path / "gain.onnx", {"x": X, "gain": np.float32([5])}
    other = build(GAIN.replace("Mul", "Add"), gain=np.float32([2]))
    onnx.save(gain_model(), path)
    session = eddyc.InferenceSession(path)
    path.unlink()
    onnx.save(other, path)
    assert_same(session.run(None, feed), [X * 5])

    session = eddyc.InferenceSession(path)
    onnx.save(gain_model(), path)
    with pytest.raises(eddyc.CompileError, match="has changed"):
        session.run(None, feed)


def test_a_later_compile_refuses_other_external_data(tmp_path):
    model = build(GAIN.replace("y = Mul (x, gain)", "y = Sum (x, gain, w)"), w=X, gain=X[:1])
    set_external(model.graph.initializer[0], location="w.bin")
    (tmp_path / "m.onnx").write_bytes(model.SerializeToString())
    X.tofile(tmp_path / "w.bin")
    session = eddyc.InferenceSession(tmp_path / "m.onnx")
    (-X).tofile(tmp_path / "w.bin")
    with pytest.raises(eddyc.CompileError, match="has changed"):
        session.run(None, {"x": X, "gain": np.float32([5])})


@pytest.mark.parametrize("declared", ["float[]", "float"])
def test_inputs_of_any_rank(declared):
    ours, theirs = both(build(f"({declared} x) => (float[] y) {{ y = Neg (x) }}"))
    assert ports_of(ours) == ports_of(theirs)
    for x in (ramp(2, 3), ramp(), ramp(4, 1)):
        assert_same(ours.run(None, {"x": x}), theirs.run(None, {"x": x}))
    with pytest.raises(ValueError, match="no value is given for input 'x'"):
        ours.run(None, {})


def test_exceptions_have_onnxruntimes_names(session, tmp_path):
    unknown = build("(float x) => (float y) { y = Unknown (x) }").SerializeToString()
    for model, kind in [
        (tmp_path / "absent.onnx", state.NoSuchFile),
        (b"no model", state.InvalidProtobuf),
        (AFFINE_BYTES[:-9], state.InvalidProtobuf),
        (unknown, state.InvalidGraph),
        (7, TypeError),
    ]:
        with pytest.raises(kind):
            eddyc.InferenceSession(model)
    with pytest.raises(state.InvalidArgument, match="no input 'extra'"):
        session.run(None, {**FEED, "extra": X})
    with pytest.raises(state.InvalidArgument, match="no output 'extra'"):
        session.run(["extra"], FEED)


def test_a_library_is_not_taken_for_a_model(affine_library):
    with pytest.raises(state.InvalidProtobuf, match="library"):
        eddyc.InferenceSession(affine_library)


def test_terminate_stops_only_the_runs_that_have_those_options():
    session = eddyc.InferenceSession(build(COUNTER).SerializeToString())
    options, endless = [eddyc.RunOptions(), eddyc.RunOptions()], {"trips": INT64_MAX, "start": [0]}
    short = {"trips": 3, "start": [0]}
    with ThreadPoolExecutor(2) as pool:
        first, second = (pool.submit(session.run, None, endless, each) for each in options)
        try:
            with pytest.raises(TimeoutError):
                first.result(0.05)
            options[0].terminate = True
            assert first.exception(TIME_LIMIT_S).status == eddyc.Status.CANCELLED
            with pytest.raises(TimeoutError):
                second.result(0.05)
        finally:
            options[1].terminate = True
    assert session.run(["end"], short) == [3]
    with pytest.raises(state.Fail, match="terminate"):
        session.run(None, short, options[0])
    options[0].terminate = False
    assert session.run(["end"], short, options[0]) == [3]


def test_a_run_without_loops_stops_between_kernels():
    steps = "\n".join(f"x{k + 1} = MatMul (x{k}, x{k})" for k in range(40))
    model = eddyc.compile(build(f"(float[N, N] x0) => (float[N, N] x40) {{ {steps} }}"))
    with ThreadPoolExecutor(1) as pool:
        run = pool.submit(model.run, None, {"x0": np.zeros((1500, 1500), np.float32)})
        while not run.done():
            threading.Event().wait(0.05)
            model.cancel()
    assert "before a kernel: the run was cancelled" in str(run.exception())


def test_run_async(session):
    results = Queue()
    for feed in (FEED, {}):
        session.run_async(["product"], feed, lambda *given: results.put(given), "mine")
        outputs, user_data, message = results.get(timeout=TIME_LIMIT_S)
        assert_same(outputs, [PRODUCT] if feed else [])
        assert (user_data, "no value" in message) == ("mine", not feed)


def test_ort_values(session):
    def facts(value):
        sizes = value.shape(), value.tensor_size_in_bytes(), value.data_ptr()
        return value.data_type(), value.element_type(), value.device_name(), sizes

    feed = {name: eddyc.OrtValue.ortvalue_from_numpy(array) for name, array in FEED.items()}
    for name, array in FEED.items():
        assert facts(feed[name]) == facts(onnxruntime.OrtValue.ortvalue_from_numpy(array))
    assert_same(session.run(["product"], feed), [PRODUCT])
    feed["samples"] = eddyc.OrtValue.ortvalue_from_shape_and_type([2, 3], np.float32)
    feed["samples"].update_inplace(-FEED["samples"])
    assert_same(session.run_with_ort_values(["product"], feed)[0].numpy(), -PRODUCT)
    with pytest.raises(eddyc.Error, match="cuda"):
        eddyc.OrtValue.ortvalue_from_numpy(X, "cuda", 0)


def test_an_ort_value_of_a_type_that_numpy_lacks():
    model = build("(bfloat16[3] x) => (float[3] y) { y = Cast <to = 1> (x) }")
    bits = X.astype(ml_dtypes.bfloat16).view(np.uint16)
    value = eddyc.OrtValue.ortvalue_from_numpy_with_onnx_type(bits, onnx.TensorProto.BFLOAT16)
    assert_same(eddyc.InferenceSession(model.SerializeToString()).run(None, {"x": value}), [X])


@pytest.mark.parametrize("engine", [eddyc, onnxruntime])
def test_io_binding(engine):
    session = engine.InferenceSession(AFFINE_BYTES)
    binding, samples, picked = session.io_binding(), ramp(2, 3), np.zeros(4, np.float32)
    binding.bind_input("samples", "cpu", 0, np.float32, samples.shape, samples.ctypes.data)
    binding.bind_cpu_input("row", np.array(1))
    binding.bind_output("picked", "cpu", 0, np.float32, picked.shape, picked.ctypes.data)
    binding.bind_output("product")
    for factor in (1, 2):
        samples *= factor
        session.run_with_iobinding(binding)
        assert_same(binding.copy_outputs_to_cpu(), [factor * PRODUCT[1], factor * PRODUCT])
        assert_same([picked, binding.get_outputs()[1].numpy()], binding.copy_outputs_to_cpu())


def test_an_output_must_fit_its_buffer(session):
    binding = session.io_binding()
    for name, array in FEED.items():
        binding.bind_ortvalue_input(name, eddyc.OrtValue.ortvalue_from_numpy(array))
    with pytest.raises(eddyc.InputError, match="no output is bound"):
        session.run_with_iobinding(binding)
    binding.bind_ortvalue_output("picked", eddyc.OrtValue.ortvalue_from_numpy(ramp(2, 4)))
    with pytest.raises(eddyc.InputError, match=r"is float32\[4\], but its buffer is float32\[2, 4"):
        session.run_with_iobinding(binding)


IMPORTS = """
    import onnxruntime
    from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument
    from onnxruntime.capi.onnxruntime_inference_collection import InferenceSession
    assert onnxruntime.InferenceSession is InferenceSession is eddyc.InferenceSession
    assert InvalidArgument is onnxruntime.capi._pybind_state.InvalidArgument is eddyc.InputError
    assert "onnxruntime" not in open("/proc/self/maps").read()
"""


def test_libraries_get_eddyc_for_onnxruntime():
    script = f"""
    import eddyc
    eddyc.install_as_onnxruntime()
    eddyc.install_as_onnxruntime()
    from onnxruntime.quantization import quantize_dynamic
    {IMPORTS}
    print(onnxruntime.__version__)"""
    assert python(script).strip() == onnxruntime.__version__
    with pytest.raises(RuntimeError, match="imported already"):
        eddyc.install_as_onnxruntime()


def test_an_entry_in_sys_modules_works_too():
    script = f"""
    import sys, eddyc
    sys.modules["onnxruntime"] = eddyc
    from onnxruntime.transformers.io_binding_helper import TypeHelper
    {IMPORTS}
    print(TypeHelper.ort_type_to_numpy_type("tensor(float)").__name__)"""
    assert python(script) == "float32\n"
