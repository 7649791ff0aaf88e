"""pip builds the last commit from a git URL, and the wheel that it made is installed elsewhere."""

import os
import shutil
import subprocess
import venv

import pytest

from support.eddyc import ROOT

LLVM = "/usr/lib/llvm-22"
DECODE = """
import eddyc
model = eddyc.{}
print(model.run(["text"], {{"prompt": [3, 1], "max_steps": 16}})[0].tolist())"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Has the environments `from_git` and `from_wheel`, and nothing that they were built from."""
    folder = tmp_path_factory.mktemp("wheel")
    clone, cache = folder / "clone", folder / "cache"
    subprocess.check_call(["git", "clone", "--quiet", ROOT, clone])
    commit = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=clone, text=True).strip()

    def install(name, what):
        venv.create(folder / name, with_pip=True)
        pip = folder / name / "bin/pip"
        subprocess.check_call([pip, "install", "--cache-dir", cache, what], cwd=folder)

    # pip keeps the wheel of a URL that names a commit, so one build serves both.
    install("from_git", f"git+{clone.as_uri()}@{commit}")
    install("from_wheel", *cache.rglob("eddyc-*.whl"))
    shutil.rmtree(clone)
    shutil.rmtree(cache)
    shutil.copy(ROOT / "examples/decoder/decoder.onnxtxt", folder)
    return folder


@pytest.fixture(params=["from_git", "from_wheel"])
def run(request, folder):
    """`run(program, argument...)` runs an installed program with empty folders over `hidden`."""

    def run_hiding(program, *arguments, hidden=(ROOT,)):
        mounts = "".join(f'mount -t tmpfs none "${{{k + 1}}}" && ' for k in range(len(hidden)))
        script = f'{mounts}shift {len(hidden)} && exec "$@"'
        shell = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh", *hidden]
        command = [*shell, folder / request.param / "bin" / program, *arguments]
        variables = {"PATH": os.defpath, "EDDYC_CACHE_MB": "0"}
        return subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)

    return run_hiding


def test_package(run, decode):
    done = run("python", "-c", DECODE.format("compile('decoder.onnxtxt')"))
    assert done.stdout == f"{decode([3, 1])}\n", done.stderr


def test_command_and_then_a_machine_without_llvm(run, decode):
    done = run("eddyc", "compile", "decoder.onnxtxt", "-o", "decoder.so")
    assert done.returncode == 0, done.stderr
    assert run("eddyc", "run", "decoder.so").stdout.startswith("text: int64[")
    assert run("eddyc", "compile").returncode == 2

    done = run("python", "-c", DECODE.format("load('decoder.so')"), hidden=(ROOT, LLVM))
    assert done.stdout == f"{decode([3, 1])}\n", done.stderr
    done = run("python", "-c", DECODE.format("compile('decoder.onnxtxt')"), hidden=(ROOT, LLVM))
    assert "CompileError: the compiler needs Debian's LLVM 22" in done.stderr


def test_type_hints_are_installed(folder):
    (package,) = folder.glob("from_wheel/lib/*/site-packages/eddyc")
    assert {"py.typed", "_native.pyi", "capi"} <= {path.name for path in package.iterdir()}
