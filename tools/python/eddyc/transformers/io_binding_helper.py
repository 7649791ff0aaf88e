"""From a port's type, such as "tensor(float)", to NumPy's and PyTorch's."""

import importlib
from typing import Any

from eddyc._values import _ELEMENT_TYPES, dtype_of

_ELEMENTS = {f"tensor({name})": number for number, (name, _, _) in _ELEMENT_TYPES.items()}


class TypeHelper:
    @staticmethod
    def ort_type_to_numpy_type(ort_type: str) -> Any:
        if ort_type not in _ELEMENTS:
            raise ValueError(f"{ort_type} is not the type of a tensor")
        return dtype_of(_ELEMENTS[ort_type]).type

    @staticmethod
    def ort_type_to_torch_type(ort_type: str) -> Any:
        name = TypeHelper.ort_type_to_numpy_type(ort_type).__name__
        return getattr(importlib.import_module("torch"), name)
