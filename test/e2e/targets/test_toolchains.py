"""CMake's rule takes its target from the toolchain."""

import shutil

import numpy as np
import pytest

from bench import silero
from support import targets
from support.installed import copy_example, edit, install, on_path, output_of
from test_silero import onnxruntime_probabilities

pytestmark = pytest.mark.xdist_group("toolchains")


@pytest.fixture(scope="module")
def cmake(tmp_path_factory):
    """`cmake(project, flag...)` builds it, and gives the build's folder."""
    variables = on_path(install(tmp_path_factory.mktemp("installed")))

    def build(project, *flags):
        output_of(
            "cmake", "-G", "Ninja", "-S", project, "-B", project / "out", *flags, env=variables
        )
        output_of("cmake", "--build", project / "out")
        return project / "out"

    return build


def test_musl(cmake, tmp_path):
    out = cmake(copy_example("project", tmp_path / "project"), "-DCMAKE_C_COMPILER=musl-gcc")
    assert output_of(out / "main") == "642\n"
    assert targets.description(out / "libscore.so")["target"] == targets.MUSL.name


def test_windows(cmake, tmp_path):
    project = copy_example("project", tmp_path / "project")
    edit(project / "CMakeLists.txt", "STATIC ", "")
    system = "-DCMAKE_SYSTEM_NAME=Windows", "-DCMAKE_SYSTEM_PROCESSOR=AMD64"
    out = cmake(project, *system, "-DCMAKE_C_COMPILER=x86_64-w64-mingw32-gcc")
    for library in out.glob("*/*.dll"):
        shutil.copy(library, out)
    assert targets.WINDOWS.output_of(out / "main.exe") == "642\n"


def test_wasm(cmake, tmp_path):
    project = copy_example("project", tmp_path / "project")
    (project / "CMakeLists.txt").write_text("""cmake_minimum_required(VERSION 3.20)
        project(page NONE)
        find_package(eddyc REQUIRED)
        eddyc_add_model(score MODEL score.onnxtxt)""")
    out = cmake(project, "-DEDDYC_TARGET=wasm32")
    (out / "main.mjs").write_text("""import { load } from "./score.eddyc/score.mjs";
        const x = { type: "float32", dims: [3], data: [2, 4, 6] };
        const { y } = (await load()).runSync({ x });
        console.log(`${y.data[0]}`);""")
    assert targets.WASM.output_of(out / "main.mjs") == "642\n"


@pytest.mark.parametrize(
    ("core", "board"), [("cortex-m7", targets.M7), ("cortex-m55", targets.M55)]
)
def test_the_firmware_detects_speech(cmake, core, board, tmp_path):
    project = copy_example("cortex-m", tmp_path / "project")
    shutil.copy(silero.model_path(), project)
    out = cmake(project, "--toolchain", project / "toolchain.cmake", f"-DCORE={core}")
    audio = silero.speech(0.64, 16000)
    audio.tofile(out / "audio")
    *frames, stack = board.output_of(out / "firmware").splitlines()
    got = [float(frame.split()[0]) for frame in frames]
    np.testing.assert_allclose(got, onnxruntime_probabilities(audio, 16000), 1e-3, 1e-4)
    assert max(got) > 0.5
    assert int(stack.split()[1]) <= targets.stated(out / "vad.eddyc/vad.o", "stack_bytes")
