"""The example projects, built against an installed eddyc."""

import re
import subprocess

import numpy as np
import pytest

from generators import tiny
from support.eddyc import eddyc
from support.installed import copy_example, edit, install, on_path, output_of

pytestmark = pytest.mark.xdist_group("installed")

EXTERNAL = '["location": "my w.bin"]'


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    return install(tmp_path_factory.mktemp("installed"))


def configure(project, prefix, *flags):
    output_of("cmake", "-S", project, "-B", project / "out", *flags, env=on_path(prefix))


def check_rebuilds(project, build, options_file):
    """`build()` returns the models that it compiled, and what the program then prints."""

    def write_weights(*numbers):
        np.array(numbers, np.float32).tofile(project / "my w.bin")

    assert build() == ({"scale", "score"}, "642\n")
    assert build() == (None, "642\n")
    write_weights(100, 10, 1)
    edit(project / "score.onnxtxt", "{1, 10, 100}", EXTERNAL)
    assert build() == ({"score"}, "246\n")
    write_weights(1, 1, 1)
    assert build() == ({"score"}, "12\n")
    assert build() == (None, "12\n")
    edit(project / options_file, "gain=2", "gain=3")
    compiled, result = build()
    assert "scale" in compiled
    assert result == "18\n"
    edit(project / "score.onnxtxt", EXTERNAL, "{0, 0, 1}")
    (project / "my w.bin").unlink()
    assert build() == ({"score"}, "9\n")
    assert build() == (None, "9\n")


def builder(program, *command, **options):
    """Gives None for the models if the build compiled and linked nothing."""

    def build():
        log = output_of(*command, **options)
        models = set(re.findall(r"(?:Compiling the model|eddyc compile) (\w+)", log))
        worked = models or re.search("Building|Linking|clang", log)
        return models if worked else None, output_of(program)

    return build


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_cmake_rebuilds_what_changed(prefix, tmp_path, generator):
    project = copy_example("project", tmp_path / "my project")
    out = project / "out"
    configure(project, prefix, "-G", generator)
    check_rebuilds(project, builder(out / "main", "cmake", "--build", out), "CMakeLists.txt")
    needed = output_of("llvm-readelf-22", "--dynamic", out / "main")
    assert "[libscore.so]" in needed
    assert "libscale" not in needed
    assert "y: float32[]" in eddyc("run", out / "libscore.so")


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_cmake_settles_whatever_the_paths_hold(prefix, tmp_path, generator):
    """CMake itself refuses a # in the build folder, and under Make a colon in any source's path."""
    project = copy_example("project", tmp_path / "a$b")
    models = project / "c#d $e:f"
    models.mkdir()
    weights = models / "g#$:=;&[.bin"
    edit(project / "score.onnxtxt", "{1, 10, 100}", f'["location": "{weights.name}"]')
    model = (project / "score.onnxtxt").rename(models / "score.onnxtxt")
    edit(project / "CMakeLists.txt", "score.onnxtxt", f"[[{model}]]")
    np.float32([1, 1, 1]).tofile(weights)
    configure(project, prefix, "-G", generator)
    build = builder(project / "out/main", "cmake", "--build", project / "out")
    assert build() == ({"scale", "score"}, "12\n")
    assert build() == (None, "12\n")
    np.float32([0, 0, 1]).tofile(weights)
    assert build() == ({"score"}, "6\n")
    edit(model, "MatMul (x, w)", "ReduceMin <keepdims = 0> (x)")
    assert build() == ({"score"}, "2\n")
    assert build() == (None, "2\n")


def test_make_rebuilds_what_changed(prefix, tmp_path):
    project = copy_example("project", tmp_path / "project")
    build = builder(project / "main", "make", cwd=project, env=on_path(prefix))
    check_rebuilds(project, build, "Makefile")


def test_a_cxx_project_installs_models_and_their_weights(prefix, tmp_path):
    project = copy_example("project", tmp_path / "project")
    (project / "main.c").rename(project / "main.cpp")
    (project / "CMakeLists.txt").write_text("""
        cmake_minimum_required(VERSION 3.16)
        project(example CXX)
        find_package(eddyc REQUIRED)
        eddyc_add_model(first-model MODEL scale.onnxtxt NAME scale OPTIONS --bind gain=2)
        eddyc_add_model(score MODEL score.onnxtxt WEIGHTS score.weights)
        add_executable(main main.cpp)
        target_link_libraries(main first-model score)
        install(TARGETS main score)
        install(FILES ${CMAKE_BINARY_DIR}/score.weights TYPE BIN)
    """)
    configure(project, prefix, "-G", "Ninja", "-DCMAKE_CXX_COMPILER=clang++-22")
    output_of("cmake", "--build", project / "out")
    output_of("cmake", "--install", project / "out", "--prefix", tmp_path / "app")
    assert (tmp_path / "app/include/score.h").exists()
    assert (tmp_path / "app/lib/libscore.a").exists()
    # Started by its bare name, the program still finds the weights beside itself.
    assert output_of("main", env=on_path(tmp_path / "app"), cwd="/") == "642\n"


def test_a_generators_folder_and_a_state(prefix, tmp_path):
    project = copy_example("generators", tmp_path / "project")
    tiny.write_folder(project / "lm", "decoder", min_new_tokens=9)
    (project / "CMakeLists.txt").write_text("""
        cmake_minimum_required(VERSION 3.20)
        project(example C)
        find_package(eddyc REQUIRED)
        eddyc_add_model(lm MODEL lm)
        eddyc_add_model(step MODEL lm/onnx/model.onnx SHARED STATE present.*=past_key_values.*)
        add_executable(chat chat.c)
        target_link_libraries(chat lm)
    """)
    configure(project, prefix, "-G", "Ninja")
    build = ["cmake", "--build", project / "out"]
    output_of(*build)
    assert len(output_of(project / "out/chat", "4", input="3 4\n").split()) == 4
    assert "state  past_key_values.0.key" in eddyc("inspect", project / "out/libstep.so")
    assert "no work to do" in output_of(*build)
    (project / "lm/config.json").touch()
    assert re.findall(r"Compiling the model (\w+)", output_of(*build)) == ["lm"]


def test_the_custom_operator_example(prefix, tmp_path):
    project = copy_example("custom", tmp_path / "custom")
    configure(project, prefix, "-G", "Ninja", "-DBUILD_SHARED_LIBS=ON")
    output_of("cmake", "--build", project / "out")
    assert output_of(project / "out/main") == "5\n2\n"
    assert (project / "out/libdecay.so").exists()


@pytest.mark.parametrize(
    ("arguments", "word"),
    [("", "MODEL <file>"), ("MODEL m.onnx STATIC SHARED", "both"), ("m.onnx", "unknown")],
)
def test_bad_arguments(prefix, tmp_path, arguments, word):
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.20)
        project(example NONE)
        find_package(eddyc REQUIRED)
        eddyc_add_model(m {arguments})
    """)
    done = subprocess.run(["cmake", "."], cwd=tmp_path, env=on_path(prefix), capture_output=True)
    assert done.returncode != 0
    assert word in done.stderr.decode()
