"""A graph under construction, and the types of its values."""

import itertools
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np
from onnx import TensorProto, helper, numpy_helper

# Around the vector widths and register tiles of the targets.
SIZES = (1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33)


class Kind(Enum):
    TENSOR = auto()  # of floats
    UNRANKED = auto()  # a tensor whose rank depends on data
    SEQUENCE = auto()  # of tensors
    INT = auto()  # a small scalar, never negative
    BOOL = auto()  # a scalar


@dataclass(frozen=True)
class Value:
    """A dimension is a number, or a name that stands for one size (possibly zero) wherever it is
    visible. A sequence has its items' dimensions, with None where items may differ."""

    name: str
    kind: Kind
    dims: tuple = ()

    @property
    def rank(self):
        return len(self.dims)

    def has_type_of(self, other):
        return (self.kind, self.dims) == (other.kind, other.dims)

    def info(self, name_dimensions=False):
        shape = [d if name_dimensions or isinstance(d, int) else None for d in self.dims]
        if self.kind is Kind.SEQUENCE:
            return helper.make_tensor_sequence_value_info(self.name, TensorProto.FLOAT, shape)
        scalars = {Kind.INT: TensorProto.INT64, Kind.BOOL: TensorProto.BOOL}
        element = scalars.get(self.kind, TensorProto.FLOAT)
        unranked = self.kind is Kind.UNRANKED
        return helper.make_tensor_value_info(self.name, element, None if unranked else shape)


def with_dim(dims, axis, *sizes):
    """Replaces one dimension by any number of others."""
    return (*dims[:axis], *sizes, *dims[axis + 1 :])


class Block:
    """Nodes take a `Value`, a name, or a number or array that becomes an initializer.

    A value can be picked as an operand only once it has been passed to `offer`.
    """

    def __init__(self, rng, parent=None):
        self.rng = rng
        self.depth = parent.depth + 1 if parent else 0
        self.counter = parent.counter if parent else itertools.count()
        self.used = parent.used if parent else set()
        self.outer = parent.visible if parent else []
        self.offered, self.inputs, self.nodes, self.initializers = [], [], [], []

    @property
    def visible(self):
        return self.outer + self.offered

    def nested(self):
        return Block(self.rng, self)

    def fresh(self, prefix):
        return f"{prefix}{next(self.counter)}"

    def fresh_dim(self):
        return self.fresh("d")

    def chance(self, probability):
        return self.rng.random() < probability

    def offer(self, value):
        self.offered.append(value)
        return value

    def unused(self):
        return [value for value in self.offered if value.name not in self.used]

    def pick(self, kind, accept=lambda value: True):
        """Prefers recent values. Returns None if nothing fits."""
        fitting = [value for value in self.visible if value.kind is kind and accept(value)]
        weights = [(k + 1) ** 2 for k in range(len(fitting))]
        return self.rng.choices(fitting, weights)[0] if fitting else None

    def add_input(self, kind, dims=()):
        self.inputs.append(Value(self.fresh("in"), kind, tuple(dims)))
        return self.inputs[-1]

    def constant(self, data):
        array = np.asarray(data)
        array = array.astype(np.float32) if array.dtype.kind == "f" else array
        self.initializers.append(numpy_helper.from_array(array, self.fresh("c")))
        return self.initializers[-1].name

    def weight(self, dims, scale=1.0):
        data = np.random.default_rng(self.rng.getrandbits(32)).standard_normal(dims) * scale
        return Value(self.constant(data), Kind.TENSOR, tuple(dims))

    def operand(self, source):
        name = source.name if isinstance(source, Value) else source
        name = name if isinstance(name, str) else self.constant(name)
        self.used.add(name)
        return name

    def node(self, op, inputs, types, **attributes):
        """Returns one value for each `(kind, dims)` in `types`."""
        results = [Value(self.fresh("v"), kind, tuple(dims)) for kind, dims in types]
        operands, names = list(map(self.operand, inputs)), [value.name for value in results]
        self.nodes.append(helper.make_node(op, operands, names, self.fresh("n"), **attributes))
        return results

    def op(self, op, *inputs, kind=Kind.TENSOR, dims=(), **attributes):
        return self.node(op, inputs, [(kind, dims)], **attributes)[0]

    def same(self, op, first, *others, **attributes):
        """A node whose result has the type of its first input."""
        return self.op(op, first, *others, kind=first.kind, dims=first.dims, **attributes)

    def integer(self, op, *inputs, **attributes):
        return self.op(op, *inputs, kind=Kind.INT, **attributes)

    def boolean(self, op, *inputs):
        return self.op(op, *inputs, kind=Kind.BOOL)

    def untyped(self, op, *inputs, **attributes):
        """A node of a type that `Kind` lacks, such as a shape; returns its result's name."""
        return self.op(op, *inputs, **attributes).name

    def finish(self, outputs):
        local = {value.name for value in self.inputs} | {t.name for t in self.initializers}
        local |= {name for node in self.nodes for name in node.output}
        # A subgraph may not return an outer value as it stands.
        outputs = [v if v.name in local else self.same("Identity", v) for v in outputs]
        self.used.update(value.name for value in outputs)
        inputs = [value.info(name_dimensions=self.depth == 0) for value in self.inputs]
        infos = [value.info() for value in outputs]
        return helper.make_graph(self.nodes, self.fresh("g"), inputs, infos, self.initializers)

    def branch(self, condition, make_then, make_else):
        """An If. Each function fills a nested block and returns its results."""
        arms = [self.nested(), self.nested()]
        results = [make_then(arms[0]), make_else(arms[1])]
        types = [self.join(*pair) for pair in zip(*results, strict=True)]
        then_branch, else_branch = map(Block.finish, arms, results)
        return self.node("If", [condition], types, then_branch=then_branch, else_branch=else_branch)

    def join(self, a, b):
        if Kind.UNRANKED in (a.kind, b.kind) or a.rank != b.rank:
            return Kind.UNRANKED, ()
        unknown = (lambda: None) if a.kind is Kind.SEQUENCE else self.fresh_dim
        return a.kind, [x if x == y else unknown() for x, y in zip(a.dims, b.dims, strict=True)]

    def guard(self, condition, make, make_fallback):
        """An If with one result."""
        return self.branch(condition, lambda arm: [make(arm)], lambda arm: [make_fallback(arm)])[0]
