from collections.abc import Sequence
from typing import Any

# The name, ONNX's element type, the type of its maps' keys or 0, whether it is a sequence, whether
# it is optional, and the size and name of each dimension.
_Port = tuple[str, int, int, bool, bool, list[tuple[int, str]]]

version: str

class Termination:
    requested: bool

class Session:
    def __init__(self, path: bytes, prefix: str, weights: bytes, **options: int) -> None: ...
    def note(self) -> str: ...
    def inputs(self) -> list[_Port]: ...
    def outputs(self) -> list[_Port]: ...
    def run(
        self,
        output_names: Sequence[str] | None,
        feed: dict[str, Any],
        termination: Termination | None,
        /,
    ) -> list[Any]: ...
    def cancel(self) -> None: ...
