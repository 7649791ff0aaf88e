"""What `eddyc compile` writes for a build system: formats, depfiles, and all or nothing."""

import os
import re
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest

from bench import silero
from support.eddyc import EDDYC, ROOT, TIME_LIMIT_S, attempt, eddyc, eddyc_error
from support.installed import output_of
from support.models import build, set_external

PROJECT = ROOT / "docs/examples/project"
SCORE = PROJECT / "score.onnxtxt"
# Ninja reads these escapes, and Make all the rest too.
NINJA_NAMES = ["a b", "a#b", "a$b", "$(x)y", "a:b", "größe", "a\\b", "a\\ b", "[1]", "(2) x", "-x"]
MAKE_NAMES = [*NINJA_NAMES, "a=b", "a;b", "a|b", "a%b", "a\\#b", "a\\;b", "*?", "'\"&<>", "*/??/x"]
SIGNAL_AFTER_HEADER = """
    #include <fcntl.h>
    #include <signal.h>
    #include <stdio.h>
    #include <string.h>
    int rename(const char *from, const char *to) {
        int result = renameat(AT_FDCWD, from, AT_FDCWD, to);
        if (strstr(to, "/m.h"))
            raise(SIGTERM);
        return result;
    }"""


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def write_external_model(path, names):
    """A model with a weight in each of the files."""
    weights = {f"w{k}": np.float32([k]) for k in range(len(names))}
    model = build(f"(float[1] x) => (float[1] y) {{ y = Sum(x, {', '.join(weights)}) }}", **weights)
    for tensor, name in zip(model.graph.initializer, names, strict=True):
        (path.parent / name).parent.mkdir(parents=True, exist_ok=True)
        (path.parent / name).write_bytes(tensor.raw_data)
        set_external(tensor, location=name)
    path.write_bytes(model.SerializeToString())


@pytest.fixture(scope="module")
def static(tmp_path_factory):
    folder = tmp_path_factory.mktemp("static")
    flags = ["--name", "scale", "--bind", "gain=2"]
    eddyc("compile", PROJECT / "scale.onnxtxt", "-o", folder / "scale.a", *flags)
    eddyc("compile", SCORE, "-o", folder / "score.o", "--name", "score")
    return [folder / "scale.a", folder / "score.o"]


@pytest.mark.parametrize("flags", ["-fuse-ld=bfd", "-fuse-ld=lld -Wl,--icf=safe", "-static"])
def test_two_models_link_statically(static, tmp_path, flags):
    command = ["clang-22", *flags.split(), "-Wl,--fatal-warnings", "-I", static[0].parent]
    output_of(*command, PROJECT / "main.c", *static, "-lm", "-o", tmp_path / "main")
    assert output_of(tmp_path / "main") == "642\n"


def test_static_libraries_keep_their_runtime_to_themselves(static):
    for library in static:
        symbols = output_of("llvm-nm-22", "--extern-only", "--defined-only", "-j", library)
        declared = re.findall(rf"\b({library.stem}_\w+)\(", library.with_suffix(".h").read_text())
        assert set(re.findall(r"^\w+$", symbols, re.MULTILINE)) == set(declared)
        assert "GROUP" not in output_of("llvm-readelf-22", "--sections", library)
        everything = output_of("llvm-nm-22", library)
        assert "top_k" not in everything
        assert " U eddy_" not in everything
        assert "static linking" in eddyc_error("run", library)


@pytest.mark.parametrize("name", ["timer", "pthread_mutex", "eddy_rt_profiled"])
def test_a_name_may_not_replace_another_function(name):
    assert "reserved" in eddyc_error("compile", SCORE, "-o", "x.a", "--name", name, status=2)


@pytest.mark.parametrize("suffix", [".so", ".a"])
def test_bytes_depend_only_on_the_model_and_options(tmp_path, suffix):
    """The compiler has a thread for each processor that it may use."""
    first, second = tmp_path / "first", tmp_path / "größe 100%" / "second"
    first.mkdir()
    second.mkdir(parents=True)
    flags = ["-o", f"vad{suffix}", "--weights", "vad.weights", "--bind", "sr=16000"]
    eddyc("compile", silero.model_path(), *flags, cwd=first)
    copy = shutil.copy(silero.model_path(), second.parent / "renamed.onnx")
    one = {min(os.sched_getaffinity(0))}
    flags[1], flags[3] = second / flags[1], second / flags[3]
    elsewhere = {"TZ": "Asia/Tokyo", "TMPDIR": tmp_path, "MALLOC_PERTURB_": "165"}
    eddyc("compile", copy, *flags, env=elsewhere, preexec_fn=lambda: os.sched_setaffinity(0, one))
    assert contents(first) == contents(second)


def check_depfile(folder, names, library, is_stale):
    sources = [folder / "my model.onnx", *(folder / name for name in names)]
    assert not is_stale()
    for source in sources:
        earlier = source.stat().st_mtime
        os.utime(source, (earlier, (folder / library).stat().st_mtime + 1))
        assert is_stale(), source
        os.utime(source, (earlier, earlier))


def test_make_reads_the_depfile(tmp_path):
    library = "out $1 #2 b;c|d:e 100%.o"
    write_external_model(tmp_path / "my model.onnx", MAKE_NAMES)
    eddyc("compile", "my model.onnx", "-o", library, "--depfile", "out.d", cwd=tmp_path)
    (tmp_path / "Makefile").write_text("include out.d\n%.o:\n\tfalse\n")

    def is_stale():
        done = subprocess.run(["make", "-qr", library], cwd=tmp_path)
        assert done.returncode in (0, 1)
        return done.returncode == 1

    check_depfile(tmp_path, MAKE_NAMES, library, is_stale)
    for name in MAKE_NAMES:
        (tmp_path / name).unlink()
    assert is_stale()


def test_ninja_reads_the_depfile(tmp_path):
    library = "out $1 #2.a"
    write_external_model(tmp_path / "my model.onnx", NINJA_NAMES)
    (tmp_path / "build.ninja").write_text(
        f"rule eddyc\n  command = '{EDDYC}' compile 'my model.onnx' -o $out --depfile out.d\n"
        "  depfile = out.d\n"
        "build out$ $$1$ #2.a: eddyc\n"
    )
    output_of("ninja", cwd=tmp_path)
    check_depfile(
        tmp_path, NINJA_NAMES, library, lambda: "no work" not in output_of("ninja", "-nC", tmp_path)
    )


@pytest.mark.parametrize("name", ["line\nbreak", "tab\t", "last\\"])
def test_what_make_cannot_spell_is_refused(tmp_path, name):
    write_external_model(tmp_path / "m.onnx", [name])
    before = contents(tmp_path)
    message = eddyc_error("compile", "m.onnx", "-o", "m.o", "--depfile", "m.d", cwd=tmp_path)
    assert "a depfile cannot name" in message
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("-o m.o --depfile ./m.onnx", "an input"),
        ("-o w.a", "an input"),
        ("-o m.o --depfile m.h", "another output"),
        ("-o m.o --depfile absent/m.d", "absent/m.d"),
        (f"-o m.o --depfile {'d' * 300}", "too long"),
        ("-o m.so --link absent.o", "absent.o"),
    ],
    ids=["model", "data", "header", "folder", "long", "link"],
)
def test_a_refused_output_changes_nothing(tmp_path, flags, words):
    write_external_model(tmp_path / "m.onnx", ["w.a"])
    (tmp_path / "m.h").write_text("earlier")
    before = contents(tmp_path)
    assert words in eddyc_error("compile", "m.onnx", *flags.split(), cwd=tmp_path)
    assert contents(tmp_path) == before


@pytest.fixture
def earlier(tmp_path):
    """Gives the arguments of a compile, and checks that it leaves earlier outputs alone."""
    out = tmp_path / "out"
    out.mkdir()
    before = {"m.so": b"library", "m.h": b"header", "m.d": b"rules", "m.weights": b"EDDYWGTS"}
    for name, text in before.items():
        (out / name).write_bytes(text)
    flags = ["-o", out / "m.so", "--depfile", out / "m.d", "--weights", out / "m.weights"]
    yield ["compile", SCORE, *flags], {"TMPDIR": out}
    assert contents(out) == before


@pytest.mark.parametrize("request_to_end", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interrupted_compile_changes_nothing(earlier, tmp_path, request_to_end):
    arguments, environment = earlier
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    # The linker waits at the pipe, when the other outputs are written but not yet in place.
    with (
        subprocess.Popen(
            [EDDYC, *arguments, "--link", pipe],
            env=environment,
            preexec_fn=lambda: signal.signal(request_to_end, signal.SIG_DFL),
        ) as compiler,
        pipe.open("w"),
    ):
        assert list(Path(environment["TMPDIR"]).glob(".eddyc-*"))
        compiler.send_signal(request_to_end)
        assert compiler.wait(TIME_LIMIT_S) == -request_to_end


def test_a_signal_waits_for_the_last_output(tmp_path):
    hook, out = tmp_path / "hook.so", tmp_path / "out"
    out.mkdir()
    output_of("clang-22", "-shared", "-fPIC", "-xc", "-", "-o", hook, input=SIGNAL_AFTER_HEADER)
    command = [EDDYC, "compile", SCORE, "-o", out / "m.a", "--depfile", out / "m.d"]
    assert subprocess.run(command, env={"LD_PRELOAD": hook}).returncode == -signal.SIGTERM
    assert sorted(contents(out)) == ["m.a", "m.d", "m.h"]


def test_a_write_that_fails_changes_nothing(earlier):
    """test/long/test_full_disk.py fills real disks."""
    arguments, environment = earlier

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGXFSZ])

    done = attempt(*arguments, env=environment, preexec_fn=limit)
    assert done.returncode == 1
    assert "File too large" in done.stderr


def test_response_files(tmp_path):
    (tmp_path / "flags").write_text(f"compile '{SCORE}'\r\n-o \"my model.a\" @more\n")
    (tmp_path / "more").write_text("--depfile my\\ model.d")
    eddyc("@flags", "--name", "answer", cwd=tmp_path)
    assert "answer_run(" in (tmp_path / "my model.h").read_text()
    assert (tmp_path / "my model.d").read_text().startswith("my\\ model.a:")
    (tmp_path / "more").write_text("@flags")
    assert "recursive" in eddyc_error("@flags", cwd=tmp_path, status=2)
    assert "@absent" in eddyc_error("compile", SCORE, "-o", "m.a", "@absent", status=2)
