"""The .npy and .pb files that the command line reads and writes."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from support import values
from support.eddyc import compile_model, eddyc, eddyc_error
from support.models import build, ramp

TYPES = "float double float16 bfloat16 bool int8 int16 int32 int64 uint8 uint16 uint32 uint64"
X = ramp(2, 3, 4)


def identity(declared):
    return build(f"({declared} x) => ({declared} y) {{ y = Identity(x) }}")


@pytest.fixture(scope="module")
def cube(tmp_path_factory):
    return compile_model(identity("float[a, b, c]"), tmp_path_factory.mktemp("cube")).path


def echo(library, file):
    eddyc("run", library, "--input", f"x={file}", "--output-dir", file.parent)
    return numpy_helper.to_array(onnx.load_tensor(file.parent / "output_0.pb"))


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize(
    "array",
    [X, np.asfortranarray(X), X.astype(">f4"), np.asfortranarray(X.astype(">f4")), X[:, :0]],
    ids=["plain", "fortran", "big_endian", "both", "empty"],
)
def test_npy_as_people_save_it(cube, tmp_path, array, version):
    path = tmp_path / "gain=2 é.NPY"
    with path.open("wb") as file:
        np.lib.format.write_array(file, array, version)
    values.assert_same(echo(cube, path), array.astype(np.float32))


def test_npy_without_dimensions(compiled, tmp_path):
    np.save(tmp_path / "x.npy", np.int64(-7))
    values.assert_same(echo(compiled(identity("int64")).path, tmp_path / "x.npy"), np.array(-7))
    values.assert_same(np.load(tmp_path / "output_0.npy"), np.array(-7))


@pytest.mark.parametrize("name", TYPES.split())
def test_every_type_in_typed_fields_and_npy(compiled, tmp_path, name):
    code = TensorProto.DataType.Value(name.upper())
    array = np.array([0, 1, -100]).astype(helper.tensor_dtype_to_np_dtype(code))
    library = compiled(identity(f"{name}[3]")).path
    onnx.save_tensor(helper.make_tensor("x", code, [3], array), tmp_path / "input_0.pb")
    values.assert_same(echo(library, tmp_path / "input_0.pb"), array, 0, 0)
    assert "ok" in eddyc("verify", library, "--data", tmp_path)
    if name == "bfloat16":
        assert not (tmp_path / "output_0.npy").exists()
    else:
        values.assert_same(np.load(tmp_path / "output_0.npy"), array, 0, 0)
        values.assert_same(echo(library, tmp_path / "output_0.npy"), array, 0, 0)


@pytest.mark.parametrize(
    ("declared", "examples"),
    [
        ("seq(float[n])", [[], [ramp(2), ramp(0), ramp(5)]]),
        ("optional(float[n])", [None, ramp(3)]),
        ("optional(seq(float[n]))", [None, [ramp(2), ramp(1)]]),
    ],
)
def test_sequences_and_optionals(compiled, declared, examples):
    library = compiled(identity(declared))
    library.check([(example,) for example in examples], lambda x: [x])
    assert "float32[1]" in eddyc("run", library.path)


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (X.astype(np.float64), "input 'x' must be float32, but is float64"),
        (X[0], "input 'x' must have shape [a, b, c], but has [3, 4]"),
        (np.array(["text"]), "but is string"),
        (np.array([{}]), "dtype '|O'"),
        (np.zeros(2, "f4,f4"), "descr"),
    ],
)
def test_unfit_array(cube, tmp_path, array, message):
    np.save(tmp_path / "x.npy", array)
    assert message in eddyc_error("run", cube, "--input", f"x={tmp_path}/x.npy")


@pytest.mark.parametrize(
    ("tensor", "message"),
    [
        (helper.make_tensor("x", TensorProto.STRING, [1], [b"text"]), "but is string"),
        (helper.make_tensor("x", TensorProto.INT4, [3], [1, 2, 3]), "but is int4"),
        (helper.make_tensor("x", TensorProto.COMPLEX64, [1], [1j]), "but is complex64"),
        (TensorProto(data_type=1, dims=[2**62, 4]), "impossible"),
        (TensorProto(data_type=1, dims=[-1]), "impossible"),
        (TensorProto(data_type=1, dims=[2], float_data=[1]), "4 bytes, but float32[2] needs 8"),
        (TensorProto(data_type=99), "99"),
        (numpy_helper.from_list([X]), "cannot read"),
    ],
)
def test_unfit_protobuf(cube, tmp_path, tensor, message):
    (tmp_path / "input_0.pb").write_bytes(tensor.SerializeToString())
    assert message in eddyc_error("run", cube, "--data", tmp_path)


@pytest.mark.parametrize("length", [0, 3, 6, 7, 9, 40, 128, 150])
def test_truncated_npy(cube, tmp_path, length):
    path = tmp_path / "x.npy"
    np.save(path, X)
    path.write_bytes(path.read_bytes()[:length])
    assert f"cannot read '{path}' for 'x'" in eddyc_error("run", cube, "--input", f"x={path}")


def test_missing_inputs(compiled, tmp_path):
    library = compiled(build("(float a, float b) => (float y) { y = Add(a, b) }")).path
    np.save(tmp_path / "a.npy", np.float32(1))
    assert "for 'b'" in eddyc_error("run", library, "--input", f"a={tmp_path}/a.npy")
    assert "no input 'A' (did you mean 'a'?); its inputs are: 'a', 'b'" in eddyc_error(
        "run", library, "--input", "A=x"
    )
    assert "input_0.pb" in eddyc_error("run", library, "--data", tmp_path)
