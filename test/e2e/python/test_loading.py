"""`compile`, `load` and pickling."""

import copy
import gc
import multiprocessing
import pickle
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest

import eddyc
from python.models import AFFINE, FEED, PRODUCT, python
from support.eddyc import ROOT
from support.eddyc import eddyc as command_line
from support.installed import output_of
from support.models import build, ramp
from support.values import assert_same

pytestmark = pytest.mark.xdist_group("python")


def product_of(model):
    return model.run(["product"], FEED)[0]


@pytest.fixture(scope="module")
def split_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("split")
    eddyc.compile(build(AFFINE, w=ramp(3, 4)), folder / "split.so", weights=folder / "split.bin")
    return folder


@pytest.fixture
def split(split_folder, tmp_path):
    """A library with its weights beside it, for the test to spoil."""
    return shutil.copytree(split_folder, tmp_path / "grüße") / "split.so"


def test_version_and_statuses_follow_the_compiler(affine_library):
    assert command_line("--version") == f"eddyc {eddyc.__version__}\n"
    header = affine_library.with_suffix(".h").read_text()
    assert all(f"EDDY_{status.name} = {status.value}" in header for status in eddyc.Status)


def test_keywords_become_flags(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = """(float[A, B] x, float[C] z, float[2] gain, bool flip) => (float[A, B] y, float[C] v) {
        scaled = Mul (x, gain)
        y = Where (flip, scaled, x)
        v = Neg (z)
    }"""
    onnx.save(build(text), "-model.onnx")
    bind = {"gain": np.array([0.1, -2], np.float32), "flip": True}
    options = {"profile": True, "precision": None, "threads": 2}
    model = eddyc.compile("-model.onnx", shape={"x": (None, 2)}, dim={"C": 1}, bind=bind, **options)
    assert [(port.name, port.shape) for port in model.get_inputs()] == [("x", ["A", 2]), ("z", [1])]
    assert_same(model.run(["y"], {"x": ramp(3, 2), "z": [1]}), [ramp(3, 2) * bind["gain"]], 0, 0)
    assert list(Path().iterdir()) == [Path("-model.onnx")]


def test_custom_operators(tmp_path):
    example, code = ROOT / "docs/examples/custom", tmp_path / "operators.o"
    output_of(
        "clang-22", "-fPIC", "-I", ROOT / "runtime", "-c", example / "operators.c", "-o", code
    )
    functions = {"com.example.Scale": "scale", "com.example.KeepAbove": "keep_above:float32[?]"}
    model = eddyc.compile(example / "model.onnxtxt", custom_op=functions, link=[code])
    trips, x = (port.name for port in model.get_inputs())
    assert model.run(None, {trips: 1, x: [8, 1, 4]})[0].tolist() == [4, 2]
    with pytest.raises(eddyc.LoadError, match="undefined symbol"):
        eddyc.compile(example / "model.onnxtxt", custom_op=functions)


def test_compile_errors(tmp_path):
    source = build(AFFINE, w=ramp(3, 4))
    with pytest.raises(eddyc.CompileError, match="did you mean 'samples'"):
        eddyc.compile(source, shape={"sample": (1, 3)})
    with pytest.raises(eddyc.CompileError, match="--no-such-flag"):
        eddyc.compile(source, no_such_flag=1)
    with pytest.raises(eddyc.CompileError, match=r"absent\.onnx"):
        eddyc.compile(tmp_path / "absent.onnx")
    with pytest.raises(eddyc.CompileError, match=r"model\.onnx"):
        eddyc.compile(b"no model")
    with pytest.raises(TypeError, match="not int"):
        eddyc.compile(7)


def test_compiler_warnings_become_warnings():
    text = """(int64 trips, float x) => (float y) {
        y = Loop (trips, "", x) <body = step (int64 i, bool go, float a) => (bool more, float b) {
            b = Neg (a)
            more = Less (b, a)
        }>
    }"""
    with pytest.warns(UserWarning, match="Loop") as caught:
        eddyc.compile(build(text).SerializeToString())
    assert caught[0].filename == __file__


def test_compiling_again_to_the_same_path(affine_library, tmp_path):
    path = shutil.copy(affine_library, tmp_path)
    old = eddyc.load(path)
    new = eddyc.compile(build(AFFINE, w=2 * ramp(3, 4)), path, name="affine")
    assert_same([*map(product_of, (old, copy.deepcopy(old), new))], [PRODUCT, PRODUCT, 2 * PRODUCT])


def test_what_is_not_an_artifact_is_not_loaded(affine_library, tmp_path):
    whole = affine_library.read_bytes()
    cases = [
        (b"", "not a library"),
        (build(AFFINE).SerializeToString(), "not a library"),
        (whole[:40], "truncated"),
        (whole[:-1], "truncated"),
        (whole[:18] + b"\xf3\0" + whole[20:], "another architecture"),
        (Path(eddyc._native.__file__).read_bytes(), "not compiled by eddyc"),
    ]
    for contents, reason in cases:
        (tmp_path / "bad.so").write_bytes(contents)
        with pytest.raises(eddyc.LoadError, match=rf"bad\.so.*{reason}"):
            eddyc.load(tmp_path / "bad.so")
    with pytest.raises(eddyc.LoadError, match="not a library"):
        eddyc.load(tmp_path)
    with pytest.raises(FileNotFoundError):
        eddyc.load(tmp_path / "absent.so")


def test_bad_options(affine_library):
    with pytest.raises(eddyc.LoadError, match="at most 1024"):
        eddyc.load(affine_library, threads=2000)
    with pytest.raises(ValueError, match="seed cannot be -1"):
        eddyc.load(affine_library, seed=-1)
    with pytest.raises(TypeError, match="did you mean 'threads'"):
        eddyc.load(affine_library, thread=2)


def test_weight_file(split, tmp_path):
    assert_same(product_of(eddyc.load(split)), PRODUCT)
    moved = split.with_suffix(".bin").rename(tmp_path / "moved")
    assert_same(product_of(eddyc.load(split, weights=moved)), PRODUCT)
    with pytest.raises(FileNotFoundError, match=r"split\.bin"):
        eddyc.load(split)
    moved.write_bytes(moved.read_bytes()[:-1])
    with pytest.raises(eddyc.LoadError, match="moved': it is truncated") as caught:
        eddyc.load(split, weights=moved)
    assert caught.value.status == eddyc.Status.INVALID_WEIGHTS


def test_damaged_weights(split):
    weights = split.with_suffix(".bin")
    weights.write_bytes(weights.read_bytes()[:64].ljust(weights.stat().st_size, b"\0"))
    with pytest.raises(eddyc.LoadError, match="damaged"):
        eddyc.load(split)
    assert_same(product_of(eddyc.load(split, trust_weights=True)), 0 * PRODUCT)


@pytest.mark.parametrize("protocol", [2, 4, 5])
def test_pickle_needs_no_file(split, protocol):
    model = eddyc.load(split, memory_limit=1 << 20)
    shutil.rmtree(split.parent)
    for _ in range(2):
        model = pickle.loads(pickle.dumps(model, protocol))
        assert_same(product_of(model), PRODUCT)
    with pytest.raises(eddyc.RunError) as caught:
        model.run(None, {**FEED, "samples": ramp(100_000, 3)})
    assert caught.value.status == eddyc.Status.MEMORY_LIMIT


def test_a_pickle_in_the_layout_of_version_0_1(split):
    def file(path):
        holding = b"cbuiltins\ngetattr\n(ceddyc._files\nOpenFile\nVholding\ntR"
        return (
            holding + b"(B" + path.stat().st_size.to_bytes(4, "little") + path.read_bytes() + b"tR"
        )

    files, options = file(split) + file(split.with_suffix(".bin")), b"(Vthreads\nI2\nd"
    stored = b"\x80\x03ceddyc._model\nModel\n(" + files + options + b"tR."
    assert_same(product_of(pickle.loads(stored)), PRODUCT)


def test_pickle_out_of_band(split):
    buffers = []
    small = pickle.dumps(eddyc.load(split), 5, buffer_callback=buffers.append)
    assert len(small) < 500
    assert_same(product_of(pickle.loads(small, buffers=buffers)), PRODUCT)


def test_multiprocessing(split):
    model = eddyc.load(split)
    shutil.rmtree(split.parent)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert_same(pool.apply(model.run, (["product"], FEED)), [PRODUCT])
        with pytest.raises(eddyc.InputError, match="no value"):
            pool.apply(model.run, (None, {}))


def test_unloading_releases_everything(split):
    def held():
        mapped = Path("/proc/self/maps").read_text()
        counts = [len(list(Path("/proc/self", kind).iterdir())) for kind in ("fd", "task")]
        return counts, mapped.count(split.parent.name), mapped.count("memfd:eddyc")

    gc.collect()
    before = held()
    model = copy.deepcopy(eddyc.load(split, threads=2))
    assert held() != before
    del model
    assert held() == before


def test_running_needs_no_llvm_and_no_onnx(affine_library):
    script = """
        import sys, eddyc
        model = eddyc.load(sys.argv[1])
        print(model.run(["picked"], {"samples": [[0, 0, 0]], "row": 0})[0])
        print(open("/proc/self/maps").read(), *sys.modules)"""
    result, _, loaded = python(script, affine_library).partition("\n")
    assert result == "[0. 0. 0. 0.]"
    assert "affine.so" in loaded
    assert not [word for word in ("libLLVM", "libMLIR", "protobuf", " onnx") if word in loaded]
