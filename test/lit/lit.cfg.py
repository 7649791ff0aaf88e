"""Lit's settings. Run any file or folder here with `build/venv/bin/lit -v PATH`."""

import os
from pathlib import Path

import lit.formats

tests = Path(__file__).resolve().parent
build = tests.parents[1] / "build"

config.name = "eddyc"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir", ".onnxtxt"]
config.excludes = ["Inputs"]
config.test_source_root = str(tests)
config.test_exec_root = str(build / "test/lit")
programs = lit_config.params.get("programs", str(build / "bin"))
# The second folder has FileCheck, not and split-file.
config.environment["PATH"] = os.pathsep.join([programs, "/usr/lib/llvm-22/bin", os.environ["PATH"]])
