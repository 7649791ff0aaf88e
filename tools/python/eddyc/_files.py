"""The files of a loaded model, and what a library says about itself."""

import json
import mmap
import os
import pickle
import platform
import stat
import struct
import weakref
import zlib
from pathlib import Path
from typing import Any, Self, SupportsIndex

_ELF_HEADER = struct.Struct("<6s10xHH20xQ12xHH")  # Magic, type, machine and the section table.
_SECTION_HEADER = struct.Struct("<I4xQ8xQQ24x")  # Name, flags, offset and size.
_COMPRESSION_HEADER_BYTES = 24
_ELF_MAGIC = b"\x7fELF\x02\x01"
_SHARED_OBJECT = 3
_COMPRESSED = 0x800
_MACHINES = {"x86_64": 62, "aarch64": 183}
_DESCRIPTION_SECTION = b".eddy.plan\0"


class OpenFile:
    """A file that stays the same when its path is removed or replaced. It pickles as its bytes."""

    def __init__(self, descriptor: int, path: Path | None = None) -> None:
        weakref.finalize(self, os.close, descriptor).atexit = False
        self._descriptor = descriptor
        self.lasting_path = Path(f"/proc/self/fd/{descriptor}")
        self.path = path or self.lasting_path

    @classmethod
    def open(cls, path: Path) -> Self:
        # Opening a pipe would wait for a writer.
        return cls(os.open(path, os.O_RDONLY | os.O_NONBLOCK), path.absolute())

    @classmethod
    def holding(cls, contents: bytes | memoryview) -> Self:
        """A file in memory, which needs no folder that may be written to and run from."""
        file = cls(os.memfd_create("eddyc"))
        with open(file._descriptor, "wb", closefd=False) as stream:
            stream.write(contents)
        return file

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, ...]:
        # From protocol 5 on, the bytes can travel without being copied into the pickle.
        wrap = pickle.PickleBuffer if int(protocol) >= 5 else bytes
        return self.holding, (wrap(self.contents()),)

    def status(self) -> os.stat_result:
        return os.fstat(self._descriptor)

    def contents(self) -> memoryview:
        status = self.status()
        if not stat.S_ISREG(status.st_mode) or status.st_size == 0:
            return memoryview(b"")
        return memoryview(mmap.mmap(self._descriptor, 0, access=mmap.ACCESS_READ))

    def path_for_loader(self) -> str:
        """The path, with the inode's number spelled into it in slashes and dots.

        The loader would take a path that it knows for the library that was there before, so a
        model that is compiled again would give the old results.
        """
        inode = self.status().st_ino
        detour = "".join("/." if bit == "1" else "/" for bit in f"{inode:b}")
        return f"{self.path.parent}{detour}/{self.path.name}"


def changed_since(time_ns: int, folder: Path, names: list[str]) -> bool:
    """Whether one of the files, or a link to it, was written or replaced after that time."""
    files = [folder / name for name in names]
    return any(max(file.stat().st_ctime_ns, file.lstat().st_ctime_ns) > time_ns for file in files)


def read_description(library: memoryview) -> dict[str, Any]:
    """Raises ValueError for a file that must not reach the loader, which trusts its input."""
    if library[: len(_ELF_MAGIC)] != _ELF_MAGIC:
        raise ValueError("it is not a library; `eddyc.compile` makes one from a model")
    try:
        description: dict[str, Any] = json.loads(_description_section(library))
    except (IndexError, json.JSONDecodeError, struct.error, zlib.error):
        raise ValueError("it is truncated or damaged") from None
    return description


def _description_section(library: memoryview) -> bytes:
    _, kind, machine, table, count, names_index = _ELF_HEADER.unpack_from(library)
    if kind != _SHARED_OBJECT:
        raise ValueError("it is not a shared library")
    if machine != _MACHINES[platform.machine()]:
        raise ValueError("it is for another architecture")
    # The table comes last, so a truncated file lacks it.
    sections = [
        _SECTION_HEADER.unpack_from(library, table + index * _SECTION_HEADER.size)
        for index in range(count)
    ]
    names = library[sections[names_index][2] :]
    for name, flags, offset, size in sections:
        if names[name : name + len(_DESCRIPTION_SECTION)] == _DESCRIPTION_SECTION:
            stored = bytes(library[offset : offset + size])
            compressed = flags & _COMPRESSED
            return zlib.decompress(stored[_COMPRESSION_HEADER_BYTES:]) if compressed else stored
    raise ValueError("it was not compiled by eddyc")
