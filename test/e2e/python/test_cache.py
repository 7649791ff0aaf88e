"""The compile cache. A script in the compiler's place counts the compiles."""

import hashlib
import os
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest

import eddyc
from eddyc import _cache, _compiler
from python.models import python
from support.eddyc import ROOT, TIME_LIMIT_S
from support.installed import output_of
from support.models import build, ramp, set_external
from support.values import assert_same

pytestmark = pytest.mark.xdist_group("python")

X = ramp(4)


def adding(w):
    return build("(float[N] x) => (float[N] y) { y = Add (x, w) }", w=np.float32(w))


def added(model, **options):
    """What the model adds to its input."""
    return (eddyc.compile(model, **options).run(None, {"x": X})[0] - X)[0]


def large(value):
    """Its library takes 2 MB."""
    text = "(float[N] x) => (float[N] y) { i = Cast <to = 7> (x) v = Gather (w, i) y = Add (x, v) }"
    weights = np.full(500_000, value, np.float32)
    weights[1000] = -1
    return build(text, w=weights)


class Compiler:
    def __init__(self, folder):
        self.program, self.log, self.real = folder / "eddyc", folder / "log", _compiler.PROGRAM
        self.log.touch()
        self.rewrite()

    def rewrite(self, afterwards=":"):
        self.program.write_text(
            f'#!/bin/sh\necho >> {self.log}\n{self.real} "$@" || exit\n{afterwards}\n'
        )
        self.program.chmod(0o700)

    @property
    def runs(self):
        return len(self.log.read_text())


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("EDDYC_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def compiler(tmp_path, monkeypatch):
    counting = Compiler(tmp_path)
    monkeypatch.setattr(_compiler, "PROGRAM", counting.program)
    return counting


@pytest.fixture
def external(tmp_path):
    """A model that adds the number in `w.bin`."""
    model = adding([0])
    set_external(model.graph.initializer[0], location="w.bin")
    (tmp_path / "model").mkdir()
    (tmp_path / "model/m.onnx").write_bytes(model.SerializeToString())
    np.float32([1]).tofile(tmp_path / "model/w.bin")
    return tmp_path / "model/m.onnx"


def overwrite_unseen(path, contents):
    """As `cp --preserve` does."""
    before = path.stat()
    path.write_bytes(contents)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_the_key_is_the_content_and_the_options(compiler, tmp_path):
    path = tmp_path / "m.onnx"
    onnx.save(adding(1), path)
    assert [added(path), added(adding(1), threads=2), compiler.runs] == [1, 1, 1]
    eddyc.InferenceSession(shutil.copy(path, tmp_path / "copy.onnx"))
    assert compiler.runs == 1
    overwrite_unseen(path, adding(2).SerializeToString())
    assert [added(path), compiler.runs] == [2, 2]
    assert eddyc.compile(path, dim={"N": 4}).get_inputs()[0].shape == [4]


def test_another_compiler_or_processor_misses(compiler, monkeypatch):
    added(adding(1))
    compiler.rewrite("true")
    assert [added(adding(1)), compiler.runs] == [1, 2]
    assert any(line.startswith(("flags", "Features")) for line in _cache._processor())
    monkeypatch.setattr(_cache, "_processor", lambda: ["flags: sse2"])
    assert [added(adding(1)), compiler.runs] == [1, 3]


def test_external_data_is_part_of_the_key(compiler, external, tmp_path):
    data = external.with_name("w.bin")
    moved = shutil.copytree(external.parent, tmp_path / "moved") / external.name
    assert [added(external), added(moved), compiler.runs] == [1, 1, 1]
    overwrite_unseen(data, np.float32([2]).tobytes())
    assert [added(external), added(moved), added(external), compiler.runs] == [2, 1, 2, 2]

    data.unlink()
    with pytest.raises(eddyc.CompileError, match=r"w\.bin"):
        added(external)
    data.symlink_to(moved.with_name("w.bin"))
    with pytest.raises(eddyc.CompileError, match="outside"):
        added(external)


def test_a_file_that_changes_during_the_compile_is_not_recorded(compiler, external, tmp_path):
    np.float32([2]).tofile(tmp_path / "two")
    compiler.rewrite(f"cp {tmp_path}/two {external.parent}/w.bin")
    assert [added(external), added(external)] == [1, 2]


def test_linked_files_are_part_of_the_key(compiler, tmp_path):
    model = build("(float[N] x) => (float[N] y) { y = com.example.Fill (x) }")
    model.opset_import.add(domain="com.example", version=1)
    source, code = tmp_path / "fill.c", tmp_path / "fill.o"
    source.write_text("""#include "eddy.h"
        eddy_status fill(const eddy_call *call) {
          for (int64_t i = 0; i < call->outputs[0].dims[0]; ++i)
            ((float *)call->outputs[0].data)[i] = VALUE;
          return EDDY_OK;
        }""")
    for value, runs in [(1, 1), (1, 1), (2, 2)]:
        flags = ["-fPIC", f"-DVALUE={value}", "-I", ROOT / "runtime"]
        output_of("clang-22", *flags, "-c", source, "-o", code)
        filled = eddyc.compile(model, custom_op={"com.example.Fill": "fill"}, link=[code])
        assert (filled.run(None, {"x": X})[0][0], compiler.runs) == (value, runs)


def test_a_second_start_reads_no_large_file(tmp_path, monkeypatch):
    path, hashed, file_digest = tmp_path / "m.onnx", [], hashlib.file_digest
    onnx.save(large(1), path)
    os.utime(path, (time.time() - 60,) * 2)
    assert added(path) == 1
    monkeypatch.setattr(
        hashlib, "file_digest", lambda file, kind: hashed.append(file) or file_digest(file, kind)
    )
    assert (added(path), hashed) == (1, [])
    overwrite_unseen(path, large(2).SerializeToString())
    assert added(path) == 2


def half_zeros(whole):
    return whole[: len(whole) // 2].ljust(len(whole), b"\0")


def test_damaged_entries_are_replaced(compiler, folder):
    model = large(1)
    added(model)
    cases = [("*.so", half_zeros), ("*.so", lambda whole: b""), ("*.record", half_zeros)]
    for runs, (pattern, spoil) in enumerate(cases, 2):
        for path in folder.glob(pattern):
            overwrite_unseen(path, spoil(path.read_bytes()))
        assert [added(model), added(model), compiler.runs] == [1, 1, runs]


def test_the_size_is_bounded_and_the_least_recently_used_goes(compiler, folder, monkeypatch):
    monkeypatch.setenv("EDDYC_CACHE_MB", "5")
    folder.mkdir(0o700)
    (folder / "notes.txt").write_bytes(bytes(100))
    abandoned = folder / f"eddyc-{'0' * 64}.{'0' * 16}.partial"
    abandoned.touch()
    for path in folder.iterdir():
        os.utime(path, (0, 0))
    added(large(1))
    evicted = eddyc.compile(large(2))
    assert [added(large(1)), added(large(3)), added(large(1)), compiler.runs] == [1, 3, 1, 3]
    assert 4e6 < sum(path.stat().st_size for path in folder.iterdir()) <= 5e6
    assert (folder / "notes.txt").exists() and not abandoned.exists()
    assert_same(evicted.run(None, {"x": X}), [X + 2])

    monkeypatch.setenv("EDDYC_CACHE_MB", "1")
    assert added(large(2)) == 2
    assert sum(path.stat().st_size for path in folder.iterdir()) <= 1e6


def test_concurrent_starts_compile_once(compiler, tmp_path):
    onnx.save(adding(1), tmp_path / "m.onnx")
    script = """
        import pathlib, sys, eddyc
        eddyc._compiler.PROGRAM = pathlib.Path(sys.argv[1])
        print(eddyc.InferenceSession(sys.argv[2]).run(None, {"x": [1]})[0])"""
    with ThreadPoolExecutor(3) as pool:
        starts = [pool.submit(python, script, compiler.program, tmp_path / "m.onnx") for _ in "abc"]
    assert ([start.result() for start in starts], compiler.runs) == (["[2.]\n"] * 3, 1)


def test_a_process_that_dies_midway_leaves_nothing_in_the_way(compiler, folder, tmp_path):
    onnx.save(adding(1), tmp_path / "m.onnx")
    script = (
        "import os, pathlib, sys, eddyc; eddyc._compiler.PROGRAM = pathlib.Path(sys.argv[1]);"
        "os.fsync = lambda file: os.kill(os.getpid(), 9); eddyc.compile(sys.argv[2])"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, compiler.program, tmp_path / "m.onnx"],
        env=os.environ | {"PYTHONPATH": str(ROOT / "build/python")},
        timeout=TIME_LIMIT_S,
    )
    assert done.returncode == -signal.SIGKILL
    assert {path.suffix for path in folder.iterdir()} == {".lock", ".partial"}
    assert [added(adding(1)), added(adding(1)), compiler.runs] == [1, 1, 2]


def test_what_others_could_have_written_is_not_loaded(compiler, folder):
    previous = os.umask(0)
    try:
        added(adding(1))
    finally:
        os.umask(previous)
    assert not any(path.stat().st_mode & 0o022 for path in [folder, *folder.iterdir()])
    next(folder.glob("*.so")).chmod(0o666)
    assert [added(adding(1)), added(adding(1)), compiler.runs] == [1, 1, 2]
    folder.chmod(0o777)
    with pytest.warns(UserWarning, match="another user"):
        assert [added(adding(1)), compiler.runs] == [1, 3]


def test_another_users_folder_is_not_used(folder, monkeypatch):
    folder.mkdir(0o700)
    if os.geteuid() == 0:
        os.chown(folder, 1234, -1)
    monkeypatch.setattr(os, "geteuid", lambda: 4321)
    with pytest.warns(UserWarning, match="another user"):
        assert added(adding(1)) == 1
    assert not list(folder.iterdir())


@pytest.mark.filterwarnings("error")
def test_where_it_is_and_switching_it_off(tmp_path, monkeypatch):
    def libraries():
        return sorted(str(path.parent.relative_to(tmp_path)) for path in tmp_path.rglob("*.so"))

    monkeypatch.delenv("EDDYC_CACHE_DIR")
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.setenv("HOME", os.devnull)
    assert (added(adding(1)), libraries()) == (1, [])
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("EDDYC_CACHE_MB", "0")
    assert (added(adding(1)), list(tmp_path.iterdir())) == (1, [])
    monkeypatch.delenv("EDDYC_CACHE_MB")
    added(adding(1))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "xdg"))
    added(adding(1))
    assert libraries() == [".cache/eddyc", "xdg/eddyc"]
    monkeypatch.setenv("EDDYC_CACHE_MB", "1 GB")
    with pytest.raises(ValueError, match="EDDYC_CACHE_MB"):
        added(adding(1))


def test_flags_that_write_files_always_do(tmp_path):
    for _ in range(2):
        added(adding(1), depfile=tmp_path / "m.d")
        (tmp_path / "m.d").unlink()
