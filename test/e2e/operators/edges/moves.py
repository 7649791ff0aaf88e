"""Operators that move elements, or make them from sizes."""

import numpy as np

from operators.edges.batch import Batch
from operators.edges.data import each, edges, finite, wild
from support.models import INT64_MAX, INT64_MIN

INT32_MAX = 2**31 - 1
MATRICES = [(wild(*shape),) for shape in [(3, 17), (1, 1), (4, 1), (0, 3), (2, 0)]]
POSITIONS = [INT64_MIN, -9, -1, 0, 2, INT32_MAX, INT32_MAX + 1, INT64_MAX - 1, INT64_MAX]


def loop(counter, condition, given):
    body = f"b ({counter} i, {condition} go) => (on, j, was)"
    nodes = "on = Identity (go) j = Identity (i) was = Identity (go)"
    return f"y, z = Loop <body = {body} {{ {nodes} }}> (trips, {given})"


BATCHES = {
    "shapes": Batch(
        "float[m, n] x",
        MATRICES,
        exact=[
            *each("{op} (x)", op="Shape Size Transpose Squeeze EyeLike Trilu"),
            *each("Shape <start = {start}, end = {end}> (x)", start=[-9, 1], end=[-1, 9]),
            *each("Flatten <axis = {axis}> (x)", axis=[0, -1, 2]),
            *each("Reshape (x, ${shape})", shape=[[-1], [-1, 1], [0, 0, 1]]),
            "none = Constant <value = int64[0] {}> () y = Squeeze (x, none)",
            "wide = Unsqueeze (x, $[-1, 0]) y = Squeeze (wide, $[0, -4])",
            "Expand (x, $[2, 1, 1])",
            *each("Tile (x, ${times})", times=[[2, 3], [0, 1]]),
            "EyeLike <k = -1, dtype = 7> (x)",
            *each("Trilu <upper = 0> (x, ${k})", k=[-1, 2**40]),
            "shape = Shape (x) y = ConstantOfShape <value = int8[1] {-128}> (shape)",
            "Concat <axis = -1> (x, x, x)",
            "Pad (x, $[1, 0, 0, 2], $-0.0)",
            "CenterCropPad (x, $[2, 4])",
            "CenterCropPad <axes = [-1]> (x, $[0])",
            "Compress <axis = 1> (x, $[False, True, True])",
            "Compress (x, $[True, False, True])",
        ],
    ),
    "indices": Batch(
        "float[m, n] x, int64[k, 1] at",
        [(wild(4, 17), [[-4], [3], [0]]), (wild(2, 2), [[-1]]), (wild(3, 2), np.zeros((0, 1)))],
        exact=[
            *each("{op} (x, at)", op="Gather GatherElements GatherND"),
            "Gather <axis = -1> (x, $-1)",
            "picked = GatherElements (x, at) neg = Neg (picked) y = ScatterElements (x, at, neg)",
            *each(
                'rows = GatherND (x, at) y = ScatterND <reduction = "{how}"> (x, at, rows)',
                how="none add mul",
            ),
            "OneHot <axis = 0> (at, $3, $[-0.5, 2.0])",
            *each('Pad <mode = "{mode}"> (x, $[1, -1, 1, 0])', mode="constant edge reflect wrap"),
            "y, z = Split <num_outputs = 2, axis = 1> (x)",
            "two = Slice (x, $[0], $[2]) y = ReverseSequence <batch_axis = 0, time_axis = 1> "
            "(two, $[0, 2])",
        ],
    ),
    "slices": Batch(
        "float[n] x, int64[1] start, int64[1] end, int64[1] step",
        [
            (wild(size), [start], [end], [step])
            for size in (0, 5)
            for start in POSITIONS
            for end in POSITIONS
            for step in (1, -1, -2, INT32_MAX)
        ],
        exact=["Slice (x, start, end, $[0], step)", f"Slice (x, start, $[{INT64_MAX}], , $[-1])"],
    ),
    "computed zeros": Batch(
        "float[a, b] x, float[c, d] like",
        [(wild(2, 3), np.zeros(shape)) for shape in [(0, 3), (2, 0), (0, 0), (6, 1)]]
        + [(wild(0, 3), np.zeros((0, 0)))],
        exact=["shape = Shape (like) y = Reshape (x, shape)"],
    ),
    "zeros of an empty input": Batch(
        "float[n, 6] x",
        [(wild(3, 6),), (wild(0, 6),)],
        exact=[
            "n = Shape <end = 1> (x) shape = Concat <axis = 0> ($[-1], n) y = Reshape (x, shape)"
        ],
    ),
    "empty pieces": Batch(
        "float[a, b, 2] x, float[c, d, 2] z, float[1, e, 2] single",
        [
            [wild(*sizes, 2, seed=k) for k, sizes in enumerate(shapes)]
            for shapes in [
                [(1, 0), (3, 5), (1, 0)],
                [(3, 5), (2, 0), (1, 0)],
                [(1, 2), (1, 3), (1, 4)],
                [(2, 0), (3, 0), (1, 0)],
                [(4, 0), (0, 0), (1, 2)],
            ]
        ],
        exact=[
            *each("Concat <axis = 1> ({pieces})", pieces=["x, z", "single, z, x"]),
            "s = SequenceConstruct (x, z) y = ConcatFromSequence <axis = 1> (s)",
        ],
    ),
    "blocks": Batch(
        "float[n, 4, h, w] x",
        [(wild(2, 4, 2, 6),), (wild(0, 4, 2, 2),), (wild(1, 4, 0, 2),)],
        exact=[
            *each('DepthToSpace <blocksize = 2, mode = "{mode}"> (x)', mode="DCR CRD"),
            "SpaceToDepth <blocksize = 2> (x)",
            "new = Slice (x, $[1], $[2], $[1]) y = TensorScatter <axis = 1> (x, new)",
        ],
        opset=24,
    ),
    "opset 9": Batch(
        "float[n, 2, h, w] x",
        [(wild(2, 2, 3, 5),), (wild(1, 2, 2, 3),), (wild(0, 2, 2, 3),)],
        exact=[
            "Slice <starts = [-9, 1], ends = [9, -1], axes = [0, 3]> (x)",
            "DynamicSlice (x, $[-1, 1], $[99, -1], $[2, 3])",
            "Pad <pads = [0, 0, 1, -1, 0, 0, 0, 2], value = 1.5> (x)",
            "y, z = Split <axis = 1, split = [0, 2]> (x)",
            "Crop <border = [1, 0, 2, 1]> (x)",
            "Crop <border = [1, 1, 0, 0], scale = [1, 2]> (x)",
            "Scatter ($[1.0, 2.0], $[1], $[-0.0])",
        ],
        close=["ImageScaler <scale = 0.5, bias = [1.0, -2.0]> (x)"],
        opset=9,
    ),
    "ranges": Batch(
        "float a, float b, float c, int64 i, int64 j, int64 k",
        [
            (0, 0.3, 0.1, INT64_MAX - 5, INT64_MAX - 5, 2),
            (1, -1, -0.25, 5, -5, -3),
            (2, 1, 1, -3, 4, INT32_MAX),
        ],
        close=["Range (a, b, c)", "Range (i, j, k)"],
    ),
    "sequences": Batch(
        "float[m, n] x",
        MATRICES[:-1],
        exact=[
            "SplitToSequence <axis = 1, keepdims = 0> (x)",
            "s = SplitToSequence <axis = 1> (x, $2) y = SequenceAt (s, $-1)",
            "s = SequenceEmpty () t = SequenceInsert (s, x, $0) y = SequenceLength (t)",
            "s = SequenceConstruct (x, x) y = SequenceErase (s, $-2)",
            "s = SequenceConstruct (x, x) y = ConcatFromSequence <axis = -1, new_axis = 1> (s)",
            "s = SequenceConstruct (x) y = SequenceMap "
            "<body = b (float[m, n] p) => (float[m, n] q) { q = Neg (p) }> (s)",
            "o = Optional (x) y = OptionalGetElement (o)",
            "o = Optional <type = float[2]> () y = OptionalHasElement (o)",
        ],
    ),
    "control flow": Batch(
        "float[m, n] x, int64[1] trips, bool[1] flag",
        [(wild(3, 2), [2], [True]), (finite(1, 0), [1], [True])],
        exact=[
            loop("int64[1]", "bool", "$True"),
            loop("int64", "bool[1]", "flag"),
            "If <then_branch = t () => (p) { p = Neg (x) }, "
            "else_branch = e () => (q) { q = Abs (x) }> (flag)",
            "Scan <num_scan_inputs = 1, scan_input_directions = [1], "
            "body = b (float[n] p) => (float[n] q) { q = Neg (p) }> (x)",
        ],
    ),
    "strings": Batch(
        "string[n] x, float[m] number",
        [(["", " a  b ", "É", "The", "a,,b"], edges("float")[:4]), ([""], []), ([], [1.5])],
        exact=[
            "StringConcat (x, x)",
            "y, n = StringSplit (x)",
            'y, n = StringSplit <delimiter = ",", maxsplit = 1> (x)',
            'RegexFullMatch <pattern = ".?|a.*"> (x)',
            'StringNormalizer <stopwords = ["The"], is_case_sensitive = 1, locale = "C"> (x)',
            'TfIdfVectorizer <mode = "TF", min_gram_length = 1, max_gram_length = 2, '
            "max_skip_count = 1, ngram_counts = [0, 1], ngram_indexes = [1, 0], "
            'pool_strings = ["", "", "É"]> (x)',
            "Cast <to = 8> (number)",
        ],
    ),
}
