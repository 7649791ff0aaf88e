"""ONNX's types in NumPy's terms, and the inputs that the extension cannot lend as they are."""

import importlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from eddyc._errors import InputError

# By ONNX's number: the name in ONNX's type strings, and the dtype's module and name.
_ELEMENT_TYPES = {
    1: ("float", "numpy", "float32"),
    2: ("uint8", "numpy", "uint8"),
    3: ("int8", "numpy", "int8"),
    4: ("uint16", "numpy", "uint16"),
    5: ("int16", "numpy", "int16"),
    6: ("int32", "numpy", "int32"),
    7: ("int64", "numpy", "int64"),
    8: ("string", "numpy", "object_"),
    9: ("bool", "numpy", "bool_"),
    10: ("float16", "numpy", "float16"),
    11: ("double", "numpy", "float64"),
    12: ("uint32", "numpy", "uint32"),
    13: ("uint64", "numpy", "uint64"),
    16: ("bfloat16", "ml_dtypes", "bfloat16"),
    17: ("float8e4m3fn", "ml_dtypes", "float8_e4m3fn"),
    18: ("float8e4m3fnuz", "ml_dtypes", "float8_e4m3fnuz"),
    19: ("float8e5m2", "ml_dtypes", "float8_e5m2"),
    20: ("float8e5m2fnuz", "ml_dtypes", "float8_e5m2fnuz"),
    21: ("uint4", "ml_dtypes", "uint4"),
    22: ("int4", "ml_dtypes", "int4"),
    23: ("float4e2m1", "ml_dtypes", "float4_e2m1fn"),
    24: ("float8e8m0", "ml_dtypes", "float8_e8m0fnu"),
    25: ("uint2", "ml_dtypes", "uint2"),
    26: ("int2", "ml_dtypes", "int2"),
}


@dataclass(frozen=True)
class Port:
    """An input or output, with the fields of onnxruntime's `NodeArg`."""

    name: str
    type: str
    """As in "tensor(float)", "optional(seq(tensor(int64)))" or "map(string,tensor(float))"."""
    shape: list[int | str | None]
    """A size, a name or None for each dimension. Empty for a sequence, a map or an open rank."""

    @classmethod
    def _from_library(
        cls,
        name: str,
        element: int,
        key: int,
        sequence: bool,
        optional: bool,
        dims: list[tuple[int, str]],
    ) -> Self:
        text = f"tensor({_ELEMENT_TYPES[element][0]})"
        text = f"map({_ELEMENT_TYPES[key][0]},{text})" if key else text
        text = f"seq({text})" if sequence else text
        text = f"optional({text})" if optional else text
        shape = [size if size >= 0 else label or None for size, label in dims]
        return cls(name, text, [] if sequence else shape)

    @classmethod
    def _from_description(cls, entry: Mapping[str, Any]) -> Self:
        """For a bound input, or one that has an initializer."""
        element, *_ = _ELEMENT_TYPES.get(entry["element_type"], ("undefined",))
        return cls(entry["name"], f"tensor({element})", list(entry.get("shape", [])))


class _WrongType(Exception):
    """Says what a value is or holds."""


def dtype_of(element: int) -> np.dtype[Any]:
    _, module, name = _ELEMENT_TYPES[element]
    dtype: np.dtype[Any] = np.dtype(getattr(importlib.import_module(module), name))
    return dtype


def to_dense_array(value: Any, name: str, element: int) -> NDArray[Any]:
    """Gives a row-major array of the element type. Strings become `bytes` in a new array."""
    if value is None:
        raise InputError(f"no value is given for input '{name}'")
    dtype = dtype_of(element)
    try:
        return _to_strings(value) if dtype.kind == "O" else _to_numbers(value, dtype)
    except _WrongType as found:
        wanted = "string" if dtype.kind == "O" else dtype.name
        raise InputError(f"input '{name}' must be {wanted}, but {found}") from None
    except (BufferError, OverflowError, RuntimeError, TypeError, ValueError) as error:
        raise InputError(f"input '{name}' cannot be read as a tensor: {error}") from error


def to_vectors(value: Any, name: str, key: int, element: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """Gives a map's keys and its values."""
    if value is None:
        raise InputError(f"no value is given for input '{name}'")
    if not isinstance(value, Mapping):
        raise InputError(f"input '{name}' takes a dict for each map, not {type(value).__name__}")
    return _to_vector(list(value), name, key), _to_vector(list(value.values()), name, element)


def holds_value(given: Any, entry: Mapping[str, Any]) -> bool:
    """Whether `given` is known to be what a bound or initialized input was compiled with."""
    if "value" not in entry:
        return False
    array = to_dense_array(given, entry["name"], entry["element_type"])
    shape, texts = entry["value"]["shape"], entry["value"]["elements"]
    if (list(array.shape) != shape) if shape else (array.size != 1):
        return False
    if array.dtype.kind == "O":
        return bool(np.all(array.ravel() == _to_strings(texts)))
    is_float = "float" in array.dtype.name
    known = np.array([float(text) if is_float else int(text) for text in texts], array.dtype)
    return array.tobytes() == np.broadcast_to(known, array.size).tobytes()


def _to_vector(items: list[Any], name: str, element: int) -> NDArray[Any]:
    vector = to_dense_array(items, name, element)
    if vector.size != len(items):
        raise InputError(f"the keys and values of input '{name}' must be single numbers or strings")
    return vector.reshape(-1)


def _to_strings(value: Any) -> NDArray[np.object_]:
    texts = np.array(value, object, order="C")
    flat = texts.reshape(-1)
    for index, text in enumerate(flat):
        if not isinstance(text, str | bytes):
            raise _WrongType(f"holds {type(text).__name__}")
        flat[index] = text.encode(errors="surrogateescape") if isinstance(text, str) else text
    return texts


def _to_numbers(value: Any, dtype: np.dtype[Any]) -> NDArray[Any]:
    if hasattr(value, "__dlpack__") and not isinstance(value, np.ndarray):
        value = np.from_dlpack(value)
    array = np.asarray(value)
    if isinstance(value, list | tuple | int | float) and not isinstance(value, np.generic):
        return _convert_untyped(value, array, dtype)
    if array.dtype.name != dtype.name:
        raise _WrongType(f"is {array.dtype.name}")
    return np.asarray(array, dtype, order="C")


def _convert_untyped(value: Any, guess: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    """Python's numbers take the input's type. A float may be rounded, and nothing else changed."""
    if guess.dtype.kind in "cSUO":
        raise _WrongType(f"holds {guess.dtype.name}")
    array = np.asarray(value, dtype, order="C")
    if "float" not in dtype.name and not np.array_equal(array, guess):
        raise _WrongType("holds a number that this type lacks")
    return array
