"""The table of differences in docs/importer.md: what eddyc gives, and that onnxruntime does not."""

import numpy as np
import pytest

from operators.edges.batch import assert_close, model_of, run_compiled
from support.models import INT64_MAX, INT64_MIN
from support.native import RunError
from support.reference import onnxruntime_formula

NAN, INF = np.nan, np.inf
INPUTS = "float[1, 1, 5] ramp, float[1, 1, 3] odd, float one, int64[2] big, float[1, 1, 2, 1] q"
DATA = [[[1, 2, 3, 4, 5]]], [[[-INF, NAN, 1]]], 1, [INT64_MAX - 2, INT64_MAX], [[[[1], [2]]]]
RNN = (
    "x = Reshape (one, $[1, 1, 1]) w = Mul (x, $0.5) "
    'y = RNN <hidden_size = 1, activations = ["{}"]> (x, w, w)'
)
# By opset, each line with the elements of its result.
CASES = {
    23: {
        "y, , , scores = Attention <qk_matmul_output_mode = 2, is_causal = 1> (q, q, q) "
        "z = Identity (scores)": [1, -INF, 2, 4],
        "Attention (q, q, q, $[[-3.4028235e38, -3.4028235e38], [0, -1e30]])": [1.5, 1],
        RNN.format("ThresholdedRelu"): [0],
        RNN.format("Affine"): [0.5],
        'MaxPool <kernel_shape = [2], dilations = [2], auto_pad = "SAME_UPPER"> (ramp)': [
            *(2, 3, 4, 5, 4)
        ],
        "MaxPool <kernel_shape = [1]> (odd)": [-INF, NAN, 1],
        "ReduceMax (odd)": [NAN],
        'row = Flatten (odd) y = ai.onnx.ml.Normalizer <norm = "MAX"> (row)': [NAN] * 3,
        "ArgMax <axis = 2> (odd)": [1],
        "x = Reshape (odd, $[1, 3, 1, 1]) y = LRN <size = 1> (x)": [NAN, NAN, 1],
        "NonZero (one)": [],
        "zero = Mul (one, $-0.0) picked = Where ($True, zero, one) y = Reciprocal (picked)": [-INF],
        "Pow (big, $5)": [INT64_MAX - 242, INT64_MAX],
        f"minus = Neg (one) y = Pow (minus, ${INT64_MAX})": [-1],
        "ReduceMean (big)": [INT64_MAX - 1],
        "ReduceSum (big)": [-4],
        "low = Neg (big) y = Shrink <bias = 1.0> (low)": [INT64_MIN + 4, INT64_MIN + 2],
        'Resize <mode = "linear", coordinate_transformation_mode = "tf_crop_and_resize"> '
        "(ramp, $[0, 0, 0.5, 1, 1, 1], , $[1, 1, 5])": [3, 3.5, 4, 4.5, 5],
    },
    9: {"minus = Neg (q) y = OneHot (minus, $2.0, $[0.0, 1.0])": [0] * 4},
}


@pytest.mark.parametrize("opset", CASES)
def test_differences(opset, tmp_path):
    (results,) = run_compiled(model_of(INPUTS, CASES[opset], opset), [DATA], tmp_path)
    faults = []
    for got, (line, elements) in zip(results, CASES[opset].items(), strict=True):
        (theirs,) = onnxruntime_formula(model_of(INPUTS, [line], opset))(*DATA)
        if not agree(got.ravel(), np.array(elements, got.dtype)):
            faults.append(f"{line} gives {got}")
        if agree(got, theirs):
            faults.append(f"{line} now agrees with onnxruntime: take it out of the table")
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("Concat <axis = 1> (none, some)", "an input must have the shape"),
        ("ReduceSum (some, twice)", "name one axis twice"),
        (
            "shape = Concat <axis = 0> (end, $[-1]) y = Reshape <allowzero = 1> (none, shape)",
            "cannot reshape",
        ),
        (
            "both = Slice (none, $[0], end, $[2]) t = Transpose <perm = [2, 0, 1]> (both) "
            "shape = Shape (t) y = Reshape (both, shape)",
            "set allowzero",
        ),
    ],
)
def test_what_only_onnxruntime_runs(line, words, tmp_path):
    inputs = "float[a, 3, b] none, float[c, 2, 1] some, int64[2] twice, int64[1] end"
    data = np.zeros((0, 3, 1)), np.ones((2, 2, 1)), [1, 1], [0]
    model = model_of(inputs, [line], 21)
    onnxruntime_formula(model)(*data)
    with pytest.raises(RunError, match=words):
        run_compiled(model, [data], tmp_path)


def agree(got, want):
    try:
        assert_close(got, want)
    except AssertionError:
        return False
    return True
