"""The wheel and the tarball in build/dist, and pip's build of the last commit from a git URL."""

import os
import re
import shutil
import subprocess
import sys
import tarfile
import venv
import zipfile

import pytest

from support.eddyc import ROOT
from support.installed import copy_example, output_of

DECODE = """
import eddyc
model = eddyc.{}
print(model.run(["text"], {{"prompt": [3, 1], "max_steps": 16}})[0].tolist())"""
# Covers the checkout, and every shared library that the compiler was built from.
HIDE = """
    set -e
    mount -t tmpfs none "$1"
    mount -t tmpfs none /usr/lib/llvm-22
    for file in /usr/lib/*/lib{LLVM,MLIR,protobuf,fmt}*.so*; do
      [[ ! -f $file ]] || mount --bind /dev/null "$file"
    done
    exec "${@:2}"
"""
(WHEEL,), (TARBALL,) = ((ROOT / "build/dist").glob(name) for name in ("*.whl", "*.tar.gz"))


def pip_install(folder, what):
    venv.create(folder, with_pip=True)
    subprocess.check_call([folder / "bin/pip", "install", "--quiet", "--no-cache-dir", what])
    return folder


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    return pip_install(tmp_path_factory.mktemp("wheel"), WHEEL)


@pytest.fixture(scope="module")
def tarball(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tarball")
    output_of("tar", "-xf", TARBALL, "--strip-components=1", "-C", folder)
    return folder


@pytest.fixture(scope="module")
def git(tmp_path_factory):
    commit = output_of("git", "-C", ROOT, "rev-parse", "HEAD").strip()
    return pip_install(tmp_path_factory.mktemp("git"), f"git+{ROOT.as_uri()}@{commit}")


@pytest.fixture
def run(request, origin, tmp_path):
    """Runs a command with that installation on the path, and no trace of LLVM or the checkout."""
    variables = {
        "PATH": f"{request.getfixturevalue(origin)}/bin:{os.defpath}",
        "EDDYC_CACHE_MB": "0",
    }
    shutil.copy(ROOT / "examples/decoder/decoder.onnxtxt", tmp_path)
    shell = ["unshare", "--map-root-user", "--mount", "bash", "-c", HIDE, "bash", ROOT]
    return lambda *command: output_of(*shell, *command, cwd=tmp_path, env=variables)


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_package(run, decode):
    run("eddyc", "compile", "decoder.onnxtxt", "-o", "decoder.so")
    for way in "compile('decoder.onnxtxt')", "load('decoder.so')":
        assert run("python", "-c", DECODE.format(way)) == f"{decode([3, 1])}\n"


@pytest.mark.parametrize("origin", ["wheel", "tarball"])
def test_program(run, tmp_path):
    assert run("sh", "-c", "cat /usr/lib/*/libLLVM* 2>/dev/null | wc -c") == "0\n"
    assert "\ntext: int64[" in run("eddyc", "run", "decoder.onnxtxt")
    outputs = {"wasm32": "m.wasm", "x86_64-windows": "m.dll", "aarch64-linux-musl": "m.so"}
    for target, output in (outputs | {"thumbv7em-none-eabihf": "m.a"}).items():
        flags = "compile", "decoder.onnxtxt", "--target", target, "-o", output
        run("eddyc", *flags)
        installed = (tmp_path / output).read_bytes()
        output_of(ROOT / "build/bin/eddyc", *flags, cwd=tmp_path)
        assert installed == (tmp_path / output).read_bytes()


@pytest.mark.parametrize("origin", ["wheel", "tarball"])
def test_cmake(run, origin, tmp_path):
    copy_example("project", tmp_path / "project")
    where = run("python", "-c", "import eddyc; print(*eddyc.__path__)") if origin == "wheel" else ""
    run("cmake", "-S", "project", "-B", "out", f"-DCMAKE_PREFIX_PATH={where.strip()}")
    run("cmake", "--build", "out")
    assert run("out/main") == "642\n"


def test_the_wheel_is_small_and_has_its_tag():
    assert WHEEL.stat().st_size <= 100e6
    report = " ".join(output_of(sys.executable, "-m", "auditwheel", "show", WHEEL).split())
    tag = re.search(r'consistent with the following platform tag: "(manylinux\w+)"', report)[1]
    assert tag in WHEEL.name
    assert tag.startswith("manylinux_2_34_"), "as for the libraries that it writes"


def test_what_they_carry():
    with zipfile.ZipFile(WHEEL) as wheel, tarfile.open(TARBALL) as tarball:
        assert {"eddyc/py.typed", "eddyc/_native.pyi", "eddyc/defs.bzl"} <= set(wheel.namelist())
        for names in wheel.namelist(), tarball.getnames():
            licensed = " ".join(name for name in names if "/licenses/" in name)
            for package in "llvm", "protobuf", "fmt", "onnx", "cli11", "wasi-libc", "mingw":
                assert package in licensed
