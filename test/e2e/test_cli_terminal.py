"""What the command line shows to a person: progress, colour, the summary and the man page."""

import contextlib
import os
import re
import subprocess

import pytest

from support.eddyc import EDDYC, ROOT, TIME_LIMIT_S, attempt, eddyc
from support.models import build, ramp

GATED = """(bool wide, float[rows, 4] x) => (float[rows, 4] y) {
    y = If (wide) <
        then_branch = product () => (float[rows, 4] a) { a = MatMul (x, w) },
        else_branch = same () => (float[rows, 4] b) { b = Identity (x) }>
}"""
COMPILE = ["compile", "model.onnx", "-o", "model.so", "--bind", "wide=1"]
SUMMARY = r"""wrote model.so
  input  x: float32\[rows, 4\]
  output y: float32\[\w*\??, 4\]
  kernels: [1-9], weights: [1-9]\d* B, arena: \d+ B, branches culled: 1
"""
ESCAPE = re.compile(r"\x1b\[[\d;]*m")


@pytest.fixture(autouse=True)
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "model.onnx").write_bytes(build(GATED, w=ramp(4, 4)).SerializeToString())


def on_terminal(*arguments, **variables):
    """All that eddyc writes to a terminal."""
    reader, writer = os.openpty()
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **variables}
    process = subprocess.Popen([EDDYC, *arguments], stdout=writer, stderr=writer, env=environment)
    os.close(writer)
    written = b""
    with contextlib.suppress(OSError):  # That is how a terminal ends.
        while chunk := os.read(reader, 4096):
            written += chunk
    os.close(reader)
    process.wait(TIME_LIMIT_S)
    return written.decode().replace("\r\n", "\n")


def screen(written):
    """What stays visible, when each carriage return starts overwriting its line."""
    lines = []
    for line in ESCAPE.sub("", written).split("\n"):
        shown = ""
        for part in line.split("\r"):
            shown = part + shown[len(part) :]
        lines.append(shown.rstrip())
    return "\n".join(lines)


def test_progress_gives_way_to_the_summary():
    written = on_terminal(*COMPILE)
    steps = list(dict.fromkeys(re.findall(r"compiling: ([\w -]+), \d+ s", written)))
    assert steps[0] == "import" and "fusion" in steps and steps[-2:] == ["machine code", "files"]
    assert re.fullmatch(SUMMARY, screen(written))
    assert ESCAPE.search(written)


def test_progress_gives_way_to_results_and_errors():
    for arguments in (
        ["inspect", "model.onnx"],
        ["compile", "model.onnx", "--emit", "import"],
        ["run", "model.onnx", "--input", "z=z.npy"],
        [*COMPILE, "--dim", "columns=1"],
    ):
        written, piped = on_terminal(*arguments), attempt(*arguments)
        assert "compiling: import" in written
        assert screen(written) == piped.stdout + piped.stderr


def test_silence_unless_asked():
    piped = attempt(*COMPILE)
    assert (piped.returncode, piped.stdout, piped.stderr) == (0, "", "")
    assert re.fullmatch(SUMMARY, eddyc(*COMPILE, "--summary"))
    assert on_terminal(*COMPILE, "--quiet") == ""


def test_summary_stays_short(tmp_path):
    inputs = ", ".join(f"float x{k}" for k in range(11))
    source = build(f"({inputs}) => (float y) {{ y = Neg (x0) }}")
    (tmp_path / "model.onnx").write_bytes(source.SerializeToString())
    summary = eddyc("compile", "model.onnx", "-o", "model.a", "--summary")
    assert "x7: float32[]\n  input  ... and 3 more\n  output y" in summary


def test_no_colour():
    assert ESCAPE.search(on_terminal("run", "absent.onnx"))
    assert "\x1b" not in on_terminal("run", "absent.onnx", NO_COLOR="1")
    assert "\x1b" not in on_terminal(*COMPILE, NO_COLOR="1")
    assert on_terminal("run", "absent.onnx", TERM="dumb") == attempt("run", "absent.onnx").stderr


def test_man_page_has_all_of_the_help():
    command = ["groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=999n", ROOT / "build/eddyc.1"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stderr == ""
    page = " ".join(done.stdout.split())
    assert eddyc("--version").strip() in page
    for name in ("compile", "run", "verify", "bench", "inspect", "operators"):
        assert f"EDDYC {name.upper()} " in page
        for line in re.findall(r"^  .*", eddyc(name, "--help"), re.MULTILINE):
            assert " ".join(line.split()) in page
