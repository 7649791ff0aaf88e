"""Compiles onto small file systems, so that each write in turn is the one that fails."""

import subprocess

import pytest

from support.eddyc import EDDYC
from support.models import build, noise

# Prints eddyc's status, how many of the earlier files are left, and all the files there are.
SCRIPT = """
    size=$1 small=$2 && shift 2
    mount -t tmpfs -o size="$size"k none "$small" || exit
    printf earlier | tee out/m.so out/m.a out/m.h > out/m.d
    "$@"
    echo $? $(cat out/m.so out/m.a out/m.h out/m.d | grep -ao earlier | wc -l) $(ls -A out tmp)
"""
LISTING = "out: m.a m.d m.h m.so tmp:"


@pytest.mark.parametrize("small", ["out", "tmp"])
@pytest.mark.parametrize("library", ["m.so", "m.a"])
def test_all_or_nothing(tmp_path, small, library):
    model = build("(float[n, 128] x) => (float[n, 128] y) { y = MatMul(x, w) }", w=noise(128, 128))
    (tmp_path / "m.onnx").write_bytes(model.SerializeToString())
    for folder in ("out", "tmp"):
        (tmp_path / folder).mkdir()
    command = [EDDYC, "compile", "m.onnx", "-o", f"out/{library}", "--depfile", "out/m.d"]
    shell = ["unshare", "--map-root-user", "--mount", "sh", "-c", SCRIPT, "sh"]
    for kilobytes in range(16, 2000, 60):
        done = subprocess.run(
            [*shell, str(kilobytes), small, *command],
            cwd=tmp_path,
            env={"PATH": "/usr/bin", "TMPDIR": tmp_path / "tmp"},
            capture_output=True,
            text=True,
        )
        if done.stdout == f"0 1 {LISTING}\n":
            assert kilobytes > 16
            return
        assert done.stdout == f"1 4 {LISTING}\n", done.stderr
        assert "No space left on device" in done.stderr
    pytest.fail("no size was enough")
