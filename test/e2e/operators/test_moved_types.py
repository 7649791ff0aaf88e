"""Operators that only move elements, on each type that is not a plain number in the program.

The same nodes run in onnxruntime on positions in a table of values, whose first is the type's zero.
"""

import ml_dtypes
import numpy as np
import onnx
import pytest

from operators.harness import integers
from support.reference import onnxruntime_formula
from support.values import assert_same

TABLES = {
    "string": np.array(["", "b", "a", "ab", "é", "0", "B"], object),
    "float8e5m2": np.array([0, 1, -np.inf, np.nan, 57344, 2.0**-16, -3], ml_dtypes.float8_e5m2),
    "float4e2m1": np.array([0, 0.5, -6, 3, -1.5, 1, 4], ml_dtypes.float4_e2m1fn),
    "int4": np.array([0, -8, 7, -1, 3, 1, -2], ml_dtypes.int4),
}
LINES = [
    "Transpose(x)",
    "Reshape(x, vec_neg1)",
    "Flatten<axis=0>(x)",
    "Unsqueeze(x, vec1)",
    "Pad(x, pads)",
    "Pad(x, pads, single)",
    'Pad<mode="edge">(x, pads)',
    "Expand(single, sizes)",
    "Tile(x, sizes)",
    "Concat<axis=1>(x, x)",
    "Slice(x, vec_neg1, vec_min, vec0, vec_neg2)",
    "Gather<axis=1>(x, at)",
    "GatherElements(x, at)",
    "GatherND(x, at)",
    "ScatterElements(x, at, corner)",
    "ReverseSequence<batch_axis=1, time_axis=0>(corner, sizes)",
    "Compress<axis=0>(x, chosen)",
    "CenterCropPad(x, sizes)",
    "Where(yes, x, single)",
    "OneHot(at, three, pair)",
    "Trilu(x)",
    "DepthToSpace<blocksize=2>(deep)",
]


def allows(line, kind):
    schema = onnx.defs.get_schema(line.split("<")[0].split("(")[0], 25)
    return any(f"tensor({kind})" in limit.allowed_type_strs for limit in schema.type_constraints)


@pytest.mark.parametrize("kind", TABLES)
def test_moved(nodes, kind):
    def model_of(element):
        inputs = "T[m, n] x, T single, T[2] pair, T[2, 2] corner, T[1, 4, 1, 3] deep"
        lines = [line for line in LINES if allows(line, kind)]
        weights = {"pads": [1, 0, 0, 2], "sizes": [2, 1], "at": [[1, 0], [0, 1]]}
        return nodes(inputs.replace("T", element), lines, 25, **weights, chosen=[False, True])

    model, table = model_of(kind), TABLES[kind]
    formula = onnxruntime_formula(model_of("float").model)
    for shape in [(2, 2), (7, 17), (9, 65)]:
        shapes = [shape, (), (2,), (2, 2), (1, 4, 1, 3)]
        positions = [np.asarray(integers(0, 7, *s, seed=k)) for k, s in enumerate(shapes)]
        outputs = model.run(*(table[at] for at in positions))
        for got, want, origin in zip(outputs, formula(*positions), model.origins, strict=True):
            assert_same(got, table[want.astype(int)], 0, 0, origin)
