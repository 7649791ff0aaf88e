"""Models as exporters write them: external data, odd names, old opsets, false hints."""

import numpy as np
import onnx
from onnx import numpy_helper

from support.models import build, graphs, ramp, set_external


def rename(model, names):
    """Renames values throughout the main graph and its subgraphs."""
    for g in graphs(model.graph):
        for item in (*g.input, *g.output, *g.value_info, *g.initializer):
            item.name = names.get(item.name, item.name)
        for node in g.node:
            node.input[:] = [names.get(name, name) for name in node.input]
            node.output[:] = [names.get(name, name) for name in node.output]
            node.name = node.output[0]


def externalize(model, path):
    """Moves every float initializer of rank 1 or more into a file."""
    blob = b""
    for g in graphs(model.graph):
        for tensor in g.initializer:
            if tensor.data_type == onnx.TensorProto.FLOAT and tensor.dims:
                data = numpy_helper.to_array(tensor).tobytes()
                tensor.ClearField("float_data")
                set_external(tensor, location=path.name, offset=len(blob), length=len(data))
                blob += data + b"\xff" * (-len(data) % 64)
    path.write_bytes(blob)


def test_external_data_in_subgraphs(check_schedules, tmp_path):
    """Initializers of the main graph and of both branches sit at offsets in one external file."""
    model = build("""(bool c, float[N, 2] x) => (float[N, M] y) <float[2] bias = {0.5, -1}> {
        moved = Add (x, bias)
        y = If (c) <
            then_branch = wide () => (float[N, 3] a) <float[2, 3] w3 = {1, 2, 3, 4, 5, 6}> {
                a = MatMul (moved, w3)
            },
            else_branch = narrow () => (float[N, 1] b) <float[2, 1] w1 = {-2, 7}> {
                b = MatMul (moved, w1)
            }>
    }""")

    def formula(c, x):
        return ((x + [0.5, -1]) @ np.array([[1, 2, 3], [4, 5, 6]] if c else [[-2], [7]]),)

    externalize(model, tmp_path / "w.bin")
    check_schedules(model, [(True, ramp(2, 2)), (False, ramp(3, 2))], formula)


def test_odd_tensor_names(check_schedules):
    """Names hold punctuation, quotes, newlines and non-ASCII, and collide if sanitised."""
    model = build("""(bool c, float[N] a, float[N] b) => (float[N] y, float[N] z) {
        d = Sub (a, b)
        e = Mul (d, a)
        f = Add (e, two_f)
        y = If (c) <
            then_branch = left () => (float[N] g) { g = Sub (f, d) },
            else_branch = right () => (float[N] h) { h = Sub (e, b) }>
        z = Neg (d)
    }""")
    rename(
        model,
        {
            "c": "if",
            "a": "in/x:0",
            "b": "in_x_0",
            "d": "in.x.0",
            "e": "42",
            "two_f": "In/X:0",
            "f": 'say "hi" */ \\',
            "g": "line\nbreak %s {0}",
            "h": "gr\u00f6\u00dfe",
            "y": "\u8f93\u51fa 0",
            "z": "\u7ed3\u679c 0",
        },
    )
    for info in (*model.graph.input[1:], *model.graph.output):
        info.type.tensor_type.shape.dim[0].dim_param = "batch size"

    def formula(c, a, b):
        return (a - b) * a + (2 - (a - b) if c else -b), b - a

    check_schedules(
        model, [(True, ramp(3), ramp(3, seed=1)), (False, ramp(2), ramp(2, seed=2))], formula
    )


def test_dim_value_minus_one_is_dynamic(check_schedules):
    """Dimensions written as -1 are unknown, and are not equal to one another."""
    model = build("""(float[-1, 2] a, float[-1, 2] b) => (float[-1, 2] y, int64[2] dims) {
        y = Concat <axis = 0> (a, b)
        dims = Shape (y)
    }""")

    def formula(a, b):
        return (np.concatenate([a, b]), [len(a) + len(b), 2])

    check_schedules(model, [(ramp(1, 2), ramp(3, 2)), (ramp(4, 2), ramp(2, 2))], formula)


def test_stale_value_info_is_only_a_hint(check_schedules):
    """Inner shape annotations still say batch 1 after the input was made dynamic."""
    model = build("""(bool c, float[N, 2] x) => (float[M, 2] y, float[2] total)
        <float[1, 2] positive> {
        positive = Relu (x)
        y = If (c) <
            then_branch = twice () => (float[?, 2] a) <float[1, 2] raised> {
                raised = Add (positive, one_f)
                a = Concat <axis = 0> (raised, x)
            },
            else_branch = once () => (float[?, 2] b) { b = Neg (positive) }>
        total = ReduceSum <keepdims = 0> (positive, vec0)
    }""")

    def formula(c, x):
        positive = np.maximum(x, 0)
        return np.concatenate([positive + 1, x]) if c else -positive, positive.sum(0)

    check_schedules(model, [(True, ramp(1, 2)), (True, ramp(3, 2)), (False, ramp(4, 2))], formula)


def test_initializers_listed_as_inputs(check_schedules):
    """IR version 3 and opset 7: weights come before and between the real inputs and are not fed."""
    model = build(
        """(float[2, 2] w = {1, 2, 3, 4}, float[N, 2] x, float[2] bias = {0.5, -0.5}, bool c)
        => (float[N, 2] y) {
        y = If (c) <
            then_branch = dense () => (float[N, 2] a) { a = Gemm <transB = 1> (x, w, bias) },
            else_branch = shift () => (float[N, 2] b) { b = Add (x, bias) }>
    }""",
        opset=7,
        ir=3,
    )

    def formula(x, c):
        return ((x @ np.array([[1, 3], [2, 4]]) if c else x) + [0.5, -0.5],)

    check_schedules(model, [(ramp(3, 2), True), (ramp(1, 2), False)], formula)


def test_opset9_semantics_inside_loop(check_schedules):
    """In a body at opset 9, Slice, Clip and Squeeze take attributes and Softmax flattens to 2-D."""
    model = build(
        """(int64 n, float[1, 2, 3] x) => (float[1, 2, 3] y, float[T, 1, 2] trace) {
        y, trace = Loop (n, yes, x) <
            body = step (int64 i, bool go, float[1, 2, 3] v)
                => (bool more, float[1, 2, 3] w, float[1, 2] seen) {
                more = Identity (go)
                soft = Softmax (v)
                grown = Add (v, soft)
                w = Clip <min = -1.0, max = 1.5> (grown)
                edge = Slice <starts = [-1], ends = [1000], axes = [2]> (w)
                seen = Squeeze <axes = [2]> (edge)
            }>
    }""",
        opset=9,
        ir=4,
    )

    def formula(n, x):
        trace = []
        for _ in range(n):
            x = np.clip(x + np.exp(x) / np.exp(x).sum(), -1, 1.5)
            trace.append(x[:, :, -1])
        return x, trace

    check_schedules(model, [(1, ramp(1, 2, 3)), (4, ramp(1, 2, 3, seed=1))], formula)


def test_slice_with_extreme_bounds(check_schedules):
    """Slice clamps INT64_MAX and INT64_MIN, as ends and as a step, on a dynamic axis."""
    model = build("""(float[N] x, int64[1] start)
        => (float[A] tail, float[N] reversed, float[B] backward, float[C] first) {
        tail = Slice (x, start, vec_max)
        reversed = Slice (x, vec_max, vec_min, vec0, vec_neg1)
        backward = Slice (x, start, vec_min, vec0, vec_neg2)
        first = Slice (x, vec_min, vec_max, vec0, vec_max)
    }""")

    def formula(x, start):
        return (x[start[0] :], x[::-1], x[start[0] :: -2], x[:1])

    check_schedules(
        model, [(ramp(6), [3]), (ramp(5), [-1]), (ramp(3), [9]), (ramp(1), [0])], formula
    )


def test_empty_selection_flows_through(check_schedules):
    """A data-dependent selection may be empty, and a dimension declared as 0 is really 0."""
    weight = ramp(2, 3, seed=1)
    model = build(
        """(float[N, 2] x, float floor, float[0, 3] nothing)
        => (float[K, 3] y, float[3] total, float[2, 2] gram) {
        score = ReduceMax <keepdims = 0> (x, vec1)
        keep = Greater (score, floor)
        found = NonZero (keep)
        rows = Squeeze (found, vec0)
        picked = Gather (x, rows)
        mapped = MatMul (picked, weight)
        y = Concat <axis = 0> (nothing, mapped)
        total = ReduceSum <keepdims = 0> (y, vec0)
        flipped = Transpose (picked)
        gram = MatMul (flipped, picked)
    }""",
        weight=weight,
    )

    def formula(x, floor, _):
        picked = x[x.max(1) > floor]
        return picked @ weight, (picked @ weight).sum(0), picked.T @ picked

    nothing = ramp(0, 3)
    check_schedules(
        model,
        [(ramp(5, 2), 1, nothing), (ramp(4, 2), 9, nothing), (ramp(0, 2), 0, nothing)],
        formula,
    )
