"""Reductions, searches and normalisations."""

import numpy as np

from operators.edges.batch import Batch
from operators.edges.data import drawn, each, edges, finite, infinite, wild

SUMS = "Sum Mean L1 L2 SumSquare Prod LogSum"
FULL = [(2, 3, 17), (1, 1, 1), (3, 9, 2)]
EMPTY = [(0, 2, 3), (2, 0, 3), (2, 3, 0)]


def cubes(*makers, shapes=FULL + EMPTY):
    return [(make(*shape),) for make in makers for shape in shapes]


def of_integers(name, data_sets):
    return Batch(
        f"{name}[m, n] x",
        [(x,) for x in [*data_sets, np.zeros((2, 0)), np.zeros((0, 2))]],
        exact=each("Reduce{kind} (x, $[1])", kind=f"{SUMS} Max Min") + ["CumSum (x, $-1)"],
    )


def with_channels(x):
    return x, finite(x.shape[1], seed=1), abs(finite(x.shape[1], seed=2))


BATCHES = {
    "sums": Batch(
        "float[a, b, c] x",
        cubes(finite, wild),
        exact=["BitCast <to = 6> (x)"],
        close=[
            *each("Reduce{kind} <keepdims = 0> (x, $[-1])", kind=SUMS),
            *each("Reduce{kind} (x, $[1, 0, -2])", kind="Sum Mean"),
            *each("Reduce{kind} <noop_with_empty_axes = 1> (x)", kind="Sum L2 SumSquare LogSum"),
            "ReduceMean (x)",
            "CumSum <exclusive = 1, reverse = 1> (x, $1)",
            "CumProd (x, $-1)",
        ],
        opset=26,
    ),
    "extremes": Batch(
        "float[a, b, c] x",
        cubes(finite, infinite),
        close=[
            *each("Reduce{kind} <axes = [{axis}]> (x)", kind="Max Min LogSumExp", axis=[1, 2]),
            *each("y, i, j, n = Unique <sorted = {flag}> (x)", flag=[0, 1]),
            "NonZero (x)",
        ],
        opset=13,
    ),
    "positions": Batch(
        "float[a, b, c] x",
        cubes(finite, infinite, shapes=[*FULL, (0, 2, 3)]),
        exact=[
            *each("Arg{op} <axis = -1, select_last_index = {n}> (x)", op="Max Min", n=[0, 1]),
            *each("y, i = TopK <axis = 1, largest = {flag}> (x, $[{flag}])", flag=[0, 1]),
            "shape = Shape <start = 2> (x) y, i = TopK <largest = 0> (x, shape)",
            "Hardmax <axis = 1> (x)",
            "y, i, j, n = Unique <axis = 1> (x)",
        ],
    ),
    "of a scalar": Batch(
        "float x",
        [(x,) for x in (0.0, -2.5, np.inf)],
        close=each("Reduce{kind} (x)", kind=f"{SUMS} Max LogSumExp"),
    ),
    "of what may become a scalar": Batch(
        "float[n] x",
        [([2.5],), ([1.0, 3.0],)],
        exact=each(
            "s = Squeeze (x) y = {op}", op=["ArgMax <keepdims = 0> (s)", "ReduceSum (s, $[0])"]
        ),
    ),
    "int32": of_integers("int32", [drawn(edges("int32"), 65, 3), drawn([-9, 0, 2, 5], 9, 17)]),
    "int64": of_integers("int64", [drawn([-(2**15), -9, 0, 2, 5], 65, 3)]),
    "softmax": Batch(
        "float[a, b, c] x",
        cubes(finite, wild) + [(finite(2, 3, 9) * 1e30,), (np.full((1, 2, 3), -np.inf),)],
        close=each("{op} <axis = {axis}> (x)", op="Softmax LogSoftmax", axis=[1, -1]),
    ),
    "opset 8": Batch(
        "float[a, b, c, d] x",
        cubes(finite, shapes=[(2, 3, 2, 5), (1, 2, 1, 1), (0, 2, 1, 3)]),
        close=[
            *each("{op} (x)", op="Softmax LogSoftmax Hardmax MeanVarianceNormalization"),
            "MeanVarianceNormalization <across_channels = 1, normalize_variance = 0> (x)",
            "y, i = TopK <k = 1> (x)",
        ],
        opset=8,
    ),
    "normalisations": Batch(
        "float[n, c, w] x, float[c] scale, float[c] positive",
        [with_channels(x) for (x,) in cubes(finite, wild, shapes=[(2, 4, 9), (1, 2, 1), (0, 2, 3)])]
        + [with_channels(np.zeros((1, 2, 3)))],
        close=[
            "BatchNormalization (x, scale, positive, scale, positive)",
            "InstanceNormalization (x, scale, positive)",
            "GroupNormalization <num_groups = 2> (x, scale, positive)",
            "MeanVarianceNormalization (x)",
            *each("LpNormalization <axis = 1, p = {p}> (x)", p=[1, 2]),
        ],
    ),
    "groups in opset 18": Batch(
        "float[n, c, w] x",
        cubes(finite, wild, shapes=[(2, 6, 9), (1, 2, 1)]),
        close=["GroupNormalization <num_groups = 2> (x, $[2.0, -0.5], $[1.0, 3.0])"],
        opset=18,
    ),
    "layers": Batch(
        "float[b, s, n] x, float[n] scale",
        [(x, finite(x.shape[2])) for (x,) in cubes(finite, wild, shapes=[*FULL, (0, 2, 3)])],
        close=[
            "y, , inverse = LayerNormalization (x, scale, scale)",
            "LayerNormalization <axis = 1, epsilon = 0.5> (x, scale)",
            *each("RMSNormalization <axis = {axis}> (x, scale)", axis=[-1, 1]),
            "SimplifiedLayerNormalization (x, scale)",
            "com.microsoft.SkipLayerNormalization (x, x, scale, scale)",
            "com.microsoft.SkipSimplifiedLayerNormalization (x, x, scale)",
            *each("com.microsoft.{op} (x, scale)", op="BiasGelu FastGelu"),
        ],
        opset=23,
    ),
    "losses": Batch(
        "float[n, 3] x, int64[n] target",
        [(wild(9, 3), drawn([0, 1, 2, -1], 9)), (finite(2, 3), [-1, -1]), (finite(0, 3), [])],
        close=each(
            '{op} <ignore_index = -1, reduction = "{how}"> (x, target, $[0.5, 0.0, 2.0])',
            op="NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss",
            how="none mean",
        ),
    ),
}
