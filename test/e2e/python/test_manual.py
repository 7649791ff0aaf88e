"""The examples of docs/python.md, in order, as one script."""

import re

import onnx

from support.eddyc import ROOT
from support.reference import onnxruntime_formula
from support.values import assert_same


def test_examples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    decoder = onnx.parser.parse_model((ROOT / "examples/decoder/decoder.onnxtxt").read_text())
    onnx.save(decoder, "decoder.onnx")
    page = (ROOT / "docs/python.md").read_text()
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    want = onnxruntime_formula(decoder)(*names["feed"].values())
    assert_same([names["text"], names["last_state"]], list(want))
