"""ONNX's standard backend interface. The module itself can be passed as the backend."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper
from onnx.backend import base

import eddyc

__all__ = [
    "Backend",
    "BackendRep",
    "is_compatible",
    "prepare",
    "run_model",
    "run_node",
    "supports_device",
]


class BackendRep(base.BackendRep):
    def __init__(self, model: eddyc.Model, declared_inputs: Sequence[str] = ()) -> None:
        self.model = model
        self._declared_inputs = list(declared_inputs)
        self._input_names = [port.name for port in model.get_inputs()]
        self._outputs = base.namedtupledict("Outputs", [port.name for port in model.get_outputs()])

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Takes a mapping, a list in the inputs' order, or the only input.

        The list has either all of the bound inputs or none.
        """
        is_long = isinstance(inputs, list | tuple) and len(inputs) > len(self._input_names)
        has_bound = is_long and len(inputs) == len(self._declared_inputs)
        names = self._declared_inputs if has_bound else self._input_names
        return self._outputs(*self.model.run(None, _by_name(inputs, names)))


class Backend(base.Backend):
    @classmethod
    def supports_device(cls, device: str) -> bool:
        return device.partition(":")[0] == "CPU"

    @classmethod
    def is_compatible(cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> bool:
        """Judges only the device, so that a test suite reports a refused model and skips none."""
        return cls.supports_device(device)

    @classmethod
    def prepare(cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> BackendRep:
        """The keywords are those of `eddyc.compile`."""
        if not cls.supports_device(device):
            raise eddyc.CompileError(f"the backend has no device '{device}'")
        # ONNX's test runner hands its tolerances on.
        options = {name: value for name, value in kwargs.items() if name not in ("rtol", "atol")}
        graph = model.graph if isinstance(model, onnx.ModelProto) else onnx.GraphProto()
        initialized = {tensor.name for tensor in graph.initializer}
        declared = [info.name for info in graph.input if info.name not in initialized]
        return BackendRep(eddyc.compile(model, **options), declared)

    @classmethod
    def run_node(
        cls,
        node: onnx.NodeProto,
        inputs: Any,
        device: str = "CPU",
        outputs_info: Sequence[tuple[np.dtype[Any], tuple[int, ...]]] | None = None,
        **kwargs: Any,
    ) -> tuple[Any, ...]:
        """Infers the outputs' types, so `outputs_info` is not needed."""
        feed = _by_name(inputs, [name for name in node.input if name])
        version = kwargs.pop("opset_version", None) or _latest_opset(node.domain)
        graph = helper.make_graph(
            [node],
            node.op_type,
            [helper.make_value_info(name, _type_of(value)) for name, value in feed.items()],
            [helper.make_empty_tensor_value_info(name) for name in node.output if name],
        )
        versions = {"": _latest_opset(""), node.domain: version}
        opsets = [helper.make_opsetid(*entry) for entry in versions.items()]
        return cls.run_model(helper.make_model(graph, opset_imports=opsets), feed, device, **kwargs)


def _by_name(inputs: Any, names: list[str]) -> Mapping[str, Any]:
    if isinstance(inputs, Mapping):
        return inputs
    values = inputs if isinstance(inputs, list | tuple) else [inputs]
    if len(values) != len(names):
        raise eddyc.InputError(f"the model has {len(names)} inputs, but was given {len(values)}")
    return dict(zip(names, values, strict=True))


def _latest_opset(domain: str) -> int:
    versions = (s.since_version for s in onnx.defs.get_all_schemas() if s.domain == domain)
    return max(versions, default=1)


def _type_of(value: Any) -> onnx.TypeProto:
    if isinstance(value, list):
        if not value:
            raise eddyc.InputError("an empty sequence has no element type; use run_model")
        item = _type_of(value[0])
        item.tensor_type.ClearField("shape")
        return helper.make_sequence_type_proto(item)
    array = np.asarray(value)
    return helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)


is_compatible = Backend.is_compatible
prepare = Backend.prepare
run_model = Backend.run_model
run_node = Backend.run_node
supports_device = Backend.supports_device
