"""The package's exceptions."""

import difflib
import enum
from collections.abc import Collection


class Status(enum.IntEnum):
    """The failures of the C interface."""

    INVALID_ARGUMENT = 1
    INVALID_INPUT = 2
    NODE_FAILED = 3
    OUT_OF_MEMORY = 4
    MEMORY_LIMIT = 5
    ITERATION_LIMIT = 6
    DEPTH_LIMIT = 7
    CANCELLED = 8
    UNSUPPORTED_HARDWARE = 9
    SYSTEM_ERROR = 10
    INVALID_WEIGHTS = 11


class Error(Exception):
    """The base of the others. `status` is the C interface's code, if it has one for the fault."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class CompileError(Error):
    """The compiler refused a model or an option."""


class NoSuchFile(CompileError):
    """A session's model cannot be opened."""


class InvalidProtobuf(CompileError):
    """A session's file or bytes are not a model."""


class UnsupportedError(CompileError):
    """eddyc cannot do what a setting of onnxruntime's asks for."""


class LoadError(Error):
    """A library or its weights cannot be used."""


class InputError(Error, ValueError):
    """A run's names or values do not fit the model."""

    def __init__(self, message: str, status: int | None = Status.INVALID_INPUT) -> None:
        super().__init__(message, status)


class RunError(Error):
    """A node failed, a limit was reached, or the run was cancelled."""


def failure_of_run(message: str, code: int) -> Error:
    """A later library may have codes that this package lacks."""
    status = Status(code) if code <= max(Status) else code
    return (InputError if status == Status.INVALID_INPUT else RunError)(message, status)


def unknown_name(role: str, name: object, known: Collection[str]) -> InputError:
    listed = ", ".join(map(repr, known)) or "none"
    hint = suggestion(name, known)
    return InputError(f"the model has no {role} {name!r}{hint}; its {role}s are: {listed}")


def suggestion(mistyped: object, known: Collection[str]) -> str:
    folded = {name.casefold(): name for name in known}
    closest = difflib.get_close_matches(str(mistyped).casefold(), folded, n=1)
    return f" (did you mean '{folded[closest[0]]}'?)" if closest else ""
