"""Statements on tensors and scalars. Each returns its new value, or None if it found no operand."""

import math

import numpy as np

from fuzz.block import SIZES, Kind, with_dim
from support.models import INT64_MAX, INT64_MIN


def pick_tensor(block, min_rank=0, max_rank=3):
    return block.pick(Kind.TENSOR, lambda value: min_rank <= value.rank <= max_rank)


def size_of(block, x, axis):
    return block.integer("Gather", block.untyped("Shape", x), axis)


def as_vector(block, scalar):
    return block.untyped("Unsqueeze", scalar, [0])


def digest(block, value):
    """A small float scalar that depends on all of `value`."""
    if value.kind is Kind.SEQUENCE:
        value = block.integer("SequenceLength", value)
    if value.kind in (Kind.INT, Kind.BOOL):
        value = block.op("Cast", value, to=1)
    total = block.op("ReduceSum", value, keepdims=0)
    return block.same("Softsign", block.same("Mul", total, 0.25))


def like(block, template):
    """A tensor of the template's type: one that exists, or a blend with something unused."""
    if block.chance(0.6):
        return block.pick(Kind.TENSOR, template.has_type_of) or template
    return block.same(
        "Add", template, digest(block, block.rng.choice(block.unused() or [template]))
    )


def integer(block):
    a, b = block.pick(Kind.INT), block.pick(Kind.INT)
    if (x := pick_tensor(block, 1)) and block.chance(0.3):
        a = size_of(block, x, block.rng.randrange(x.rank))
    mixed = block.integer(block.rng.choice(["Add", "Mul", "Max", "Min"]), a, b)
    return block.integer("Mod", mixed, block.rng.choice([3, 4, 5, 7]))


def condition(block):
    rng = block.rng
    match rng.randrange(5):
        case 0:
            return block.boolean(
                "Greater", digest(block, pick_tensor(block)), rng.uniform(-0.3, 0.3)
            )
        case 1:
            return block.boolean("Equal", block.integer("Mod", block.pick(Kind.INT), 2), 0)
        case 2:
            return block.boolean("Less", block.pick(Kind.INT), rng.randrange(1, 4))
        case 3:
            return block.boolean("Not", block.pick(Kind.BOOL))
    op = rng.choice(["And", "Or", "Xor"])
    return block.boolean(op, block.pick(Kind.BOOL), block.pick(Kind.BOOL))


def unary(block):
    op = block.rng.choice(["Abs", "Identity", "Neg", "Relu", "Sigmoid", "Tanh"])
    return block.same(op, pick_tensor(block))


def broadcastable(block, x):
    def fits(y):
        pairs = zip(reversed(x.dims), reversed(y.dims), strict=False)
        return y.rank <= x.rank and all(size in (1, wanted) for wanted, size in pairs)

    if block.chance(0.25):
        return block.weight([size if isinstance(size, int) else 1 for size in x.dims[-2:]])
    return block.pick(Kind.TENSOR, fits)


def binary(block):
    x = pick_tensor(block)
    operands = block.rng.sample([x, broadcastable(block, x)], 2)
    return block.op(block.rng.choice(["Add", "Max", "Mul", "Sub"]), *operands, dims=x.dims)


def where(block):
    x = pick_tensor(block)
    by_element = block.chance(0.5)
    mask = block.untyped("Greater", x, 0.3) if by_element else block.pick(Kind.BOOL)
    return block.op("Where", mask, x, broadcastable(block, x), dims=x.dims)


def matmul(block):
    if not (x := pick_tensor(block, 1)):
        return None
    inner = x.dims[-1]
    if isinstance(inner, int) and block.chance(0.7):
        columns = inner if block.chance(0.5) else block.rng.choice(SIZES)
        right = block.weight([inner, columns], 1 / math.sqrt(inner))
    elif y := block.pick(Kind.TENSOR, lambda v: v.rank in (1, 2) and inner in v.dims):
        right = y if y.dims[0] == inner else block.op("Transpose", y, dims=y.dims[::-1])
        right = block.same("Mul", right, 0.125)
    else:
        return None
    return block.op("MatMul", x, right, dims=x.dims[:-1] + right.dims[1:])


def quantised_matmul(block):
    """A weight of 4 bits in blocks, or of 8 with a scale for each column."""
    x = pick_tensor(block, 1)
    if not x or not isinstance(terms := x.dims[-1], int):
        return None
    columns = block.rng.choice(SIZES)
    numbers = np.random.default_rng(block.rng.getrandbits(32))
    dims = (*x.dims[:-1], columns)
    if block.chance(0.5):
        blocks = -(-terms // 16)
        codes = numbers.integers(0, 256, (columns, blocks, 8), np.uint8)
        scales = block.weight([columns, blocks], 0.2 / math.sqrt(terms))
        sizes = {"K": terms, "N": columns, "block_size": 16}
        return block.op("MatMulNBits", x, codes, scales, dims=dims, domain="com.microsoft", **sizes)
    codes = numbers.integers(0, 256, (terms + 1, columns), np.uint8)
    scales = block.weight([columns], 0.01 / math.sqrt(terms))
    right = block.untyped("DequantizeLinear", codes[1:], scales, codes[0])
    if block.chance(0.5):
        offset = np.uint8(block.rng.randrange(256))
        x = block.untyped(
            "DequantizeLinear", block.untyped("QuantizeLinear", x, 0.3, offset), 0.3, offset
        )
    return block.op("MatMul", x, right, dims=dims)


def attention(block):
    if not (q := pick_tensor(block, 2)):
        return None
    k = block.pick(Kind.TENSOR, lambda v: v.rank == 2 and v.dims[1] == q.dims[-1])
    if not k:
        return None
    dims = (*q.dims[:-1], k.dims[0])
    scores = block.op("MatMul", q, block.op("Transpose", k, dims=k.dims[::-1]), dims=dims)
    scores = block.same(
        "Add", block.same("Mul", scores, 0.125), broadcastable(block, scores) or 0.5
    )
    return block.op("MatMul", block.same("Softmax", scores, axis=-1), like(block, k), dims=q.dims)


def reduce(block):
    if not (x := pick_tensor(block, 1)):
        return None
    axis, keep = block.rng.randrange(x.rank), block.rng.randrange(2)
    never_empty = isinstance(x.dims[axis], int)
    op = block.rng.choice(["ReduceMax", "ReduceMean"]) if never_empty else "ReduceSum"
    return block.op(op, x, [axis], dims=with_dim(x.dims, axis, *[1] * keep), keepdims=keep)


def softmax(block):
    x = pick_tensor(block, 1)
    return x and block.same("Softmax", x, axis=block.rng.randrange(x.rank))


def transpose(block):
    if not (x := pick_tensor(block, 2)):
        return None
    order = block.rng.sample(range(x.rank), x.rank)
    return block.op("Transpose", x, dims=[x.dims[axis] for axis in order], perm=order)


def reshape(block):
    x = pick_tensor(block)
    if x.rank < 3 and block.chance(0.5):
        axis = block.rng.randint(0, x.rank)
        return block.op("Unsqueeze", x, [axis], dims=(*x.dims[:axis], 1, *x.dims[axis:]))
    static = all(isinstance(size, int) for size in x.dims)
    return block.op("Reshape", x, [-1], dims=[math.prod(x.dims) if static else block.fresh_dim()])


def slice_axis(block):
    if not (x := pick_tensor(block, 1)):
        return None
    axis = block.rng.randrange(x.rank)
    if block.chance(0.25):
        return block.same("Slice", x, [-1], [INT64_MIN], [axis], [-1])
    bound = as_vector(block, block.pick(Kind.INT))
    start, end = (bound, [INT64_MAX]) if block.chance(0.5) else ([0], bound)
    dims = with_dim(x.dims, axis, block.fresh_dim())
    return block.op("Slice", x, start, end, [axis], [block.rng.choice([1, 1, 2])], dims=dims)


def concat(block):
    if not (x := pick_tensor(block, 1)):
        return None
    axis = block.rng.randrange(x.rank)
    rest = with_dim(x.dims, axis)
    y = block.pick(Kind.TENSOR, lambda v: v.rank == x.rank and with_dim(v.dims, axis) == rest)
    sizes = x.dims[axis], y.dims[axis]
    total = sum(sizes) if all(isinstance(size, int) for size in sizes) else block.fresh_dim()
    return block.op("Concat", x, y, dims=with_dim(x.dims, axis, total), axis=axis)


def ramp(block):
    """A vector whose length is data."""
    steps = block.untyped("Range", 0, block.pick(Kind.INT), 1)
    return block.op("Cast", steps, dims=[block.fresh_dim()], to=1)


def select_positive(block):
    if not (x := pick_tensor(block, 1, 1)):
        return None
    found = block.untyped("NonZero", block.untyped("Greater", x, 0.3))
    return block.op("Gather", x, block.untyped("Squeeze", found, [0]), dims=[block.fresh_dim()])


def scatter_row(block, x=None):
    """`x[k] = row`, which the compiler may do in place."""
    if not (x := x or pick_tensor(block, 1)):
        return None
    rows = size_of(block, x, 0)

    def update(inner):
        source, target = (inner.integer("Mod", inner.pick(Kind.INT), rows) for _ in range(2))
        row = like(inner, inner.same("Neg", inner.op("Gather", x, source, dims=x.dims[1:])))
        if x.rank == 1 and inner.chance(0.5):
            return inner.same("ScatterElements", x, as_vector(inner, target), as_vector(inner, row))
        index = inner.untyped("Reshape", target, [1, 1])
        return inner.same("ScatterND", x, index, as_vector(inner, row))

    if isinstance(x.dims[0], int):
        return update(block)
    return block.guard(block.boolean("Greater", rows, 0), update, lambda _: x)


def use_unranked(block):
    if not (x := block.pick(Kind.UNRANKED)):
        return None
    match block.rng.randrange(4):
        case 0:
            return block.same("Mul", x, 0.5)
        case 1:
            return block.integer("Size", block.untyped("Shape", x))
        case 2:
            return digest(block, x)
    return block.op("Reshape", block.same("Tanh", x), [-1], dims=[block.fresh_dim()])


def guarded_gather(block):
    if not (x := pick_tensor(block, 1)):
        return None
    axis = block.rng.randrange(x.rank)
    index = block.integer("Mul", block.pick(Kind.INT), block.rng.choice([1, 5, 2**40]))
    dims = with_dim(x.dims, axis)
    return block.guard(
        block.boolean("Less", index, size_of(block, x, axis)),
        lambda arm: arm.op("Gather", x, index, dims=dims, axis=axis),
        lambda arm: arm.op("ReduceSum", x, [axis], dims=dims, keepdims=0),
    )


def guarded_division(block):
    a, b = block.pick(Kind.INT), block.pick(Kind.INT)
    op = block.rng.choice(["Div", "Mod"])
    return block.guard(block.boolean("Equal", b, 0), lambda _: a, lambda arm: arm.integer(op, a, b))


def guarded_reshape(block):
    x, width = pick_tensor(block), block.rng.choice([2, 3])
    return block.guard(
        block.boolean("Equal", block.integer("Mod", block.integer("Size", x), width), 0),
        lambda arm: arm.op("Reshape", x, [-1, width], dims=[arm.fresh_dim(), width]),
        lambda arm: arm.op("Reshape", x, [-1, 1], dims=[arm.fresh_dim(), 1]),
    )


def unreachable_fault(block):
    """No input takes the branch, but the compiler cannot know."""
    x = pick_tensor(block)

    def fault(arm):
        return arm.same("Add", x, arm.op("Gather", np.ones(3), 7))

    return block.guard(block.boolean("Greater", block.pick(Kind.INT), 10**6), fault, lambda _: x)


STATEMENTS = {
    integer: 3,
    condition: 2,
    unary: 4,
    binary: 6,
    where: 1,
    matmul: 4,
    quantised_matmul: 2,
    attention: 2,
    reduce: 2,
    softmax: 1,
    transpose: 1,
    reshape: 1,
    slice_axis: 2,
    concat: 2,
    ramp: 0.5,
    select_positive: 0.5,
    scatter_row: 2,
    use_unranked: 4,
    guarded_gather: 1,
    guarded_division: 0.5,
    guarded_reshape: 0.5,
    unreachable_fault: 0.3,
}
