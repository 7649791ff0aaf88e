"""Model files as people save them, and the external data beside them."""

import pytest

from support.eddyc import eddyc, eddyc_error
from support.models import build, ramp, set_external

SOURCES = {
    ".onnxtxt": """# Négation, with a comment that must end at its line.
<ir_version: 8, opset_import: ["" : 18]>
main (float x) => (float y) {
    y = Neg (x)
}
""",
    ".mlir": """// Négation, with a comment that must end at its line.
func.func @main(%x: f32) -> f32 {
    %y = arith.negf %x : f32
    return %y : f32
}
""",
}


def imported(path):
    return eddyc("compile", path, "--emit", "import")


@pytest.mark.parametrize("suffix", SOURCES)
def test_line_ends_marks_and_file_names(tmp_path, suffix):
    text = SOURCES[suffix]
    clean, other = tmp_path / f"clean{suffix}", tmp_path / f"modèle (2){suffix.upper()}"
    clean.write_bytes(text.encode())
    expected = imported(clean)
    for variant in "\ufeff" + text.replace("\n", "\r\n"), text.replace("\n", "\r"):
        other.write_bytes(variant.encode())
        assert imported(other) == expected


@pytest.mark.parametrize("suffix", SOURCES)
@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text.encode() + b"\0", "line 6, column 1: there is a NUL byte"),
        (lambda text: f"\x1b[32m{text}".encode(), "line 1, column 1: there is a terminal's colour"),
        (lambda text: text.replace(" = ", "\xa0= ").encode(), "the character U+00A0"),
        (lambda text: text.encode("utf-16"), "saved as UTF-16"),
    ],
    ids=["nul", "colours", "hard_space", "utf16"],
)
def test_the_cause_of_unreadable_text(tmp_path, suffix, change, message):
    path = tmp_path / f"model{suffix}"
    path.write_bytes(change(SOURCES[suffix]))
    error = eddyc_error("inspect", path)
    assert str(path) in error and message in error


def test_a_carriage_return_in_a_string_is_data(tmp_path):
    path = tmp_path / "model.onnxtxt"
    text = SOURCES[".onnxtxt"].replace("(float y)", "(string y)")
    path.write_bytes(text.replace("Neg (x)", 'Constant <value_string = "a\rb"> ()').encode())
    assert r'"a\rb"' in eddyc("run", path)


def test_a_number_out_of_range_has_its_line(tmp_path):
    path = tmp_path / "model.onnxtxt"
    path.write_text(SOURCES[".onnxtxt"].replace("Neg (x)", "Constant <value_float = 1e99> ()"))
    error = eddyc_error("inspect", path)
    assert "line: 4" in error and "out of range" in error


def test_text_under_the_wrong_extension(tmp_path):
    (tmp_path / "model.onnx").write_text(SOURCES[".onnxtxt"].split("\n", 1)[1])
    assert ".onnxtxt" in eddyc_error("inspect", tmp_path / "model.onnx")


def write_model(path, **external):
    """It returns its one weight."""
    model = build("() => (float[2] y) { y = Identity (w) }", w=ramp(2))
    set_external(model.graph.initializer[0], **external)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(model.SerializeToString())
    return path


def test_a_hugging_face_cache(tmp_path):
    write_model(tmp_path / "blobs/1f3a", location="model.onnx_data", offset=4, length=8)
    (tmp_path / "blobs/77c0").write_bytes(ramp(4).tobytes())
    snapshot = tmp_path / "snapshots/e5d1/onnx"
    snapshot.mkdir(parents=True)
    (snapshot / "model.onnx").symlink_to("../../../blobs/1f3a")
    (snapshot / "model.onnx_data").symlink_to("../../../blobs/77c0")
    assert "{0.5, -2}" in eddyc("run", snapshot / "model.onnx")
    assert "-2.0" in eddyc("compile", "model.onnx", "--emit", "import", cwd=snapshot)


@pytest.fixture
def folder(tmp_path):
    """Has sound data, and links to more that lies outside, in a folder whose name starts alike."""
    for name in "model/data/inside.bin", "model2/outside.bin":
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_bytes(ramp(4).tobytes())
    (tmp_path / "model/inner_link").symlink_to("data/inside.bin")
    (tmp_path / "model/file_link").symlink_to("../model2/outside.bin")
    (tmp_path / "model/folder_link").symlink_to("../model2")
    return tmp_path / "model"


@pytest.mark.parametrize("location", ["./data/../data/inside.bin", "inner_link"])
def test_external_data_within_the_folder(folder, location):
    assert "-2.0" in imported(write_model(folder / "model.onnx", location=location, offset=8))


@pytest.mark.parametrize(
    ("external", "message"),
    [
        ({"location": "data/../../model2/outside.bin"}, "outside the model's folder"),
        ({"location": "{folder}/data/inside.bin"}, "is an absolute path"),
        ({"location": "file_link"}, "outside the model's folder"),
        ({"location": "folder_link/outside.bin"}, "outside the model's folder"),
        ({"location": "data"}, "is not a file"),
        ({"location": "inner_link\0.txt"}, "no valid location"),
        ({}, "no valid location"),
        ({"location": "inner_link", "offset": 12}, "8 bytes at offset 12 go past the end"),
        ({"location": "inner_link", "offset": 2**64 - 4}, "go past the end"),
        ({"location": "inner_link", "offset": -4}, "'-4', which is not a size"),
        ({"location": "inner_link", "length": 16}, "16 bytes, but its type and shape need 8"),
    ],
)
def test_unsound_external_data(folder, external, message):
    external = {key: str(value).format(folder=folder) for key, value in external.items()}
    error = eddyc_error("inspect", write_model(folder / "model.onnx", **external))
    assert "tensor 'w'" in error and message in error
