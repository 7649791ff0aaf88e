"""The faults that fuzzed models have shown, each with others of its kind."""

import onnx
import pytest

from support.eddyc import eddyc_error
from support.models import build, ramp


def refusal(model, folder):
    onnx.save(model, folder / "model.onnx")
    return eddyc_error("inspect", folder / "model.onnx")


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ("z = Neg (x)", "nothing defines the output 'y'"),
        ("y = Neg (z)", "nothing defines its input 'z'"),
        ("y = Neg (x)  y = Abs (x)", "the value 'y' is defined twice"),
        ("y = Add (x, y)", "cycle"),
        ("y = Reshape <shape = [2]> ()", "its number of inputs is 0, but in opset 4 it must be 1"),
        ("y = Reshape <shape = 2.0> (x)", "Mismatched attribute type"),
    ],
)
def test_a_malformed_graph_does_not_reach_the_version_converter(tmp_path, nodes, message):
    model = build(f"(float[2] x) => (float[2] y) {{ {nodes} }}", opset=4, ir=3)
    assert message in refusal(model, tmp_path)


def test_an_old_opset_under_the_long_name_of_its_domain(check):
    model = build("(float[2, 3] x) => (float[6] y) { y = Reshape <shape = [6]> (x) }", 4, ir=3)
    model.opset_import[0].domain = "ai.onnx.ml"
    model.opset_import.add(domain="ai.onnx", version=4)
    check(model, [(ramp(2, 3),)], lambda x: [x.ravel()])


@pytest.mark.parametrize(("operator", "gates"), [("RNN", 1), ("GRU", 3), ("LSTM", 4)])
def test_a_negative_clip(tmp_path, operator, gates):
    text = (
        f"(float[1, 1, 1] x) => (float[1, 1, 1, 1] y) {{ y = {operator} <clip = -1.0> (x, w, w) }}"
    )
    model = build(text, w=ramp(1, gates, 1))
    assert "clip must be at least 0, but is -1" in refusal(model, tmp_path)
