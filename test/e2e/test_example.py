"""The decoder that `tools/dev run` shows."""

import runpy

from onnx import parser

from support.eddyc import ROOT, eddyc

EXAMPLE = ROOT / "examples/decoder"
REFERENCE = runpy.run_path(str(EXAMPLE / "reference.py"))


def test_text_model_matches_its_data_set(tmp_path):
    REFERENCE["write_data_set"](tmp_path)
    eddyc("verify", EXAMPLE / "decoder.onnxtxt", "--data", tmp_path)


def test_other_prompts_and_limits(check):
    model = parser.parse_model((EXAMPLE / "decoder.onnxtxt").read_text())
    check(model, [([3, 1], 0), ([3, 1], 4), ([5], 16), ([2, 4, 4], 6)], REFERENCE["decode"])
