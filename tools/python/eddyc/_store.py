"""A private folder of bounded size that processes share, for the compile cache.

A file appears in one step and is never changed, and readers keep what they have opened. So any file
may vanish at any time, and nothing needs a lock to be correct.
"""

import fcntl
import hashlib
import json
import os
import re
import secrets
import shutil
import stat
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from eddyc._files import OpenFile

# Nothing else is ever removed, whichever folder the user has chosen.
_OWN_NAME = re.compile(r"eddyc-([0-9a-f]{64})\.(record|so|lock|[0-9a-f]{16}\.partial)")
_MOST_KEYS = 4096
_ABANDONED_AFTER_S = 3600
# A write within one tick of a file system's clock leaves the file's times as they were.
_COARSEST_TICK_NS = 2_000_000_000
_QUICK_TO_HASH_BYTES = 1 << 20


class UntrustedError(OSError):
    """Another user could have put code there."""


def key_of(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


class Store:
    """Keeps a JSON record and a library under each key. A failure to use it is an `OSError`."""

    def __init__(self, path: Path, limit_bytes: int) -> None:
        path.mkdir(0o700, parents=True, exist_ok=True)
        # Whoever owns a folder above could swap this one after the check, so it stays open.
        self._folder = _trusted(OpenFile(os.open(path, os.O_RDONLY | os.O_DIRECTORY)))
        if os.statvfs(self._folder.lasting_path).f_flag & os.ST_NOEXEC:
            raise OSError("its file system does not allow code to run")
        self._limit_bytes = limit_bytes
        self._needs_trim = False

    def read(self, key: str) -> Any:
        """None for a record that is missing or damaged. Reading counts as a use of the key."""
        try:
            file = self._open(key, "record")
            checksum, _, text = file.lasting_path.read_text().partition("\n")
        except (OSError, UnicodeError):
            return None
        with suppress(OSError):
            os.utime(file.lasting_path)
        return json.loads(text) if checksum == key_of(key, text) else None

    def write(self, key: str, record: Any) -> None:
        text = json.dumps(record)
        with self._create(key, "record") as stream:
            stream.write(f"{key_of(key, text)}\n{text}".encode())

    def open_library(self, key: str) -> OpenFile:
        return self._open(key, "so")

    def add_library(self, key: str, library: OpenFile) -> None:
        self._needs_trim = True
        if library.status().st_size > self._limit_bytes:
            raise OSError("the library is larger than the cache")
        with library.lasting_path.open("rb") as source, self._create(key, "so") as stream:
            shutil.copyfileobj(source, stream, 1 << 20)
            stream.flush()
            # Dated back, it shows any later write, so its digest can be remembered at once.
            os.utime(stream.fileno(), ns=(time.time_ns() - 2 * _COARSEST_TICK_NS,) * 2)
            os.fsync(stream.fileno())

    def digest(self, path: Path) -> str:
        """Hashes a file's contents. A large file is read again only when it may have changed."""
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise OSError(f"'{path}' is not a regular file")
        key = _key_of_version(status)
        age_ns = time.time_ns() - status.st_mtime_ns
        is_worth_keeping = status.st_size > _QUICK_TO_HASH_BYTES and age_ns > _COARSEST_TICK_NS
        if is_worth_keeping and (known := self.read(key)):
            return str(known)
        with path.open("rb") as stream:
            digest = hashlib.file_digest(stream, "sha256").hexdigest()
            if is_worth_keeping and _key_of_version(os.fstat(stream.fileno())) == key:
                with suppress(OSError):
                    self.write(key, digest)
        return digest

    @contextmanager
    def turn(self, key: str) -> Iterator[None]:
        """Waits for others who work on this key. Without locks, the work is only done twice."""
        path, flags = self._path(key, "lock"), os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW
        lock = None
        try:
            with suppress(OSError):
                lock = os.open(path, flags, 0o600)
                fcntl.flock(lock, fcntl.LOCK_EX)
            yield
        finally:
            if lock is not None:
                with suppress(OSError):
                    fcntl.flock(lock, fcntl.LOCK_UN)  # A forked child may have it open too.
                    path.unlink()
                os.close(lock)

    def trim(self) -> None:
        """Removes the keys that were used longest ago, until the rest fit."""
        if not self._needs_trim:
            return
        groups = defaultdict(list)
        for path in self._folder.lasting_path.iterdir():
            if match := _OWN_NAME.fullmatch(path.name):
                with suppress(OSError):
                    status = path.lstat()
                    age_s = time.time() - status.st_mtime
                    if path.suffix == ".partial" and age_s > _ABANDONED_AFTER_S:
                        path.unlink()
                    else:
                        groups[match[1]].append((status.st_mtime_ns, status.st_size, path))
        total_bytes = 0
        for count, files in enumerate(sorted(groups.values(), key=max, reverse=True), 1):
            total_bytes += sum(size for _, size, _ in files)
            if total_bytes > self._limit_bytes or count > _MOST_KEYS:
                for _, _, path in files:
                    with suppress(OSError):
                        path.unlink()

    def _path(self, key: str, kind: str) -> Path:
        return self._folder.lasting_path / f"eddyc-{key}.{kind}"

    def _open(self, key: str, kind: str) -> OpenFile:
        flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
        file = _trusted(OpenFile(os.open(self._path(key, kind), flags)))
        if not stat.S_ISREG(file.status().st_mode):
            raise OSError("it is not a regular file")
        return file

    @contextmanager
    def _create(self, key: str, kind: str) -> Iterator[BinaryIO]:
        partial = self._path(key, f"{secrets.token_hex(8)}.partial")
        descriptor = os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o644)
        self._needs_trim = True
        try:
            with os.fdopen(descriptor, "wb") as stream:
                yield stream
            partial.replace(self._path(key, kind))
        finally:
            partial.unlink(missing_ok=True)


def _trusted(file: OpenFile) -> OpenFile:
    status = file.status()
    if status.st_uid not in (0, os.geteuid()) or status.st_mode & (stat.S_IWGRP | stat.S_IWOTH):
        raise UntrustedError("another user owns it or may write to it")
    return file


def _key_of_version(status: os.stat_result) -> str:
    """Any write moves the change time, which no program can set back."""
    times = status.st_mtime_ns, status.st_ctime_ns
    return key_of("version", status.st_dev, status.st_ino, status.st_size, times)
