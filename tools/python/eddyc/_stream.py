"""A model's state from run to run, and a generator's tokens one by one."""

import sys
import threading
import weakref
from collections.abc import Generator, Mapping, Sequence
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any

from eddyc import _native
from eddyc._errors import InputError, unknown_name
from eddyc._settings import RunOptions
from eddyc._values import Port

if TYPE_CHECKING:
    from eddyc._model import Model

Tokens = Generator[int, None, None]


class Stream:
    """What `Model.stream` gives. One thread at a time may use it."""

    def __init__(self, model: "Model", native: _native.Stream) -> None:
        self._model, self._native = model, native
        self._tokens: weakref.ref[Tokens] | None = None

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        run_options: RunOptions | None = None,
    ) -> list[Any]:
        """As `Model.run`. A run that fails leaves the state as it was."""
        return self._model._run_on(self._idle(), output_names, input_feed, run_options)

    def reset(self) -> None:
        """Goes back to the state, and the random numbers, of a new stream."""
        self._idle().reset()

    def fork(self, seed: int | None = None) -> "Stream":
        """A stream with a copy of the state. With the same seed, it draws the same numbers."""
        return Stream(self._model, _native.Stream(self._model._session, seed, self._idle()))

    def get_states(self) -> list[Port]:
        return [Port._from_library(*port) for port in self._native.ports()]

    @property
    def state(self) -> dict[str, Any]:
        """Copies of the states, by the names of their inputs. Assigning replaces those named."""
        names = (port.name for port in self.get_states())
        return dict(zip(names, self._idle().read(), strict=True))

    @state.setter
    def state(self, arrays: Mapping[str, Any]) -> None:
        names = [port.name for port in self.get_states()]
        for name in arrays.keys() - names:
            raise unknown_name("state", name, names)
        whole = arrays if len(arrays) == len(names) else {**self.state, **arrays}
        self._idle().write([whole[name] for name in names])

    def generate(self, prompt: Any, /, **options: Any) -> Tokens:
        """Gives a generator's tokens as they are chosen. The options are its optional inputs.

        Closing the iterator, or using the stream for anything else, ends the run there.
        """
        if not self._model._is_generator:
            raise InputError("only a model that was compiled from a folder generates tokens")
        self._idle()
        tokens = self._generate({self._model.get_inputs()[0].name: prompt} | options)
        self._tokens = weakref.ref(tokens)
        return tokens

    def _idle(self) -> _native.Stream:
        if self._tokens and (tokens := self._tokens()):
            tokens.close()
        return self._native

    def _generate(self, feed: dict[str, Any]) -> Tokens:
        """The run has a thread of its own, which waits at each token until the next is wanted."""
        model, native, options = self._model, self._native, RunOptions()
        events: SimpleQueue[int | BaseException | None] = SimpleQueue()
        stops: SimpleQueue[bool] = SimpleQueue()

        def show(token: int) -> bool:
            events.put(token)
            return stops.get()

        def run() -> None:
            try:
                model._run_on(native, None, feed, options)
                events.put(None)
            except BaseException as error:
                events.put(error)

        native.watch(show)
        worker = threading.Thread(target=run, daemon=True)
        try:
            worker.start()
            while isinstance(event := events.get(), int):
                yield event
                stops.put(False)
            if event:
                raise event
        except KeyboardInterrupt:
            options.terminate = True
            raise
        finally:
            # At the exit, the worker can no longer run.
            if not sys.is_finalizing():
                stops.put(True)
                worker.join()
                native.watch(None)
