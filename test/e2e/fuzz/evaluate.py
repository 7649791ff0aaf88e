"""Runs a generated model in NumPy, in float64. It knows only what the generator writes."""

from collections import ChainMap

import numpy as np
from onnx import helper, numpy_helper

MAX_STEPS = 5_000
MAX_ELEMENTS = 50_000
# A comparison of floats that are closer than this could go either way in float32.
MARGIN = 1e-3


class UnsuitableError(Exception):
    """The inputs make a poor test: too much work, or a result that is not well defined."""


def greater(a, b):
    if a.dtype.kind == "f" and np.any(np.abs(a - b) < MARGIN):
        raise UnsuitableError("a decision hinges on rounding")
    return a > b


def reduction(function):
    def apply(x, axes=None, keepdims=1):
        return function(x, None if axes is None else tuple(axes), keepdims=bool(keepdims))

    return apply


def softmax(x, axis):
    powers = np.exp(x - x.max(axis, keepdims=True, initial=-np.inf))
    return powers / powers.sum(axis, keepdims=True)


def quantise(x, scale, zero_point):
    if np.any(np.abs(x / scale % 1 - 0.5) < MARGIN / 10):
        raise UnsuitableError("a level hinges on rounding")
    return np.clip(np.rint(x / scale) + zero_point, 0, 255).astype(np.uint8)


def multiply_by_blocks(x, codes, scales, **sizes):
    levels = np.stack([codes & 15, codes >> 4], -1).reshape(*scales.shape, -1) - 8.0
    return x @ (levels * scales[..., None]).reshape(sizes["N"], -1)[:, : sizes["K"]].T


def slice_axis(x, starts, ends, axes, steps=(1,)):
    return x[(slice(None),) * axes[0] + (slice(starts[0], ends[0], steps[0]),)]


def scatter_rows(x, indices, rows):
    result = x.copy()
    result[indices.ravel()] = rows
    return result


def sequence_insert(items, item, position=None):
    position = len(items) if position is None else position
    return [*items[:position], item, *items[position:]]


def sequence_erase(items, position):
    result = list(items)
    del result[position]
    return result


OPERATORS = {
    "Abs": np.abs,
    "Add": np.add,
    "And": np.logical_and,
    "Cast": lambda x, to: x.astype(np.float64),
    "Concat": lambda *parts, axis: np.concatenate(parts, axis),
    "ConcatFromSequence": lambda items, axis, new_axis: (
        np.stack(items, axis) if new_axis else np.concatenate(items, axis)
    ),
    "DequantizeLinear": lambda x, scale, zero_point: (x.astype(float) - zero_point) * scale,
    "Div": np.floor_divide,
    "Equal": np.equal,
    "Gather": lambda x, indices, axis=0: np.take(x, indices, axis),
    "Greater": greater,
    "Identity": lambda x: x,
    "Less": lambda a, b: greater(b, a),
    "MatMul": np.matmul,
    "MatMulNBits": multiply_by_blocks,
    "Max": np.maximum,
    "Min": np.minimum,
    "Mod": np.mod,
    "Mul": np.multiply,
    "Neg": np.negative,
    "NonZero": lambda x: np.stack(np.nonzero(x)),
    "Not": np.logical_not,
    "Or": np.logical_or,
    "QuantizeLinear": quantise,
    "Range": np.arange,
    "ReduceMax": reduction(np.max),
    "ReduceMean": reduction(np.mean),
    "ReduceSum": reduction(np.sum),
    "Relu": lambda x: np.maximum(x, 0),
    "Reshape": np.reshape,
    "ScatterElements": scatter_rows,
    "ScatterND": scatter_rows,
    "SequenceAt": lambda items, position: items[position],
    "SequenceConstruct": lambda *items: list(items),
    "SequenceEmpty": list,
    "SequenceErase": sequence_erase,
    "SequenceInsert": sequence_insert,
    "SequenceLength": len,
    "Shape": lambda x: np.array(x.shape, np.int64),
    "Sigmoid": lambda x: (1 + np.tanh(x / 2)) / 2,
    "Size": np.size,
    "Slice": slice_axis,
    "Softmax": softmax,
    "Softsign": lambda x: x / (1 + np.abs(x)),
    "SplitToSequence": lambda x, axis, keepdims: list(map(np.asarray, np.moveaxis(x, axis, 0))),
    "Squeeze": lambda x, axes: np.squeeze(x, tuple(axes)),
    "Sub": np.subtract,
    "Tanh": np.tanh,
    "Transpose": lambda x, perm=None: np.transpose(x, perm),
    "Unsqueeze": lambda x, axes: np.expand_dims(x, tuple(axes)),
    "Where": np.where,
    "Xor": np.logical_xor,
}


def widen(array):
    return array.astype(np.float64) if array.dtype.kind == "f" else array


def stack_trips(items, declared):
    if items:
        return np.stack(items)
    dims = declared.type.tensor_type.shape.dim
    if not all(dim.HasField("dim_value") for dim in dims):
        raise UnsuitableError("an empty scan output has no defined shape")
    return np.zeros([0] + [dim.dim_value for dim in dims])


class Evaluator:
    """With `noise`, disturbs every float result by about that share of its largest element."""

    def __init__(self, noise=0.0):
        self.noise = noise
        self.rng = np.random.default_rng(0)
        self.steps = 0

    def run(self, graph, inputs):
        return self.run_graph(graph, [widen(x) for x in inputs], ChainMap({"": None}))

    def run_graph(self, graph, inputs, outer):
        self.steps += 1 + len(graph.node)
        if self.steps > MAX_STEPS:
            raise UnsuitableError("too many steps")
        scope = outer.new_child(
            {t.name: widen(numpy_helper.to_array(t)) for t in graph.initializer}
        )
        scope.update(zip((info.name for info in graph.input), inputs, strict=True))
        for node in graph.node:
            scope.update(zip(node.output, self.run_node(node, scope), strict=True))
        return [scope[info.name] for info in graph.output]

    def run_node(self, node, scope):
        inputs = [scope[name] for name in node.input]
        attributes = {a.name: helper.get_attribute_value(a) for a in node.attribute}
        control = {"If": self.branch, "Loop": self.loop, "Scan": self.scan}
        if node.op_type in control:
            return control[node.op_type](scope, *inputs, **attributes)
        with np.errstate(divide="raise"):
            result = OPERATORS[node.op_type](*inputs, **attributes)
        return [result if isinstance(result, list) else self.disturb(np.asarray(result))]

    def disturb(self, array):
        if array.size > MAX_ELEMENTS:
            raise UnsuitableError("too large a tensor")
        if array.dtype.kind != "f":
            return array
        largest = np.abs(array).max(initial=0)
        if largest > 1e6:
            raise UnsuitableError("too large a number")
        return np.asarray(array + self.noise * largest * self.rng.uniform(-1, 1, array.shape))

    def branch(self, scope, condition, then_branch, else_branch):
        return self.run_graph(then_branch if condition else else_branch, [], scope)

    def loop(self, scope, trips, condition, *carried, body):
        count, running, history = (
            len(carried),
            np.array(True) if condition is None else condition,
            [],
        )
        while running and (trips is None or len(history) < trips):
            running, *results = self.run_graph(
                body, [np.array(len(history)), running, *carried], scope
            )
            carried = results[:count]
            history.append(results[count:])
        declared = enumerate(body.output[1 + count :])
        return [*carried, *(stack_trips([row[k] for row in history], d) for k, d in declared)]

    def scan(self, scope, *inputs, body, **attributes):
        *carried, source = inputs
        count, history = len(carried), []
        slices = np.moveaxis(source, attributes["scan_input_axes"][0], 0)
        for item in slices[:: -1 if attributes["scan_input_directions"][0] else 1]:
            results = self.run_graph(body, [*carried, np.asarray(item)], scope)
            carried = results[:count]
            history.append(results[count:])
        scanned = []
        for k, declared in enumerate(body.output[count:]):
            stacked = stack_trips([row[k] for row in history], declared)
            ordered = stacked[:: -1 if attributes["scan_output_directions"][k] else 1]
            scanned.append(np.moveaxis(ordered, 0, attributes["scan_output_axes"][k]))
        return carried + scanned
