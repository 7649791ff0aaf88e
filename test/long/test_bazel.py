"""The example project, built by Debian's Bazel or by the command in BAZEL."""

import os
import re
import shlex

import numpy as np
import pytest

from generators import tiny
from support.installed import copy_example, edit, install, output_of

BAZEL = shlex.split(os.environ.get("BAZEL", "bazel"))
# Debian's rules_cc is too new for Debian's Bazel. For this Bazel, the real one only forwards too.
RULES_CC = "".join(
    f"def {rule}(**arguments):\n    native.{rule}(**arguments)\n"
    for rule in ("cc_binary", "cc_library", "cc_test", "cc_toolchain", "cc_toolchain_suite")
)
CUSTOM = """
load("@eddyc//:defs.bzl", "eddyc_model")
load("@rules_cc//cc:defs.bzl", "cc_binary")

eddyc_model(
    name = "decay",
    srcs = ["operators.c"],
    cpu = "native",
    model = "model.onnxtxt",
    options = [
        "--custom-op=com.example.Scale=scale",
        "--custom-op=com.example.KeepAbove=keep_above:float32[?]",
    ],
    deps = ["@eddyc//:headers"],
)

cc_binary(name = "main", srcs = ["main.c"], deps = [":decay"])
"""
GENERATOR = """
load("@eddyc//:defs.bzl", "eddyc_model")
load("@rules_cc//cc:defs.bzl", "cc_binary")

eddyc_model(
    name = "lm",
    cpu = "native",
    external_data = glob(["folder/**"]),
    model = "folder/config.json",
)

eddyc_model(
    name = "step",
    cpu = "native",
    model = "folder/onnx/model.onnx",
    state = {"present.*": "past_key_values.*"},
)

cc_binary(name = "main", srcs = ["main.c"], deps = [":lm", ":step"])
"""
COUNT_STATES = r"""
#include "chat/lm.h"
#include "chat/step.h"
#include <stdio.h>
int main(void) { printf("%zu %zu\n", lm_states()->count, step_states()->count); }
"""


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """`checkout(name)` copies the example, and gives its folder and a way to run a target."""
    folder = tmp_path_factory.mktemp("bazel")
    prefix = install(folder)
    (folder / "rules_cc/cc").mkdir(parents=True)
    for name, text in {"WORKSPACE": "", "cc/BUILD": "", "cc/defs.bzl": RULES_CC}.items():
        (folder / "rules_cc" / name).write_text(text)
    flags = [
        "--experimental_repository_disable_download",
        f"--override_repository=rules_cc={folder / 'rules_cc'}",
        "--override_repository=rules_java=/usr/share/bazel/rules/java",
        "--override_repository=bazel_skylib=/usr/share/bazel/tools/skylib",
        f"--disk_cache={folder / 'cache'}",
        "--subcommands",
    ]

    def copy(name):
        project = copy_example("project", folder / name)
        edit(project / "WORKSPACE", "/usr", str(prefix))
        bazel = [*BAZEL, "--batch", f"--output_user_root={folder / 'root'}"]
        return project, lambda target: output_of(*bazel, "run", *flags, target, cwd=project)

    return copy


def compiled_models(log):
    return set(re.findall(r"SUBCOMMAND.*Compiling the model (\w+)", log))


def test_builds_rebuilds_and_caches(checkout):
    project, run = checkout("first")
    assert run("//:main").endswith("642\n")

    _, run_elsewhere = checkout("second")
    log = run_elsewhere("//:main")
    assert log.endswith("642\n")
    assert "cache hit" in log
    assert "sandbox" not in re.search(r"\d+ processes: .*", log)[0]

    edit(project / "score.onnxtxt", "{1, 10, 100}", '["location": "w.bin"]')
    data = 'external_data = ["w.bin"], weights = "score.weights",'
    edit(project / "BUILD.bazel", 'name = "score",', f'name = "score", {data}')
    for weights, result in (([100, 10, 1], "246\n"), ([1, 1, 1], "12\n")):
        np.float32(weights).tofile(project / "w.bin")
        log = run("//:main")
        assert log.endswith(result)
        assert compiled_models(log) == {"score"}


def test_a_generators_folder_and_a_state(checkout):
    project, run = checkout("fourth")
    package = copy_example("generators", project / "chat")
    tiny.write_folder(package / "folder", "decoder", min_new_tokens=9)
    (package / "BUILD.bazel").write_text(GENERATOR)
    (package / "main.c").write_text(COUNT_STATES)
    assert run("//chat:main").endswith("4 2\n")


def test_custom_operators(checkout):
    project, run = checkout("third")
    (copy_example("custom", project / "custom") / "BUILD.bazel").write_text(CUSTOM)
    edit(project / "custom/main.c", "decay.h", "custom/decay.h")
    assert run("//custom:main").endswith("5\n2\n")
