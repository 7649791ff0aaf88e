"""Operators on single elements, on every edge value or pair of them."""

import numpy as np

from operators.edges.batch import Batch
from operators.edges.data import each, edges, pairs

COMPARISONS = "Equal Less LessOrEqual Greater GreaterOrEqual"
ACTIVATIONS = [
    *each("{op} (x)", op="Celu Elu Gelu HardSigmoid HardSwish Mish Selu Softplus Softsign Swish"),
    "Celu <alpha = -1.5> (x)",
    "Elu <alpha = -2.0> (x)",
    'Gelu <approximate = "tanh"> (x)',
    "HardSigmoid <alpha = -0.3, beta = 2.0> (x)",
    "Selu <alpha = -1.0, gamma = -2.0> (x)",
    "Swish <alpha = -0.5> (x)",
]
CASTS = {"float": 1, "int8": 3, "uint16": 4, "int32": 6, "int64": 7, "bool": 9, "float16": 10}


def vectors(name):
    return [(edges(name),), (edges(name)[:0],)]


def of_one_float(inputs, data_sets):
    return Batch(
        inputs,
        data_sets,
        exact=[
            *each("{op} (x)", op="Abs Neg Ceil Floor Round Sqrt Reciprocal IsNaN IsInf Identity"),
            *each("{op} (x)", op="Relu Sign LeakyRelu ThresholdedRelu Shrink Clip Sum Mean Max"),
            "IsInf <detect_positive = 0> (x)",
            "LeakyRelu <alpha = -2.0> (x)",
            "ThresholdedRelu <alpha = -1.0> (x)",
            "Shrink <lambd = -1.0, bias = 0.25> (x)",
            *each("Clip (x, {bounds})", bounds=["$0.5", ", $0.5", "$2.0, $-2.0"]),
            *each("Cast <to = {to}> (x)", to=[9, 10, 11]),
            "y, mask = Dropout (x)",
        ],
        close=[
            *each("{op} (x)", op="Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh Asinh Acosh Atanh"),
            *each("{op} (x)", op="Exp Log Erf Sigmoid"),
            *each("Pow (x, ${power})", power="0.0 0.5 0.75 -1.0 2.0 3 -2 16777217"),
            *each("com.microsoft.{op} (x)", op="Gelu QuickGelu"),
            *ACTIVATIONS,
        ],
        opset=24,
    )


def of_other_floats(name, activations=""):
    return Batch(
        f"{name}[n] x",
        vectors(name),
        exact=[*each("{op} (x)", op="Abs Floor Round Clip IsNaN"), "Cast <to = 1> (x)"],
        close=each("{op} (x)", op=f"Exp Log Sqrt Sin Tanh Sigmoid {activations}"),
    )


def of_two_floats(name, further=()):
    a, b = pairs(edges(name), edges(name))
    where = "less = Less (a, b) y = Where (less, a, b)"
    return Batch(
        f"{name}[m] a, {name}[n] b",
        [(a, b), (a, b[5:6]), (a[:1], b[:0])],
        exact=[
            *each("{op} (a, b)", op=f"Add Sub Mul Div {COMPARISONS}"),
            "Mod <fmod = 1> (a, b)",
        ],
        close=[*each("{op} (a, b)", op="Max Min Pow"), "Sum (a, b, a)", where, *further],
    )


def of_integers(name):
    x = edges(name)
    a, b = pairs(x, x)
    # The lowest integer divided by -1 traps in onnxruntime.
    divisor = np.where((b == 0) | ((a == x[0]) & (b == -1)), 5, b)
    is_signed, is_wide = name[0] == "i", x.itemsize >= 4
    return Batch(
        f"{name}[n] a, {name}[n] b, {name}[n] d",
        [(a, b, divisor), (a[:0],) * 3],
        exact=[
            *each("{op} (a, b)", op="Add Sub Mul Max Min BitwiseAnd BitwiseOr BitwiseXor"),
            *each("{op} (a, b)", op=COMPARISONS if is_wide else "Equal Less"),
            *each("{op} (a, d)", op=["Div", "Mod"]),
            *each("{op} (a)", op="Abs Sign BitwiseNot Clip" + " Neg" * is_signed),
            *each("Cast <to = {to}> (a)", to=CASTS.values()),
            *each('BitShift <direction = "{way}"> (a, b)', way="" if is_signed else "LEFT RIGHT"),
            *([] if is_wide else each("Shrink <lambd = {n}, bias = {n}> (a)", n="1.5 2.0 -7.5")),
        ],
    )


def powers():
    bases = np.array([-7, -2, -1, 1, 2, 3])
    odd = [2**24 + 1, -(2**24) - 1, 2**31 - 1, 2**40, 0, 3]
    return Batch(
        "int64[n] base, int64[n] small, float[m] x, int64[m] whole, double[m] real",
        [(*pairs(bases, [-3, -1, 0, 1, 2, 11]), *(both := pairs(edges("float"), odd)), both[1])],
        exact=["Pow (base, small)", "narrow = Cast <to = 6> (base) y = Pow (narrow, small)"],
        close=["Pow (x, whole)", "Pow (x, real)"],
    )


def old_opset(opset):
    experimental = [
        "Affine <alpha = -2.0, beta = 0.5> (x)",
        "Scale <scale = 0.5> (x)",
        "ScaledTanh <alpha = 2.0, beta = -0.5> (x)",
        "ParametricSoftplus <alpha = 0.5, beta = 2.0> (x)",
        "ThresholdedRelu <alpha = 0.5> (x)",
    ]
    return Batch(
        "float[n] x",
        vectors("float"),
        exact=["Clip (x)", "Clip <min = 0.5> (x)", "y, mask = Dropout (x)"],
        close=experimental if opset < 10 else [],
        opset=opset,
    )


BATCHES = {
    "float": of_one_float("float[n] x", vectors("float")),
    "scalar": of_one_float("float x", [(x,) for x in edges("float")]),
    "float16": of_other_floats("float16", "Elu Selu Softsign HardSigmoid"),
    "double": of_other_floats("double"),
    "two floats": of_two_floats("float", ["PRelu (a, b)", "Mean (a, b)"]),
    "two doubles": of_two_floats("double"),
    **{name: of_integers(name) for name in ("int8", "uint8", "int32", "int64", "uint64")},
    "bool": Batch(
        "bool[n] a, bool[n] b",
        [pairs(edges("bool"), edges("bool")), ([], [])],
        exact=[*each("{op} (a, b)", op="And Or Xor Equal"), "Not (a)", "CastLike (a, $0.5)"],
    ),
    "powers": powers(),
    "opset 7": old_opset(7),
    "opset 10": old_opset(10),
}
