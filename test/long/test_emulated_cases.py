"""The cases in the folder EDDY_CASES, compiled for the other architecture and run under QEMU."""

import os
from pathlib import Path

import pytest

from support import emulated
from support.eddyc import eddyc

CASES = sorted(model.parent for model in Path(os.environ["EDDY_CASES"]).glob("*/model.onnx"))
assert CASES, "the folder has no NAME/model.onnx"


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_case(case, tmp_path):
    library = tmp_path / "model.so"
    flags = ["--target", emulated.TRIPLE, "--cpu", os.environ["EDDY_EMULATED_CPU"]]
    eddyc("compile", case / "model.onnx", "-o", library, *flags)
    emulated.verify(library, case / "model.onnx", sorted(case.glob("test_data_set_*")))
