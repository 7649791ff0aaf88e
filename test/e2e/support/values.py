"""A model's inputs and outputs: arrays, lists for sequences, dicts for maps, None for no value."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

RTOL = 1e-4
ATOL = 1e-5


def convert(value, declared):
    """Gives a value the element type of a TypeProto."""
    if declared.HasField("optional_type"):
        return None if value is None else convert(value, declared.optional_type.elem_type)
    if declared.HasField("sequence_type"):
        return [convert(item, declared.sequence_type.elem_type) for item in value]
    return np.asarray(value, helper.tensor_dtype_to_np_dtype(declared.tensor_type.elem_type))


def typed(values, infos):
    return [convert(value, info.type) for value, info in zip(values, infos, strict=True)]


def to_proto(value, info):
    if info.type.HasField("optional_type"):
        return numpy_helper.from_optional(value, info.name)
    if info.type.HasField("sequence_type"):
        return numpy_helper.from_list(value, info.name)
    return numpy_helper.from_array(value, info.name)


def load(path, info):
    if info.type.HasField("optional_type"):
        return numpy_helper.to_optional(onnx.OptionalProto.FromString(path.read_bytes()))
    if info.type.HasField("sequence_type"):
        return numpy_helper.to_list(onnx.SequenceProto.FromString(path.read_bytes()))
    return numpy_helper.to_array(onnx.load_tensor(path))


def save_all(folder, kind, values, infos):
    """Writes the `input_K.pb` or `output_K.pb` files of an ONNX test data set."""
    folder.mkdir(parents=True, exist_ok=True)
    for k, (value, info) in enumerate(zip(typed(values, infos), infos, strict=True)):
        (folder / f"{kind}_{k}.pb").write_bytes(to_proto(value, info).SerializeToString())


def load_all(folder, kind, infos):
    return [load(folder / f"{kind}_{k}.pb", info) for k, info in enumerate(infos)]


def assert_same(got, want, rtol=RTOL, atol=ATOL, where="output"):
    """Types, shapes and integers must be equal, and floats close."""
    if want is None or got is None:
        assert got is want, f"{where}: got {got}, expected {want}"
    elif isinstance(want, dict):
        assert list(got) == list(want), f"{where}: the keys {list(got)}, expected {list(want)}"
        assert_same(np.array([*got.values()]), np.array([*want.values()]), rtol, atol, where)
    elif isinstance(want, list):
        assert len(got) == len(want), f"{where}: {len(got)} items, expected {len(want)}"
        for k, (got_item, want_item) in enumerate(zip(got, want, strict=True)):
            assert_same(got_item, want_item, rtol, atol, f"{where}[{k}]")
    else:
        assert (got.dtype, got.shape) == (want.dtype, want.shape), (
            f"{where}: {got.dtype}{list(got.shape)}, expected {want.dtype}{list(want.shape)}"
        )
        if "float" in want.dtype.name:
            np.testing.assert_allclose(
                got.astype(np.float64), want.astype(np.float64), rtol, atol, err_msg=where
            )
        else:
            np.testing.assert_array_equal(got, want, err_msg=where)
