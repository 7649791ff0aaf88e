"""The compile cache: what a library depends on, and how it is found again.

Only the compiler knows which external data a model reads, so a look-up takes two steps. The key of
the request leads to the names of those files, and their contents complete the key of the library.
"""

import hashlib
import itertools
import os
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from eddyc._files import OpenFile, changed_since, read_description
from eddyc._store import Store, UntrustedError, key_of

_DEFAULT_MEGABYTES = 10_000
# The lines of /proc/cpuinfo from which LLVM tells the processor and its features.
_CPU_LINES = ("vendor_id", "cpu family", "model", "stepping", "flags", "Features", "CPU ")
# A linker script or a thin archive only names the files that hold the code.
_SELF_CONTAINED = (b"\x7fELF", b"!<arch>\n")


@dataclass(frozen=True)
class Request:
    compiler: Path
    model: Path | bytes
    flags: list[str]

    def values_of(self, flag: str) -> list[str]:
        settings = (text.partition("=") for text in self.flags)
        return [value for name, _, value in settings if name == flag]


@dataclass(frozen=True)
class Result:
    library: OpenFile
    warnings: list[str]

    def external_data(self) -> list[str]:
        """The files that were read beside the model, relative to its folder."""
        return list(read_description(self.library.contents()).get("external_data", []))


def find_or_compile(request: Request, compile: Callable[[Request], Result]) -> Result:
    """A cache that cannot be used costs only time."""
    store = _open_store()
    key = store and _key_of_request(store, request)
    if not store or not key:
        return compile(request)
    try:
        if found := _find(store, key, request):
            return found
        with store.turn(key):
            if found := _find(store, key, request):
                return found
            start_ns = time.time_ns()
            result = compile(request)
            with suppress(OSError, ValueError):  # Loading will say if it is no library.
                return _keep(store, key, request, result, start_ns)
            return result
    finally:
        with suppress(OSError):
            store.trim()


def _open_store() -> Store | None:
    size = os.environ.get("EDDYC_CACHE_MB") or str(_DEFAULT_MEGABYTES)
    if not size.isdecimal():
        raise ValueError(f"EDDYC_CACHE_MB must be a whole number of megabytes, not {size!r}")
    chosen = os.environ.get("EDDYC_CACHE_DIR")
    folder = Path(chosen) if chosen else _default_folder()
    if int(size) == 0 or not folder:
        return None
    try:
        return Store(folder, int(size) * 10**6)
    except OSError as error:
        # Many services have no home to write to, and nothing to mend.
        if chosen or isinstance(error, UntrustedError):
            reason = error.strerror or error
            warnings.warn(f"the compile cache '{folder}' is not used: {reason}", stacklevel=1)
        return None


def _default_folder() -> Path | None:
    shared = Path(os.environ.get("XDG_CACHE_HOME", ""))
    with suppress(RuntimeError):  # There is no home.
        return (shared if shared.is_absolute() else Path.home() / ".cache") / "eddyc"
    return None


def _key_of_request(store: Store, request: Request) -> str | None:
    """None if the result cannot be kept, or a file is wrong, which the compiler will explain."""
    model, linked = request.model, [*map(Path, request.values_of("--link"))]
    if request.values_of("--depfile") or "EDDYC_SANITIZE" in os.environ:
        return None
    try:
        if isinstance(model, bytes):
            source = hashlib.sha256(model).hexdigest(), ".onnx"
        elif model.is_dir():
            # The names decide which files are read, and those are found like external data.
            files = (*model.glob("*.json"), *model.glob("*.onnx"), *model.glob("onnx/*.onnx"))
            source = key_of(sorted(map(str, files))), "/"
        else:
            source = store.digest(model), model.suffix
        programs = [store.digest(file) for file in (request.compiler, *linked)]
        is_native = any("native" in names.split(",") for names in request.values_of("--cpu"))
        if all(map(_is_self_contained, linked)):
            return key_of("request", source, request.flags, programs, is_native and _processor())
    except (OSError, ValueError):
        pass
    return None


def _is_self_contained(file: Path) -> bool:
    with file.open("rb") as stream:
        return stream.read(8).startswith(_SELF_CONTAINED)


def _processor() -> list[str]:
    with Path("/proc/cpuinfo").open() as lines:
        first = itertools.takewhile(str.strip, lines)
        return [line for line in first if line.startswith(_CPU_LINES)]


def _folder_of(model: Path) -> Path:
    return model if model.is_dir() else model.parent


def _key_of_library(store: Store, key: str, request: Request, names: list[str]) -> str:
    if not names:
        return key_of("library", key)
    if isinstance(request.model, bytes):
        raise FileNotFoundError("a model that is given as bytes has no folder")
    folder = _folder_of(request.model).resolve()
    files = [folder / name for name in names]
    digests = [store.digest(file) for file in files]
    # Whether a link may be followed depends on where it leads, and the compiler must be the judge.
    targets = [file.resolve() for file in files]
    links = [] if targets == files else [folder, request.model.resolve(), *targets]
    return key_of("library", key, digests, list(map(str, links)))


def _find(store: Store, key: str, request: Request) -> Result | None:
    if (names := store.read(key)) is None:
        return None
    with suppress(OSError):
        library_key = _key_of_library(store, key, request, names)
        if record := store.read(library_key):
            library = store.open_library(library_key)
            if store.digest(library.lasting_path) == record["digest"]:
                return Result(library, record["warnings"])
    return None


def _keep(store: Store, key: str, request: Request, result: Result, start_ns: int) -> Result:
    """Gives the stored copy, whose pages other processes will share."""
    names = result.external_data()
    library_key = _key_of_library(store, key, request, names)
    is_stale = _key_of_request(store, request) != key or (
        isinstance(request.model, Path)
        and changed_since(start_ns, _folder_of(request.model), names)
    )
    if is_stale:
        return result
    store.add_library(library_key, result.library)
    library = store.open_library(library_key)
    digest = store.digest(library.lasting_path)
    store.write(library_key, {"digest": digest, "warnings": result.warnings})
    store.write(key, names)
    return Result(library, result.warnings)
