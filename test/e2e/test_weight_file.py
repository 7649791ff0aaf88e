"""`eddyc compile --weights`: weights that are mapped from a file of their own."""

import struct
from pathlib import Path

import numpy as np
import pytest

from support import gpu, values
from support.eddyc import compile_model, eddyc, eddyc_error
from support.models import build, noise
from support.native import Context, Options, RunError

INVALID_ARGUMENT, INVALID_WEIGHTS = 1, 11
DAMAGED = "it is damaged: its checksum is wrong"
W, X = noise(256, 128), noise(3, 256, seed=1)


def product(w):
    return build("(float[N, 256] x) => (float[N, 128] y) { y = MatMul (x, w) }", w=w)


def compile_apart(folder, w):
    return compile_model(product(w), folder, "--weights", folder / "w %s.bin")


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return compile_apart(tmp_path_factory.mktemp("weights"), W)


@pytest.fixture
def contents(library):
    return library.path.with_name("w %s.bin").read_bytes()


def test_the_file_is_found_beside_the_library(library, contents):
    library.check([(X,)])
    assert struct.unpack_from("<8sQQ", contents) == (b"EDDYWGTS", 1, W.nbytes)
    assert len(contents) == 64 + W.nbytes > library.path.stat().st_size
    assert "in w %s.bin" in eddyc("inspect", library.path)


def test_the_file_may_be_elsewhere(library, contents, tmp_path):
    moved, weights = tmp_path / "moved.so", tmp_path / "renamed"
    moved.write_bytes(library.path.read_bytes())
    weights.write_bytes(contents)
    data = library.write_inputs([X])
    values.save_all(data, "output", [X @ W], library.model.graph.output)
    for command in "run", "verify", "bench":
        assert "w %s.bin': No such file" in eddyc_error(command, moved, "--data", data)
        eddyc(command, moved, "--data", data, "--weights", weights)

    with Context(moved, weights_path=bytes(weights)) as context:
        np.testing.assert_allclose(context.run(X)[0], X @ W, atol=1e-4)
        assert str(weights) in Path("/proc/self/maps").read_text()
    assert str(weights) not in Path("/proc/self/maps").read_text()


def refusal(library, path):
    with pytest.raises(RunError) as raised:
        Context(library.path, weights_path=bytes(path))
    return raised.value.status, str(raised.value)


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (lambda file: b"", "it is not a weight file"),
        (lambda file: file[64:], "it is not a weight file"),
        (lambda file: file[:40], "it is truncated"),
        (lambda file: file[:-1], "it is truncated"),
        (lambda file: file + b"\0", "it is longer than its header says"),
        (lambda file: file[:8] + b"\2" + file[9:], "its format is of another version"),
        (lambda file: file[: len(file) // 2].ljust(len(file), b"\0"), DAMAGED),
        (lambda file: file[:64] + file[80:96] + file[64:80] + file[96:], DAMAGED),
        (lambda file: file[:64] + file[72:80] + file[64:72] + file[80:], DAMAGED),
    ],
)
def test_a_damaged_file_is_refused(library, contents, tmp_path, damage, reason):
    path = tmp_path / "damaged"
    path.write_bytes(damage(contents))
    assert refusal(library, path) == (INVALID_WEIGHTS, f"cannot use the weights '{path}': {reason}")


@pytest.mark.parametrize("flags", [[], gpu.flags("host")], ids=["cpu", "gpu"])
def test_every_byte_is_checked(compiled, tmp_path, flags):
    """These weights leave a gap, and end within a word. Three threads get unequal shares."""
    gpu.driver()
    a, b = np.arange(101, dtype=np.uint8), np.arange(101, dtype=np.uint8)[::-1]
    text = "(uint8[101] x) => (uint8[101] y) { s = Add (x, a) y = Mul (s, b) }"
    path = tmp_path / "weights"
    library = compiled(build(text, a=a, b=b), "--weights", path, *flags)
    whole = path.read_bytes()
    assert len(whole) == 64 + 128 + 101
    with Context(library.path, threads=3) as context:
        assert (context.run(a)[0] == (a + a) * b).all()
    for at in range(len(whole)):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 1 << at % 8]) + whole[at + 1 :])
        with pytest.raises(RunError) as raised:
            Context(library.path, threads=1 + at % 3)
        assert raised.value.status == INVALID_WEIGHTS


def test_trusted_weights_are_not_read(library, contents, tmp_path):
    path = tmp_path / "zeros"
    path.write_bytes(contents[:64].ljust(len(contents), b"\0"))
    with Context(library.path, weights_path=bytes(path), trust_weights=1) as context:
        assert not context.run(X)[0].any()


def test_the_weights_of_a_like_model_are_refused(library, tmp_path):
    other = W.copy()
    other[-1, -1] += 1
    compile_apart(tmp_path, other)
    status, message = refusal(library, tmp_path / "w %s.bin")
    assert status == INVALID_WEIGHTS and "written for another library" in message
    assert "Is a directory" in refusal(library, tmp_path)[1]


def test_a_library_with_its_own_weights_takes_no_file(compiled, tmp_path):
    whole = compiled(product(W))
    assert refusal(whole, tmp_path / "any")[0] == INVALID_ARGUMENT
    assert "is a model" in eddyc_error("run", tmp_path / "model.onnx", "--weights", "w", status=2)


def test_options_are_at_least_those_of_the_oldest_header(library):
    with Context(library.path, struct_size=Options.gpu.offset) as context:
        np.testing.assert_allclose(context.run(X)[0], X @ W, atol=1e-4)
    with pytest.raises(RunError, match="struct_size is 72"):
        Context(library.path, struct_size=72)


def test_a_failed_compile_changes_no_file(tmp_path):
    compile_apart(tmp_path, W)
    model, library, weights = (tmp_path / name for name in ("model.onnx", "model.so", "w %s.bin"))
    model.write_bytes(product(2 * W).SerializeToString())
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    for output, weight_file, reason in [
        (library, model, "not a weight file"),
        (library, tmp_path / "model.h", "another output"),
        (library, tmp_path / "absent" / "w", "cannot write"),
        (tmp_path / "absent" / "model.so", weights, "cannot write"),
    ]:
        assert reason in eddyc_error("compile", model, "-o", output, "--weights", weight_file)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before
