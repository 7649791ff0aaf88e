"""Compiles a model by running the bundled program, so that LLVM stays out of this process."""

import os
import subprocess
import tempfile
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Protocol, cast

import numpy as np

from eddyc._cache import Request, Result, find_or_compile
from eddyc._errors import CompileError
from eddyc._files import OpenFile
from eddyc._model import FilePath, Model, Options

PROGRAM = Path(__file__).absolute().parent / "bin/eddyc"


class Message(Protocol):
    """An `onnx.ModelProto`. The package does not need `onnx` to be installed."""

    def SerializeToString(self) -> bytes: ...


def compile(
    model: FilePath | Message | bytes,
    output: FilePath | None = None,
    *,
    weights: FilePath | None = None,
    **options: Any,
) -> Model:
    """Compiles a model, or a generator's folder, and loads it.

    With `output`, the library and its header are kept there, by default with portable code.
    Without `output` and `weights`, the library comes from the compile cache if it is there.

    The options are those of `load`, and the flags of `eddyc compile` with `_` for `-`:
    `shape={"x": (1, 3, None)}, dim={"batch": 1}, bind={"sr": 16000}, cpu="x86-64-v3"`.
    """
    flags, for_loading = split_options(options)
    source = _source_of(model)
    if output is None and weights is None:
        result = compile_cached(source, flags)
    else:
        default = {} if output else {"cpu": "native"}
        result = _compile(_request(source, default | flags | {"weights": weights}), output)
    for text in result.warnings:
        warnings.warn(text, stacklevel=2)
    return Model(
        result.library, None if weights is None else OpenFile.open(Path(weights)), for_loading
    )


def split_options(options: Mapping[str, Any]) -> tuple[dict[str, Any], Options]:
    """Those for the compiler, and those for loading."""
    flags = dict(options)
    for_loading = {name: flags.pop(name) for name in Options.__annotations__ if name in flags}
    return flags, cast(Options, for_loading)


def compile_cached(source: Path | bytes, flags: Mapping[str, Any]) -> Result:
    """The library runs here and at once, so it needs code for no other processor."""
    return find_or_compile(
        _request(source, {**flags, "cpu": flags.get("cpu") or "native"}), _compile
    )


def _source_of(model: FilePath | Message | bytes) -> Path | bytes:
    if isinstance(model, str | os.PathLike):
        return Path(model).absolute()
    if not isinstance(model, bytes) and not hasattr(model, "SerializeToString"):
        raise TypeError(f"a model is a path, a ModelProto or bytes, not {type(model).__name__}")
    return model if isinstance(model, bytes) else model.SerializeToString()


def _request(source: Path | bytes, flags: Mapping[str, Any]) -> Request:
    return Request(
        PROGRAM, source, [text for name in sorted(flags) for text in _flags(name, flags[name])]
    )


def _compile(request: Request, output: FilePath | None = None) -> Result:
    with tempfile.TemporaryDirectory(prefix="eddyc") as name:
        folder = Path(name)
        model = folder / "model.onnx" if isinstance(request.model, bytes) else request.model
        if isinstance(request.model, bytes):
            model.write_bytes(request.model)
        library = folder / "model.so" if output is None else Path(output).absolute()
        notes = _run_compiler([model, "-o", library, *request.flags], folder)
        # A temporary library is loaded through its descriptor, since its folder is about to go.
        path = None if output is None else library
        return Result(OpenFile(os.open(library, os.O_RDONLY), path), notes)


def _flags(name: str, value: Any) -> Iterator[str]:
    flag = "--" + name.replace("_", "-")
    if value is True:
        yield flag
    elif isinstance(value, Mapping):
        yield from (f"{flag}={key}={_setting(name, item)}" for key, item in value.items())
    elif isinstance(value, list | tuple):
        yield from (text for item in value for text in _flags(name, item))
    elif value is not None and value is not False:
        yield f"{flag}={os.fspath(value) if isinstance(value, os.PathLike) else value}"


def _setting(name: str, value: Any) -> str:
    """The VALUE of a flag that takes NAME=VALUE."""
    if isinstance(value, str):
        return value
    if name == "shape":
        return "x".join(
            "?" if size is None or isinstance(size, str) else str(size) for size in value
        )
    items = np.asarray(value, object).ravel()
    if any(isinstance(item, str) and "," in item for item in items):
        raise CompileError(f"{name} cannot take a list of strings that hold commas")
    return ",".join(str(int(item) if isinstance(item, bool | np.bool_) else item) for item in items)


def _run_compiler(arguments: list[str | Path], folder: Path) -> list[str]:
    """Gives its warnings."""
    done = subprocess.run(
        [PROGRAM, "compile", *arguments],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    notes, _, error = done.stderr.replace(f"{folder}/", "").partition("eddyc: error: ")
    if done.returncode != 0:
        error = error.removesuffix("Run with --help for the options.\n").strip()
        raise CompileError(error or f"the compiler ended with status {done.returncode}\n{notes}")
    return [line.removeprefix("warning: ") for line in notes.splitlines()]
