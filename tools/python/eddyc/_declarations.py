"""What an ONNX file declares, read without the package `onnx` and without touching the weights."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, Self

from eddyc._values import _ELEMENT_TYPES, Port

_NO_VERSION = 2**63 - 1
_VARINT, _LENGTH = 0, 2
_FIXED_BYTES = {1: 8, 5: 4}


@dataclass(frozen=True)
class ModelMetadata:
    producer_name: str = ""
    graph_name: str = ""
    graph_description: str = ""
    domain: str = ""
    description: str = ""
    version: int = _NO_VERSION
    custom_metadata_map: dict[str, str] = field(default_factory=dict)

    @classmethod
    def _from_description(cls, metadata: dict[str, Any]) -> Self:
        same = {name: item for name, item in metadata.items() if name in cls.__annotations__}
        return cls(**same, custom_metadata_map=dict(metadata.get("metadata_props", {})))


@dataclass(frozen=True)
class DeclaredPort:
    port: Port
    has_rank: bool = True
    denotations: tuple[str, ...] = ()


@dataclass(frozen=True)
class Declarations:
    metadata: ModelMetadata
    inputs: list[DeclaredPort]
    initialized_inputs: list[DeclaredPort]
    outputs: list[DeclaredPort]
    ir_version: int


class _Message:
    """A protobuf message's fields by number. As in protobuf, one that occurs twice is merged."""

    def __init__(self, *parts: memoryview) -> None:
        self.numbers: dict[int, int] = {}
        self.strings: dict[int, list[memoryview]] = defaultdict(list)
        for part in parts:
            self._read(part)

    def _read(self, data: memoryview) -> None:
        at, end = 0, len(data)
        while at < end:
            tag, at = _varint(data, at)
            number, kind = divmod(tag, 8)
            if kind == _LENGTH:
                size, at = _varint(data, at)
                self.strings[number].append(data[at : at + size])
                at += size
            elif kind == _VARINT:
                value, at = _varint(data, at)
                self.numbers[number] = value - (value >> 63 << 64)
            else:
                at += _FIXED_BYTES[kind]
        if at > end:
            raise IndexError

    def has(self, number: int) -> bool:
        return bool(self.strings[number])

    def text(self, number: int, errors: str = "surrogateescape") -> str:
        return str(self.strings[number][-1], "utf-8", errors) if self.has(number) else ""

    def child(self, number: int) -> "_Message":
        return _Message(*self.strings[number])

    def children(self, number: int) -> list["_Message"]:
        return [_Message(part) for part in self.strings[number]]


def _varint(data: memoryview, at: int) -> tuple[int, int]:
    if (value := data[at]) < 128:
        return value, at + 1
    value = 0
    for index, byte in enumerate(data[at : at + 10]):
        value |= (byte & 127) << 7 * index
        if byte < 128:
            return value, at + index + 1
    raise IndexError


def read_declarations(contents: memoryview) -> Declarations | None:
    """None for what is not a binary model. The numbers are those of the fields in onnx.proto."""
    try:
        model = _Message(contents)
        graph = model.child(7)
        tensors = graph.children(5) + [sparse.child(1) for sparse in graph.children(15)]
        initializers = {tensor.text(8) for tensor in tensors}
        inputs = [_port(info) for info in graph.children(11)]
        declarations = Declarations(
            metadata=_metadata(model, graph),
            inputs=[each for each in inputs if each.port.name not in initializers],
            initialized_inputs=[each for each in inputs if each.port.name in initializers],
            outputs=[_port(info) for info in graph.children(12)],
            ir_version=model.numbers.get(1, 0),
        )
    except (LookupError, RecursionError):
        return None
    return declarations if model.has(7) else None


def _metadata(model: _Message, graph: _Message) -> ModelMetadata:
    return ModelMetadata(
        producer_name=model.text(2, "replace"),
        graph_name=graph.text(2, "replace"),
        graph_description=graph.text(10, "replace"),
        domain=model.text(4, "replace"),
        description=model.text(6, "replace"),
        version=model.numbers.get(5, _NO_VERSION),
        custom_metadata_map={
            entry.text(1, "replace"): entry.text(2, "replace") for entry in model.children(14)
        },
    )


def _port(info: _Message) -> DeclaredPort:
    declared = info.child(2)
    # An optional tensor has the shape of its tensor, and a sequence has none.
    tensor = (declared.child(9).child(1) if declared.has(9) else declared).child(1)
    dims = tensor.child(2).children(1)
    shape = [dim.numbers[1] if dim.numbers.get(1, -1) >= 0 else dim.text(2) or None for dim in dims]
    return DeclaredPort(
        Port(info.text(1), _type_text(declared), shape),
        has_rank=tensor.has(2),
        denotations=tuple(dim.text(3) for dim in dims),
    )


def _type_text(declared: _Message) -> str:
    if declared.has(4):
        return f"seq({_type_text(declared.child(4).child(1))})"
    if declared.has(9):
        return f"optional({_type_text(declared.child(9).child(1))})"
    if declared.has(5):
        entries = declared.child(5)
        return f"map({_element_text(entries)},{_type_text(entries.child(2))})"
    return f"tensor({_element_text(declared.child(1))})"


def _element_text(holder: _Message) -> str:
    return _ELEMENT_TYPES.get(holder.numbers.get(1, 0), ["undefined"])[0]
