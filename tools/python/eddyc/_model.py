"""A loaded model."""

import operator
import os
import threading
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypedDict, Unpack

from eddyc import _native
from eddyc._declarations import ModelMetadata
from eddyc._errors import Error, InputError, LoadError, suggestion
from eddyc._files import OpenFile, read_description
from eddyc._settings import RunOptions
from eddyc._stream import Stream, Tokens
from eddyc._values import Port, holds_value

FilePath = str | os.PathLike[str]
_DEVICES = "cpu", "cuda"


class Options(TypedDict, total=False):
    """The fields of `eddy_options`. Zero is the default of each number."""

    threads: int
    seed: int
    memory_limit: int
    iteration_limit: int
    depth_limit: int
    gpu: int
    trust_weights: bool
    output_device: Literal["cpu", "cuda"]


class Model:
    """What `compile` and `load` give. Threads may share it, and it pickles with its weights."""

    def __init__(self, library: OpenFile, weights: OpenFile | None, options: Options) -> None:
        numbers = {name: _checked_option(name, value) for name, value in options.items()}
        try:
            description = read_description(library.contents())
        except ValueError as error:
            raise LoadError(f"cannot load '{library.path}': {error}") from None
        if not weights and "weight_file" in description:
            weights = OpenFile.open(library.path.with_name(description["weight_file"]))
        self._arguments = library, weights, options
        self._metadata: dict[str, Any] = description.get("metadata", {})
        self._external_data: list[str] = description.get("external_data", [])
        self._initialized = {
            entry["name"]: entry for entry in description.get("initialized_inputs", [])
        }
        bound = {entry["name"]: entry for entry in description.get("bound_inputs", [])}
        self._constants = self._initialized | bound
        self._session = _open_session(library, description["prefix"], weights, numbers)
        self._is_stateful = "states" in description
        self._is_generator = "generator" in description
        # The state that `run` goes on from, if the model has any.
        self._own_stream = (
            _native.Stream(self._session, None, None) if description.get("states") else None
        )
        self._turn = threading.Lock()
        if note := self._session.note():
            warnings.warn(note, stacklevel=3)

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, self._arguments

    def __repr__(self) -> str:
        inputs, outputs = (
            ", ".join(port.name for port in ports)
            for ports in (self.get_inputs(), self.get_outputs())
        )
        return f"<eddyc.Model ({inputs}) -> ({outputs})>"

    def get_inputs(self) -> list[Port]:
        """Without those that have an initializer or were bound."""
        return [Port._from_library(*port) for port in self._session.inputs()]

    def get_outputs(self) -> list[Port]:
        return [Port._from_library(*port) for port in self._session.outputs()]

    def get_overridable_initializers(self) -> list[Port]:
        """The inputs that have an initializer. `compile(feed=[...])` lets a run feed them."""
        return [Port._from_description(entry) for entry in self._initialized.values()]

    def get_modelmeta(self) -> ModelMetadata:
        return ModelMetadata._from_description(self._metadata)

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        run_options: RunOptions | None = None,
    ) -> list[Any]:
        """Gives the named outputs, or all for None: each an array, a list of arrays or None."""
        if self._own_stream is None:
            return self._run_on(None, output_names, input_feed, run_options)
        with self._turn:
            return self._run_on(self._own_stream, output_names, input_feed, run_options)

    def stream(self, seed: int | None = None) -> Stream:
        """A fresh state of one's own, for a generator or a model compiled with `state`."""
        if not self._is_stateful:
            raise InputError("the model has no state; compile it with state={OUTPUT: INPUT}")
        return Stream(self, _native.Stream(self._session, seed, None))

    def generate(self, prompt: Any, /, *, seed: int | None = None, **options: Any) -> Tokens:
        """As `Stream.generate`, on a new stream."""
        if options.get("resume"):
            raise InputError("there is no sequence to resume; keep a stream() for that")
        return self.stream(seed).generate(prompt, **options)

    def _run_on(
        self,
        stream: _native.Stream | None,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        run_options: RunOptions | None,
    ) -> list[Any]:
        if run_options is not None and not isinstance(run_options, RunOptions):
            raise TypeError(f"run_options must be eddyc's RunOptions, not {run_options!r}")
        if isinstance(output_names, str):
            raise TypeError(f"output_names must be a list, such as [{output_names!r}]")
        feed = input_feed if type(input_feed) is dict else dict(input_feed)
        if self._constants and not self._constants.keys().isdisjoint(feed):
            feed = self._without_constants(feed)
        termination = None if run_options is None else run_options._termination
        return self._session.run(output_names, feed, termination, stream)

    def _without_constants(self, feed: dict[str, Any]) -> dict[str, Any]:
        """An input that was compiled in may be fed the value that it has."""
        for name in self._constants.keys() & feed.keys():
            entry, given = self._constants[name], feed[name]
            if given is None or ("value" in entry and holds_value(given, entry)):
                continue
            if name in self._initialized:
                advice = f"compile with feed=[{name!r}], or use an InferenceSession"
                raise InputError(f"input '{name}' is fixed at its initializer; {advice}")
            raise InputError(
                f"input '{name}' was bound to another value when the model was compiled"
            )
        return {name: value for name, value in feed.items() if name not in self._constants}

    def cancel(self) -> None:
        """Makes the runs in progress raise `RunError`, at their next large kernel or loop trip."""
        self._session.cancel()


def load(path: FilePath, *, weights: FilePath | None = None, **options: Unpack[Options]) -> Model:
    """Loads a compiled library. `weights` names its weight file, if that is not beside it."""
    library = OpenFile.open(Path(path))
    return Model(library, None if weights is None else OpenFile.open(Path(weights)), options)


def _checked_option(name: str, value: Any) -> int:
    if name not in Options.__optional_keys__:
        raise TypeError(f"there is no option '{name}'{suggestion(name, Options.__annotations__)}")
    if name == "output_device":
        if value not in _DEVICES:
            raise ValueError(f"output_device is 'cpu' or 'cuda', not {value!r}")
        return _DEVICES.index(value)
    number = operator.index(value)
    if not 0 <= number < (2**31 if name == "gpu" else 2**64):
        raise ValueError(f"{name} cannot be {number}")
    return number


def _open_session(
    library: OpenFile, prefix: str, weights: OpenFile | None, options: dict[str, int]
) -> _native.Session:
    path = library.path_for_loader()
    # A thread's context maps the weights when it is first needed, which may be much later.
    weights_path = os.fsencode(weights.lasting_path) if weights else b""
    try:
        return _native.Session(os.fsencode(path), prefix, weights_path, **options)
    except Error as error:
        reason = str(error).removeprefix(f"{path}: ")
        if weights:
            reason = reason.replace(str(weights.lasting_path), str(weights.path))
        raise LoadError(f"cannot load '{library.path}': {reason}", error.status) from None
