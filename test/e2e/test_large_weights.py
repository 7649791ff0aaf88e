"""Weights that are too large for the compiler to hold: its memory, and what it makes of them."""

import os
import re

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from bench.weight_memory import KINDS, peak_bytes, small_integers, write_model
from support.eddyc import EDDYC, Library, eddyc, eddyc_error
from support.installed import output_of
from support.models import build, noise

WEIGHT_BYTES = 24 << 20
# These take no path that the others miss.
ONLY_IN_BENCHMARK = ["fp32, one weight", "int8, QLinearMatMul", "int8, dequantised for Conv"]


@pytest.fixture(scope="module")
def least_peak(tmp_path_factory):
    """For a model with next to no weights, some of them computed."""
    folder, kind = tmp_path_factory.mktemp("small"), KINDS["int8, dequantised"]
    write_model(kind, 10_000, folder)
    return peak_bytes(EDDYC, kind, folder)


@pytest.mark.parametrize("name", [name for name in KINDS if name not in ONLY_IN_BENCHMARK])
def test_memory_and_results(name, least_peak, tmp_path):
    kind = KINDS[name]
    size = write_model(kind, WEIGHT_BYTES, tmp_path)
    assert peak_bytes(EDDYC, kind, tmp_path) - least_peak < 2.2 * WEIGHT_BYTES

    library = tmp_path / kind.outputs[1]
    if library.suffix != ".so":
        whole = ["-Wl,--whole-archive", library, "-Wl,--no-whole-archive"]
        library = library.with_suffix(".so")
        output_of("clang-22", "-shared", *whole, "-lm", "-o", library)
    x = small_integers((1, size), "float32", seed=99)
    Library(onnx.load(tmp_path / "model.onnx"), library).check([(x,)], atol=1e-4)


def test_without_a_temporary_file(tmp_path):
    """Weights go to the heap if the folder refuses them, and the library comes out the same."""
    write_model(KINDS["int8, one dequantised weight"], 6 << 20, tmp_path)
    hook = tmp_path / "hook.so"
    no_room = "int posix_fallocate(int f, long at, long size) { return size >> 24 ? 28 : 0; }"
    output_of("clang-22", "-shared", "-fPIC", "-xc", "-", "-o", hook, input=no_room)
    (tmp_path / "tmp").mkdir()
    libraries = []
    for extra in {}, {"LD_PRELOAD": hook}:
        environment = os.environ | {"TMPDIR": tmp_path / "tmp"} | extra
        eddyc("compile", "model.onnx", "-o", "model.so", cwd=tmp_path, env=environment)
        libraries.append((tmp_path / "model.so").read_bytes())
    assert libraries[0] == libraries[1]
    assert not list((tmp_path / "tmp").iterdir())


def product(seed):
    text = "(float[1, 70] x) => (float[1, 30] y) { y = MatMul (x, w) }"
    return build(text, w=noise(70, 30, seed=seed))


@pytest.mark.parametrize("strip", ["strip", "llvm-strip-22"])
def test_a_stripped_library_keeps_its_weights(compiled, strip):
    library = compiled(product(0))
    assert os.access(library.path, os.X_OK)
    output_of(strip, "--keep-section=.eddy.plan", library.path)
    library.check([(noise(1, 70),)])


def test_the_build_id_depends_on_the_weights(compiled):
    notes = [output_of("llvm-readelf-22", "-n", compiled(product(seed)).path) for seed in (0, 1)]
    assert len({re.search("Build ID: (.+)", text)[1] for text in notes}) == 2


def typed(element, shape):
    """A model that returns a weight from the typed field for `element`, and that weight."""
    code = getattr(onnx.TensorProto, element)
    dtype = onnx.helper.tensor_dtype_to_np_dtype(code)
    weight = (noise(*shape) * 3).clip(-8, 7).astype(np.int64).astype(dtype)
    result = "double" if element == "DOUBLE" else "float"
    to = getattr(onnx.TensorProto, result.upper())
    model = build(f"() => ({result}{list(shape)} y) {{ y = Cast <to = {to}> (w) }}", opset=21)
    model.graph.initializer.append(onnx.helper.make_tensor("w", code, shape, weight.flatten()))
    return model, weight


@pytest.mark.parametrize(
    "element", ["DOUBLE", "INT64", "UINT32", "UINT64", "INT16", "BFLOAT16", "BOOL", "INT4"]
)
def test_long_typed_fields(check, element):
    model, weight = typed(element, (301, 499))
    check(model, [()], lambda: (weight.astype(np.float64),))


def length_delimited(field, contents):
    size, encoded = len(contents), b""
    while size > 127:
        encoded, size = encoded + bytes([size & 127 | 128]), size >> 7
    return bytes([field << 3 | 2]) + encoded + bytes([size]) + contents


def with_encoded_weight(model, tensor):
    return model.SerializeToString() + length_delimited(7, length_delimited(5, tensor))


def test_a_typed_field_in_several_parts(tmp_path):
    weight = noise(4000)
    model = build("() => (float[4000] y) { y = Neg (w) }")
    tensor = numpy_helper.from_array(weight, "w")
    tensor.ClearField("raw_data")
    parts = [length_delimited(4, part.tobytes()) for part in np.split(weight, [10, 2000])]
    path = tmp_path / "model.onnx"
    path.write_bytes(with_encoded_weight(model, tensor.SerializeToString() + b"".join(parts)))
    Library(model, path).check([()], lambda: (-weight,))


@pytest.mark.parametrize(
    ("field", "contents", "message"),
    [
        (7, b"\1" * 4999, "it holds 4999 elements, but its shape needs 5000"),
        (7, b"\1" * 5000 + b"\x80", "one of its elements is corrupt"),
        (9, b"\1" * 5000, "it holds 5000 bytes, but its type and shape need 40000"),
        (4, b"\1" * 40000, "it holds 0 elements"),
    ],
    ids=["short", "unfinished", "raw", "wrong_field"],
)
def test_a_long_field_that_does_not_fit(tmp_path, field, contents, message):
    model = build("() => (int64[5000] y) { y = Neg (w) }")
    tensor = onnx.TensorProto(name="w", dims=[5000], data_type=onnx.TensorProto.INT64)
    encoded = tensor.SerializeToString() + length_delimited(field, contents)
    (tmp_path / "model.onnx").write_bytes(with_encoded_weight(model, encoded))
    assert f"tensor 'w': {message}" in eddyc_error("inspect", tmp_path / "model.onnx")
