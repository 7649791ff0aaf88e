import os
from pathlib import Path

import numpy as np
import onnx
import pytest

from operators.edges.batch import model_of, run_compiled
from operators.harness import noise
from support.eddyc import eddyc, eddyc_error
from support.models import build

DATA = Path(onnx.__file__).parent / "backend/test/data"


@pytest.mark.parametrize("opset", [1, 6])
def test_broadcasting_from_an_axis(check, opset):
    """All sizes are equal, so that any other alignment would fit too."""
    text = """(float[N, 3, 3, 3] x, float[3] b) => (float[N, 3, 3, 3] y, float[N, 3, 3, 3] z) {
        y = Sub <broadcast = 1, axis = 1> (x, b)
        z = PRelu (x, b)
    }"""

    def formula(x, b):
        return x - b[:, None, None], np.where(x < 0, x * b[:, None, None], x)

    check(build(text, opset, ir=3), [(noise(3, 3, 3, 3), noise(3))], formula)


def test_attributes_that_became_inputs(check):
    text = """(float[2, 3] x) => (float[4, 3] y) {
        both = Concat (x, x)
        y = Reshape <shape = [4, 3]> (both)
    }"""
    check(build(text, 1, ir=3), [(noise(2, 3),)], lambda x: [np.hstack([x, x]).reshape(4, 3)])


@pytest.mark.parametrize(
    ("opset", "line", "expected"),
    [
        (1, "ImageScaler <scale = 2.0, bias = [1.0]> (x)", [3, 7]),
        (3, "MeanVarianceNormalization (x)", [-1, 1]),
        (7, "GivenTensorFill <values = [4.0, 5.0]> (x)", [4, 5]),
        (13, "Upsample (x, $[1, 1, 1, 2.0])", [1, 1, 3, 3]),
        (13, "Scatter <axis = 3> (x, $[[[[1]]]], $[[[[7.0]]]])", [1, 7]),
    ],
)
def test_removed_and_deprecated_operators(tmp_path, opset, line, expected):
    model = model_of("float[1, 1, 1, N] x", [line], opset)
    ((y,),) = run_compiled(model, [([[[[1, 3]]]],)], tmp_path)
    assert y.tolist() == [[[expected]]]


@pytest.mark.parametrize(
    ("node", "message"),
    [
        ("Pad <paddings = [0, 0]> (x)", "cannot convert opset 1 to 6: No Adapter"),
        ("Unheard (x)", "Unheard, first used by"),
        ("Erf (x)", "Erf (not in opset 1), first used by"),
    ],
)
def test_what_cannot_be_converted(tmp_path, node, message):
    onnx.save(build(f"(float[2] x) => (float[2] y) {{ y = {node} }}", 1, ir=3), tmp_path / "m.onnx")
    assert message in eddyc_error("compile", tmp_path / "m.onnx", "--emit", "import")


@pytest.mark.skipif("EDDY_SWEEP" not in os.environ, reason="a long sweep")
def test_exports_of_early_pytorch():
    models = sorted(DATA.glob("pytorch-*/*/model.onnx"))
    assert models
    for model in models:
        eddyc("verify", model, "--data", *model.parent.glob("test_data_set_*"), "--atol", 1e-5)
