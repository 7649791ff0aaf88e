"""Model files as people save them, and the external data beside them."""

import gzip
import io
import itertools
import json
import lzma
import os
import pickle
import struct
import tarfile

import onnxruntime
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


def test_a_model_in_ort_format(tmp_path):
    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath = str(tmp_path / "model.ort")
    model = build("(float x) => (float y) { y = Neg (x) }")
    onnxruntime.InferenceSession(model.SerializeToString(), options)
    for name in "model.onnx", "model.onnxtxt":
        (tmp_path / name).hardlink_to(tmp_path / "model.ort")
    for path in tmp_path.iterdir():
        assert "onnxruntime's own ORT format (.ort)" in eddyc_error("inspect", path)


def test_a_model_that_looks_like_another_format(tmp_path):
    model = build("(float x) => (float y) { y = Neg (x) }")
    model.producer_name = "ORTModule"
    assert model.SerializeToString()[4:8] == b"ORTM"
    (tmp_path / "model.onnx").write_bytes(model.SerializeToString())
    assert "arith.negf" in imported(tmp_path / "model.onnx")


def safetensors():
    header = json.dumps({"w": {"dtype": "F32", "shape": [2], "data_offsets": [0, 8]}}).encode()
    return struct.pack("<Q", len(header)) + header + ramp(2).tobytes()


def tar():
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w") as archive:
        archive.addfile(tarfile.TarInfo("model.onnx"))
    return file.getvalue()


OTHER_FORMATS = {
    "safetensors": safetensors(),
    "GGUF": b"GGUF" + struct.pack("<IQQ", 3, 0, 0),
    "TensorFlow Lite": struct.pack("<I", 28) + b"TFL3" + bytes(32),
    "pickle": pickle.dumps({"epoch": 3}),
    "HDF5": b"\x89HDF\r\n\x1a\n" + bytes(32),
    "gzip": gzip.compress(b"model"),
    "xz": lzma.compress(b"model"),
    "tar": tar(),
    "web page": b"\n\n<!DOCTYPE html>\n<html></html>",
    "XML": b'<?xml version="1.0"?><Error><Code>AccessDenied</Code></Error>',
    "JSON": b'{\n  "error": "Repository not found"\n}',
    "text, starting with 'Entry not found'": b"Entry not found\n",
}


@pytest.mark.parametrize("words", OTHER_FORMATS)
def test_other_formats(tmp_path, words):
    (tmp_path / "model.onnx").write_bytes(OTHER_FORMATS[words])
    assert words in eddyc_error("inspect", "model.onnx", cwd=tmp_path)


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


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(os.path.relpath(target, path.parent))


def put_in_cache(file, path, place):
    """Moves a file to where huggingface_hub would, if `path` is its name in a snapshot."""
    repository = next(folder for folder in path.parents if folder.name.startswith("models--"))
    key = (file.name.encode().hex() * 64)[-64:][::-1]
    shared = repository.parent / "blobs"
    chain = [path, repository / "blobs" / key, shared / key[:2] / key]
    chain = chain[: ["snapshot", "own", "shared"].index(place) + 1]
    chain[-1].parent.mkdir(parents=True, exist_ok=True)
    file.rename(chain[-1])
    for source, target in itertools.pairwise(chain):
        link(source, target)
    if place == "shared":
        (shared / ".huggingface-shared-blobs").write_text("1\n")


def cached_model(root, model_place, data_place):
    folder = root / "hub/models--a--b/snapshots/e5d1/onnx"
    write_model(root / "model.onnx", location="parts/data", offset=4)
    (root / "data").write_bytes(ramp(4).tobytes())
    put_in_cache(root / "model.onnx", folder / "model.onnx", model_place)
    put_in_cache(root / "data", folder / "parts/data", data_place)
    return folder / "model.onnx"


@pytest.mark.parametrize("data_place", ["own", "shared"])
@pytest.mark.parametrize("model_place", ["snapshot", "own", "shared"])
def test_a_cache_with_shared_blobs(tmp_path, model_place, data_place):
    assert "[5.000000e-01, -2.000000e+00]" in imported(
        cached_model(tmp_path, model_place, data_place)
    )


@pytest.mark.parametrize(
    ("changed", "target"),
    [
        ("snapshot", "token"),
        ("snapshot", "hub/models--c--d/blobs/77"),
        ("snapshot", "hub/blobs/00/0077"),
        ("blob", "token"),
        ("blob", "hub/models--c--d/blobs/77"),
    ],
)
def test_a_cache_lets_no_other_link_out(tmp_path, changed, target):
    model = cached_model(tmp_path, "shared", "shared")
    path = model.parent / "parts/data"
    path = path if changed == "snapshot" else path.parent / path.readlink()
    (tmp_path / target).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / target).write_bytes(ramp(4).tobytes())
    path.unlink()
    link(path, tmp_path / target)
    assert "outside the model's folder" in eddyc_error("inspect", model)


def test_a_store_of_shared_blobs_needs_its_marker(tmp_path):
    model = cached_model(tmp_path, "shared", "shared")
    (tmp_path / "hub/blobs/.huggingface-shared-blobs").unlink()
    assert "outside the model's folder" in eddyc_error("inspect", model)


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


@pytest.mark.parametrize(
    "location", ["./data/../data/inside.bin", "inner_link", "../model/inner_link"]
)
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
