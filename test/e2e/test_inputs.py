"""Which value reaches which input: by name or number, past an initializer, or not at all."""

import json
import zipfile

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from support import native
from support.eddyc import attempt, compile_model, eddyc, eddyc_error
from support.models import build, ramp

SCALED = """(float[1] gain = {2}, float[2] a, float[2] b) => (float[2] y, float[2] d) {
    d = Sub (a, b)
    y = Mul (d, gain)
}"""
A, B, FIVE = np.float32([4, 7]), np.float32([1, 2]), np.float32([5])
BY_DEFAULT = "y: float32[2] {6, 10}\nd: float32[2] {3, 5}\n"
BY_FIVE = "y: float32[2] {15, 25}\nd: float32[2] {3, 5}\n"


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return compile_model(build(SCALED), tmp_path_factory.mktemp("scaled")).path


@pytest.fixture
def model(library):
    return library.with_suffix(".onnx")


def data_set(folder, *tensors, role="input"):
    folder.mkdir(exist_ok=True)
    for number, (name, array) in enumerate(tensors):
        onnx.save_tensor(numpy_helper.from_array(array, name), folder / f"{role}_{number}.pb")
    return folder


def archive(folder, *unnamed, **arrays):
    np.savez(folder / "data.npz", *unnamed, **arrays)
    return folder / "data.npz"


def description(*arguments):
    return json.loads(eddyc("inspect", *arguments, "--format", "json"))


@pytest.mark.parametrize(
    "tensors",
    [
        [("b", B), ("a", A)],
        [("", A), ("", B)],
        [("first", A), ("b", B)],
        [("b", A), ("b", B)],
        [("gain", np.float32([2])), ("b", B), ("a", A)],
    ],
    ids=["swapped", "unnamed", "foreign", "all_alike", "with_the_default"],
)
def test_tensors_go_by_their_names_or_else_their_numbers(library, tmp_path, tensors):
    assert eddyc("run", library, "--data", data_set(tmp_path, *tensors)) == BY_DEFAULT


@pytest.mark.parametrize(
    ("tensors", "words"),
    [
        ([("b", B), ("", A)], "are both for 'b'"),
        ([("b", B)], "nothing is given for 'a'"),
        ([("a", A), ("b", B), ("gain", FIVE)], "compile the model with --feed gain"),
        ([("", FIVE), ("", A), ("", B)], "those are: 'gain'"),
        ([("a", A), ("b", B), ("gian", FIVE)], "input_2.pb' is for no input"),
    ],
)
def test_no_tensor_is_ignored(library, tmp_path, tensors, words):
    assert words in eddyc_error("run", library, "--data", data_set(tmp_path, *tensors))


def test_sequences_and_optionals_go_by_their_names(compiled, tmp_path):
    text = """(seq(float[n]) s, optional(float[n]) o, float[n] x) => (int64 count, bool has) {
        count = SequenceLength (s)
        has = OptionalHasElement (o)
    }"""
    data_set(tmp_path, ("x", A))
    (tmp_path / "input_1.pb").write_bytes(numpy_helper.from_list([A, B], "s").SerializeToString())
    printed = eddyc("run", compiled(build(text)).path, "--data", tmp_path)
    assert printed == "count: int64[] {2}\nhas: bool[] {false}\n"


def test_verify_uses_each_data_set_s_own_values_and_names(model, tmp_path):
    folders = []
    for name, gain in ("five", 5), ("default", None), ("three", 3):
        given = [("gain", np.float32([gain]))] if gain else []
        folders.append(data_set(tmp_path / name, *given, ("a", A), ("b", B)))
        data_set(folders[-1], ("d", A - B), ("y", (A - B) * (gain or 2)), role="output")
    assert eddyc("verify", model, "--data", *folders).count("ok") == 3


def test_a_model_takes_a_value_in_place_of_an_initializer(library, model, tmp_path):
    np.save(tmp_path / "gain.npy", FIVE)
    given = "--input", archive(tmp_path, a=A, b=B), "--input", f"gain={tmp_path}/gain.npy"
    assert eddyc("run", model, *given) == BY_FIVE
    assert "--feed gain" in eddyc_error("bench", library, *given)


def test_feed_makes_an_input_of_it(compiled, tmp_path):
    path = compiled(build(SCALED), "--feed", "gain").path
    with native.Context(path) as context:
        assert context.run(FIVE, A, B)[0].tolist() == [15, 25]
    assert eddyc("run", path, "--data", data_set(tmp_path, ("", A), ("", B), ("", FIVE))) == BY_FIVE
    assert "initialized_inputs" not in description(path)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--shape gain=3", "does not fit its initializer, of shape [1]; --feed"),
        ("--feed gian", "did you mean 'gain'?"),
        ("--feed gain --bind gain=1", "both name it"),
    ],
)
def test_refused_flags(model, flags, words):
    assert words in eddyc_error("inspect", model, *flags.split())


def test_a_bound_input_takes_only_its_value(compiled, tmp_path):
    path = compiled(build(SCALED), "--bind", "gain=5", "--bind", "b=1,2").path
    assert eddyc("run", path, "--input", archive(tmp_path, a=A, b=B, gain=FIVE)) == BY_FIVE
    assert "'b' is bound to another" in eddyc_error(
        "run", path, "--data", archive(tmp_path, a=A, b=A)
    )
    overruled = attempt("run", path, "--data", data_set(tmp_path, ("a", A), ("b", A)))
    assert overruled.stdout == BY_FIVE and "the bound value is used" in overruled.stderr
    data_set(tmp_path, ("a", A), ("gain", -FIVE))
    assert "'gain' is bound to another" in eddyc_error("run", path, "--data", tmp_path)


def test_the_description_of_constant_inputs_and_metadata(compiled, tmp_path):
    text = """(float[n, 3] w, float16[2] h, uint64 u, string[k] s, float8e4m3fn f, bool[1] on = {1})
        => (float[n, 3] w) {}"""
    proto = build(text, opset=21, ir=10, w=ramp(6, 3))
    proto.producer_name, proto.doc_string, proto.model_version = "maker", 'a "b"\n\0', 3
    helper.set_model_props(proto, {"größe": "1", "raw": "#"})
    source = tmp_path / "model.onnx"
    source.write_bytes(proto.SerializeToString().replace(b"\x01#", b"\x01\xff"))
    bindings = "h=0.1", f"u={2**64 - 1}", "s=x,y", "f=3.1"
    eddyc("compile", source, "-o", tmp_path / "m.so", *(f"--bind={text}" for text in bindings))
    described = description(tmp_path / "m.so")
    assert described["metadata"] == {
        "producer_name": "maker",
        "graph_name": "main",
        "description": 'a "b"\n\0',
        "version": 3,
        "ir_version": 10,
        "metadata_props": {"größe": "1", "raw": "\ufffd"},
    }
    large, small = described["initialized_inputs"]
    assert large == {"name": "w", "type": "float32[n, 3]", "element_type": 1, "shape": ["n", 3]}
    assert small["value"] == {"shape": [1], "elements": ["1"]}
    assert [bound["value"] for bound in described["bound_inputs"]] == [
        {"shape": [2], "elements": [repr(float(np.float16(0.1)))]},
        {"shape": [], "elements": [str(2**64 - 1)]},
        {"shape": [2], "elements": ["x", "y"]},
        {"shape": [], "elements": ["3"]},
    ]


def test_any_single_element_is_a_scalar(compiled):
    text = "(int64 rate, seq(float) s, float[1] v) => (int64 rate, seq(float) s) {}"
    one = np.float32([1])
    with native.Context(compiled(build(text)).path) as context:
        for shape in (), (1,), (1, 1):
            rate, items = context.run(np.full(shape, 16000), [one], one)
            assert (rate.tolist(), items[0].tolist()) == (16000, 1)
        for shape in (0,), (1, 2):
            with pytest.raises(native.RunError, match=r"'rate' must have shape \[\]"):
                context.run(np.full(shape, 16000), [], one)
        with pytest.raises(native.RunError, match=r"'v' must have shape \[1\]"):
            context.run(np.int64(1), [], one[0])


def test_shape_gives_a_declared_scalar_any_rank(compiled):
    library = compiled(build("(float x) => (float y) { y = Neg (x) }"), "--shape", "x=?x2")
    library.check([(ramp(3, 2),)])


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("is_zip64", [False, True])
def test_npz_as_numpy_saves_it(library, tmp_path, monkeypatch, save, is_zip64):
    if is_zip64:
        monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 1)
    path = tmp_path / "a b=é.npz"
    save(path, b=B, a=A.astype(">f4"), y=2 * (A - B), d=A - B)
    assert eddyc("run", library, "--input", path) == BY_DEFAULT
    assert eddyc("run", library, "--input", f"a={path}", "--input", f"b={path}") == BY_DEFAULT
    assert "ok" in eddyc("verify", library, "--data", path)


def test_npz_without_the_inputs_names(library, tmp_path):
    assert eddyc("run", library, "--data", archive(tmp_path, A, B)) == BY_DEFAULT
    np.savez(tmp_path / "only.npz", anything=B)
    given = "--input", archive(tmp_path, A), "--input", f"b={tmp_path}/only.npz"
    assert eddyc("run", library, *given) == BY_DEFAULT


@pytest.mark.parametrize(
    ("arrays", "command", "words"),
    [
        ({"a": A}, "run --data {}", "has no array for the input 'b'"),
        ({"a": A, "b": B, "gian": FIVE}, "run --input {}", "did you mean 'gain'?"),
        ({"a": A, "b": B}, "verify --data {}", "has no array for the output 'y'"),
        ({"a": A, "b": B}, "run --input {0} {0}", "are both for 'a'"),
        ({"p": A, "q": B}, "run --input a={0} b={0}", "its arrays are: 'p', 'q'"),
        ({"a": A, "b": np.array([{}])}, "run --data {}", "the array 'b' of"),
    ],
)
def test_unfit_npz(library, tmp_path, arrays, command, words):
    subcommand, *flags = command.format(archive(tmp_path, **arrays)).split()
    assert words in eddyc_error(subcommand, library, *flags)


def test_damaged_npz(library, tmp_path):
    path = archive(tmp_path, a=A, b=B)
    whole = path.read_bytes()
    path.write_bytes(whole[:-30])
    assert "not a whole .npz archive" in eddyc_error("run", library, "--data", path)
    path.write_bytes(whole.replace(B.tobytes(), A.tobytes()))
    assert "CRC" in eddyc_error("run", library, "--data", path)
