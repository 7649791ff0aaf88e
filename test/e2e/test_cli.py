"""The subcommands, their flags and their exit statuses."""

import json
import re
import shutil

import numpy as np
import onnx
import pytest

from support import values
from support.eddyc import attempt, compile_model, eddyc, eddyc_error
from support.models import build, ramp

SCALE = """(float gain, float[rows, 3] x) => (float[rows, 3] y, int64[2] shape) {
    y = Mul(x, gain)
    shape = Shape(x)
}"""
X = ramp(2, 3)


@pytest.fixture(scope="module")
def scale(tmp_path_factory):
    return compile_model(build(SCALE), tmp_path_factory.mktemp("scale"))


@pytest.fixture
def source(scale):
    return scale.path.with_suffix(".onnx")


def data_set(library, y, shape=(2, 3), x=X):
    folder = library.write_inputs([2, x])
    values.save_all(folder, "output", [y, shape], library.model.graph.output)
    return folder


def listing(folder):
    return sorted(path.name for path in folder.iterdir())


def input_types(*args):
    described = json.loads(eddyc("inspect", *args, "--format", "json"))
    return {port["name"]: port["type"] for port in described["inputs"]}


def test_version_and_help():
    assert re.fullmatch(r"eddyc \d+\.\d+\.\d+\n", eddyc("--version"))
    for command in ("compile", "run", "verify", "bench", "inspect", "operators"):
        assert command in eddyc("--help")
        assert f"Examples:\n  eddyc {command} " in eddyc(command, "--help")


@pytest.mark.parametrize(
    ("arguments", "word"),
    [
        ("", "subcommand"),
        ("transmogrify", "transmogrify"),
        ("complie model.onnx -o out.so", "did you mean 'compile'"),
        ("compile", "MODEL"),
        ("compile model.onnx -o out.so --emit import --summary", "--summary"),
        ("compile model.onnx", "-o"),
        ("compile model.onnx -o out.h", ".so"),
        ("compile model.onnx -o model.onnx --emit import", "overwrite"),
        ("compile model.onnx -o out.so --name 2fast", "2fast"),
        ("compile model.onnx -o out.so --name eddy", "reserved"),
        ("compile model.onnx -o out.so --shape x=2y3", "x=2y3"),
        ("compile model.onnx -o out.so --shape x", "--shape"),
        ("compile model.onnx -o out.so --dim rows=-2", "rows=-2"),
        ("compile model.onnx -o out.so --dim rows=1 --dim rows=2", "twice"),
        ("compile model.onnx --emit nothing", "nothing"),
        ("run model.so --threads 0", "--threads"),
        ("run model.so --input x.npy", "NAME=FILE"),
        ("run model.so --input x=x.npy --data .", "--data"),
        ("run model.so --dim rows=1", "compiled already"),
        ("verify model.so", "--data"),
        ("verify model.so --data . --atol nan", "tolerance"),
        ("bench model.so --iterations 0", "--iterations"),
        ("inspect model.so --format png", "png"),
    ],
)
def test_bad_command_line(scale, arguments, word):
    assert word in eddyc_error(*arguments.split(), status=2, cwd=scale.path.parent)


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        ("run model.so --input gian=g.npy", "gain"),
        ("run model.so --input X=x.npy", "x"),
        ("run model.so --input y=x.npy", None),
        ("inspect model.onnx --bind gains=1", "gain"),
        ("inspect model.onnx --shape picture=1x3", None),
        ("inspect model.onnx --dim row=1", "rows"),
    ],
)
def test_suggestion_for_a_mistyped_name(scale, arguments, hint):
    message = eddyc_error(*arguments.split(), cwd=scale.path.parent)
    assert re.findall(r"did you mean '(.*?)'", message) == ([hint] if hint else [])


def test_output_does_not_depend_on_where_it_goes(scale, source, tmp_path):
    library = tmp_path / "grüße 100%" / "other name.so"
    library.parent.mkdir()
    eddyc("compile", source, "-o", library, "--soname", "$ORIGIN/model.so", env={"PATH": ""})
    assert listing(library.parent) == ["other name.h", "other name.so"]
    for suffix in (".so", ".h"):
        assert (
            library.with_suffix(suffix).read_bytes() == scale.path.with_suffix(suffix).read_bytes()
        )


def test_failed_compile_changes_nothing(source, tmp_path):
    (tmp_path / "out.so").write_text("earlier")
    (tmp_path / "out.h").mkdir()
    assert "out.h" in eddyc_error("compile", source, "-o", tmp_path / "out.so")
    assert "pentium9" in eddyc_error("compile", source, "-o", tmp_path / "out.so", "--cpu=pentium9")
    assert "absent/out.so" in eddyc_error("compile", source, "-o", tmp_path / "absent/out.so")
    assert listing(tmp_path) == ["out.h", "out.so"]
    assert (tmp_path / "out.so").read_text() == "earlier"


def test_emit_prints_or_writes(source, tmp_path):
    text = eddyc("compile", source, "--emit", "import")
    assert "func.func" in text
    assert eddyc("compile", source, "--emit", "import", "-o", tmp_path / "out.mlir") == ""
    assert listing(tmp_path) == ["out.mlir"]
    assert (tmp_path / "out.mlir").read_text() == text


def test_flags_narrow_the_signature(source):
    assert input_types(source) == {"gain": "float32[]", "x": "float32[rows, 3]"}
    assert input_types("--shape", "x=5x3", source)["x"] == "float32[5, 3]"
    assert input_types(source, "--dim", "rows=4", "--bind", "gain=2") == {"x": "float32[4, 3]"}


def test_bound_inputs_keep_their_place_in_a_data_set(scale, source):
    folder = data_set(scale, X * 3)
    assert "ok" in eddyc("verify", source, "--bind", "gain=3", "--data", folder)


def test_run_prints_and_saves(scale, tmp_path):
    out = tmp_path / "new" / "folder"
    printed = eddyc("run", scale.path, "--data", data_set(scale, X), "--output-dir", out)
    assert printed == "y: float32[2, 3] {-2.5, 1, -4, -0.5, 3, -2}\nshape: int64[2] {2, 3}\n"
    values.assert_same(np.load(out / "output_0.npy"), X * 2)
    values.assert_same(np.load(out / "output_1.npy"), np.array([2, 3]))
    assert onnx.load_tensor(out / "output_0.pb").name == "y"


def test_random_inputs_are_seeded(scale, source):
    done = attempt("run", scale.path)
    assert "random" in done.stderr and "float32[1, 3]" in done.stdout
    assert done.stdout == eddyc("run", source)


def test_bench_makes_random_inputs(scale):
    assert "random" in attempt("bench", scale.path, "--iterations", 1).stderr


def test_verify_reports_the_worst_element(scale):
    wrong = X * 2
    wrong[0, 1] += 0.25
    wrong[1, 1] += 0.5
    good, bad = data_set(scale, X * 2), data_set(scale, wrong)
    done = attempt("verify", scale.path, "--data", bad, good)
    assert done.returncode == 1
    assert done.stdout.startswith(f"{good}: ok")
    assert "'y': 2 of 6 elements differ; the worst, at [1, 1], is 3, expected 3.5" in done.stderr
    assert "ok" in eddyc("verify", scale.path, "--data", bad, "--atol", 0.5)
    assert "ok" in eddyc("verify", scale.path, "--data", bad, "--rtol", 0.21, "--atol", 0)


def test_no_tolerance_excuses_shapes_integers_or_special_values(scale):
    def message(*args, **options):
        folder = data_set(scale, *args, **options)
        return attempt("verify", scale.path, "--data", folder, "--atol", 9, "--rtol", 9).stderr

    special = np.array([[np.nan, np.inf, -np.inf]] * 2)
    assert message(special, x=special) == ""
    assert "4 of 6" in message(-special, x=special)
    assert "6 of 6" in message(special)
    assert "6 of 6" in message(X, x=special)
    assert "is float32[2, 3], expected float32[3, 2]" in message(X.T)
    assert "is 3, expected 4" in message(X * 2, shape=(2, 4))


def test_bench(scale):
    report = json.loads(eddyc("bench", scale.path, "--iterations", 7, "--threads", 2, "--json"))
    assert (report["iterations"], report["threads"]) == (7, 2)
    assert 0 < report["min_us"] <= report["median_us"] <= report["p90_us"]
    assert report["start_up_us"] > 0
    assert report["resident_bytes"] > 0
    assert "over 3 calls" in eddyc("bench", scale.path, "--iterations", 3)


def test_what_is_not_an_artifact_is_not_loaded(scale, tmp_path):
    foreign = shutil.copy(np._core._multiarray_umath.__file__, tmp_path / "foreign.so")
    assert "not compiled by eddyc" in eddyc_error("run", foreign)
    (tmp_path / "cut.so").write_bytes(scale.path.read_bytes()[:5000])
    assert "cut.so" in eddyc_error("run", tmp_path / "cut.so")
    assert "absent.so" in eddyc_error("run", tmp_path / "absent.so")
    assert "not a model" in eddyc_error("compile", scale.path, "-o", tmp_path / "again.so")
