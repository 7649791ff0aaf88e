"""onnxruntime's `OrtValue` and `IOBinding`, for values in the host's memory."""

import ctypes
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from eddyc._errors import InputError, UnsupportedError, unknown_name
from eddyc._settings import RunOptions
from eddyc._values import _ELEMENT_TYPES, dtype_of

if TYPE_CHECKING:
    from eddyc._session import InferenceSession


class OrtValue:
    """An array, which it shares with whoever gave it. An output may also be a list, or None."""

    def __init__(self, value: Any) -> None:
        self._value = value

    @classmethod
    def ortvalue_from_numpy(
        cls, array: NDArray[Any], /, device_type: str = "cpu", device_id: int = 0
    ) -> Self:
        _check_device(device_type)
        return cls(np.asarray(array, order="C"))

    @classmethod
    def ortvalue_from_numpy_with_onnx_type(
        cls, array: NDArray[Any], /, onnx_element_type: int
    ) -> Self:
        """Takes the array's bits for elements of that type."""
        return cls(np.asarray(array, order="C").view(_dtype_of_buffer(onnx_element_type)))

    @classmethod
    def ortvalue_from_shape_and_type(
        cls, shape: Sequence[int], element_type: Any, device_type: str = "cpu", device_id: int = 0
    ) -> Self:
        _check_device(device_type)
        return cls(np.zeros(shape, _dtype_of_buffer(element_type)))

    @classmethod
    def from_dlpack(cls, tensor: Any, /) -> Self:
        return cls(np.from_dlpack(tensor))

    def has_value(self) -> bool:
        return self._value is not None

    def is_tensor(self) -> bool:
        return isinstance(self._value, np.ndarray)

    def is_tensor_sequence(self) -> bool:
        return isinstance(self._value, list)

    def is_sparse_tensor(self) -> bool:
        return False

    def numpy(self) -> NDArray[Any]:
        if not isinstance(self._value, np.ndarray):
            raise InputError("this OrtValue holds no tensor")
        return self._value

    def shape(self) -> list[int]:
        return list(self.numpy().shape)

    def element_type(self) -> int:
        dtype = self.numpy().dtype
        for number in _ELEMENT_TYPES:
            if dtype_of(number) == dtype:
                return number
        raise InputError(f"ONNX has no element type {dtype}")

    def data_type(self) -> str:
        return f"tensor({_ELEMENT_TYPES[self.element_type()][0]})"

    def device_name(self) -> str:
        return "cpu"

    def data_ptr(self) -> int:
        return int(self.numpy().ctypes.data)

    def tensor_size_in_bytes(self) -> int:
        return self.numpy().nbytes

    def update_inplace(self, data: "NDArray[Any] | OrtValue") -> None:
        source, target = np.asarray(data), self.numpy()
        if (source.dtype, source.size) != (target.dtype, target.size):
            raise InputError(f"{_describe(source)} does not fit into {_describe(target)}")
        target[...] = source.reshape(target.shape)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.numpy(), dtype, copy=copy)

    def __dlpack__(self, **options: Any) -> Any:
        return self.numpy().__dlpack__(**options)

    def __dlpack_device__(self) -> Any:
        return self.numpy().__dlpack_device__()


class IOBinding:
    """Inputs are read in place. An output is copied into the buffer that is bound to it, if any."""

    def __init__(self, session: "InferenceSession") -> None:
        self._session = session
        self._inputs: dict[str, Any] = {}
        self._buffers: dict[str, OrtValue | None] = {}
        self._results: dict[str, OrtValue] = {}

    def bind_cpu_input(self, name: str, arr_on_cpu: Any) -> None:
        self._inputs[name] = arr_on_cpu

    def bind_ortvalue_input(self, name: str, ortvalue: OrtValue) -> None:
        self._inputs[name] = ortvalue._value

    def bind_input(
        self,
        name: str,
        device_type: str,
        device_id: int,
        element_type: Any,
        shape: Sequence[int],
        buffer_ptr: int,
    ) -> None:
        _check_device(device_type)
        self._inputs[name] = _array_at(buffer_ptr, element_type, shape)

    def bind_output(
        self,
        name: str,
        device_type: str = "cpu",
        device_id: int = 0,
        element_type: Any = None,
        shape: Sequence[int] | None = None,
        buffer_ptr: int | None = None,
    ) -> None:
        _check_device(device_type)
        if buffer_ptr is None:
            self._bind_buffer(name, None)
        elif element_type is None or shape is None:
            raise InputError(f"the buffer of output '{name}' needs an element_type and a shape")
        else:
            self._bind_buffer(name, OrtValue(_array_at(buffer_ptr, element_type, shape)))

    def bind_ortvalue_output(self, name: str, ortvalue: OrtValue) -> None:
        self._bind_buffer(name, ortvalue)

    def _bind_buffer(self, name: str, buffer: OrtValue | None) -> None:
        if name not in (known := [port.name for port in self._session.get_outputs()]):
            raise unknown_name("output", name, known)
        self._buffers[name] = buffer
        self._results[name] = buffer or OrtValue(None)

    def get_outputs(self) -> list[OrtValue]:
        """In the order in which they were first bound."""
        return list(self._results.values())

    def copy_outputs_to_cpu(self) -> list[Any]:
        return [v.numpy().copy() if v.is_tensor() else v._value for v in self._results.values()]

    def clear_binding_inputs(self) -> None:
        self._inputs.clear()

    def clear_binding_outputs(self) -> None:
        self._buffers.clear()
        self._results.clear()

    def synchronize_inputs(self) -> None:
        """Nothing is ever in flight."""

    synchronize_outputs = synchronize_inputs

    def _run(self, session: "InferenceSession", options: RunOptions | None) -> None:
        if session is not self._session:
            raise InputError("the binding belongs to another session")
        if not self._buffers:
            raise InputError("no output is bound")
        results = session.run(list(self._buffers), self._inputs, options)
        for (name, buffer), result in zip(self._buffers.items(), results, strict=True):
            if buffer is None:
                self._results[name] = OrtValue(result)
            elif (found := _describe(result)) != (wanted := _describe(buffer.numpy())):
                raise InputError(f"output '{name}' is {found}, but its buffer is {wanted}")
            else:
                buffer.numpy()[...] = result


def _check_device(device_type: str) -> None:
    if device_type.lower() != "cpu":
        raise UnsupportedError(f"a value cannot be bound on the device '{device_type}'")


def _describe(value: Any) -> str:
    return f"{value.dtype}{list(value.shape)}" if isinstance(value, np.ndarray) else "no tensor"


def _dtype_of_buffer(element_type: Any) -> np.dtype[Any]:
    """Takes ONNX's number or NumPy's type."""
    dtype = dtype_of(element_type) if isinstance(element_type, int) else np.dtype(element_type)
    # onnxruntime packs the elements that are narrower than a byte, and NumPy does not.
    if dtype.kind in "OSU" or dtype.name.removeprefix("u").startswith(("int2", "int4", "float4")):
        raise UnsupportedError(f"a buffer cannot hold {dtype.name}; bind an array")
    return dtype


def _array_at(address: int, element_type: Any, shape: Sequence[int]) -> NDArray[Any]:
    dtype, sizes = _dtype_of_buffer(element_type), [int(size) for size in shape]
    if not (count := math.prod(sizes)):
        return np.empty(sizes, dtype)
    if not address:
        raise InputError("the buffer's address is null")
    memory = (ctypes.c_char * (count * dtype.itemsize)).from_address(address)
    return np.frombuffer(memoryview(memory), dtype).reshape(sizes)
