"""The libraries of one session.

onnxruntime lets a run decide some things that eddyc must know when it compiles: the rank of an
input that declares none, and whether an input that has an initializer is fed. Each choice is
compiled when it first occurs.
"""

import os
import threading
import time
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from eddyc._compiler import compile_cached, split_options
from eddyc._declarations import Declarations, DeclaredPort, read_declarations
from eddyc._errors import CompileError, InvalidProtobuf, NoSuchFile
from eddyc._files import OpenFile, changed_since
from eddyc._model import Model


class Choice(NamedTuple):
    fed_initializers: tuple[str, ...] = ()
    ranks: tuple[tuple[str, int], ...] = ()


class Source:
    """The model as it was when the session began, although its file may be removed or replaced."""

    def __init__(self, model: str | bytes) -> None:
        self.start_ns = time.time_ns()
        if isinstance(model, bytes):
            self.model: Path | bytes = model
            return
        self.model = Path(model).absolute()
        try:
            self._file = OpenFile.open(self.model)
        except OSError as error:
            raise NoSuchFile(f"cannot read '{model}': {error.strerror}") from None
        self._written_ns = self._file.status().st_mtime_ns

    def contents(self) -> memoryview:
        return memoryview(self.model) if isinstance(self.model, bytes) else self._file.contents()

    def original(self) -> Path | bytes:
        if isinstance(self.model, bytes):
            return self.model
        status = self._file.status()
        if status.st_mtime_ns != self._written_ns:
            raise CompileError(f"'{self.model}' has changed since the session began")
        is_in_place = self.model.exists() and os.path.samestat(self.model.stat(), status)
        return self.model if is_in_place else bytes(self.contents())

    def check_external_data(self, names: list[str]) -> None:
        if isinstance(self.model, Path) and changed_since(self.start_ns, self.model.parent, names):
            raise CompileError(f"the data of '{self.model}' has changed since the session began")


class Variants:
    def __init__(self, source: Source, options: dict[str, Any], shows_warnings: bool) -> None:
        self.source = source
        self.external_data: list[str] = []
        given = {name: value for name, value in options.items() if value is not None}
        self._flags, self._for_loading = split_options(given)
        if isinstance(name := self._flags.get("feed"), str):
            self._flags["feed"] = [name]
        self._shows_warnings = shows_warnings
        self._models: dict[Choice, Model] = {}
        self._lock = threading.Lock()

    def declarations(self) -> Declarations:
        if declared := read_declarations(self.source.contents()):
            return declared
        # It is ONNX's text or MLIR, or the compiler will say what else it is.
        try:
            model = self.get(Choice())
        except CompileError as error:
            raise InvalidProtobuf(str(error)) from None
        groups = model.get_inputs(), model.get_overridable_initializers(), model.get_outputs()
        inputs, initialized, outputs = ([*map(DeclaredPort, ports)] for ports in groups)
        return Declarations(model.get_modelmeta(), inputs, initialized, outputs, ir_version=4)

    def fix_shapes(self, shapes: Mapping[str, Any]) -> None:
        """The session's own keyword `shape` has the last word."""
        if shapes:
            self._flags["shape"] = {**shapes, **self._flags.get("shape", {})}
            self._models.clear()

    def named_by(self, *keywords: str) -> set[str]:
        """The inputs that these keywords of the session decide, so that a run does not."""
        return {name for keyword in keywords for name in self._flags.get(keyword, ())}

    def get(self, choice: Choice) -> Model:
        if model := self._models.get(choice):
            return model
        with self._lock:
            if choice not in self._models:
                self._models[choice] = self._compile(choice)
            return self._models[choice]

    def _compile(self, choice: Choice) -> Model:
        shapes = {name: [None] * rank for name, rank in choice.ranks}
        flags = self._flags | {
            "shape": {**self._flags.get("shape", {}), **shapes},
            "feed": [*self._flags.get("feed", ()), *choice.fed_initializers],
        }
        result = compile_cached(self.source.original(), flags)
        model = Model(result.library, None, self._for_loading)
        self.external_data = model._external_data
        if choice != Choice():  # That one is compiled as the session begins.
            self.source.check_external_data(self.external_data)
        for text in result.warnings if self._shows_warnings else ():
            warnings.warn(text, stacklevel=1)
        return model
