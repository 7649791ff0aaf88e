"""Statements on sequences. Each returns its new value, or None if it found no operand."""

from fuzz.block import Kind, with_dim
from fuzz.tensors import like, pick_tensor


def pick_item(block, sequence):
    """A tensor that the sequence may hold."""

    def fits(x):
        pairs = zip(x.dims, sequence.dims, strict=False)
        return x.rank == sequence.rank and all(wanted in (None, size) for size, wanted in pairs)

    return block.pick(Kind.TENSOR, fits)


def create(block):
    x = pick_tensor(block, max_rank=2)
    if not x:
        return None
    dims = with_dim(x.dims, 0, None) if x.rank and block.chance(0.4) else x.dims
    if block.chance(0.4):
        return block.op("SequenceEmpty", kind=Kind.SEQUENCE, dims=dims)
    return block.op("SequenceConstruct", x, like(block, x), kind=Kind.SEQUENCE, dims=dims)


def split(block):
    if not (x := pick_tensor(block, 1)):
        return None
    axis = block.rng.randrange(x.rank)
    dims = with_dim(x.dims, axis)
    return block.op("SplitToSequence", x, kind=Kind.SEQUENCE, dims=dims, axis=axis, keepdims=0)


def insert(block, sequence=None):
    sequence = sequence or block.pick(Kind.SEQUENCE)
    if not (item := sequence and pick_item(block, sequence)):
        return None
    position = [0] if block.chance(0.25) else []
    return block.same("SequenceInsert", sequence, item, *position)


def if_not_empty(block, sequence, make, fallback):
    """Calls `make` with a block and a position in the sequence."""
    length = block.integer("SequenceLength", sequence)

    def with_position(arm):
        position = arm.integer("Mod", arm.pick(Kind.INT), length)
        return make(arm, arm.integer("Sub", position, length) if arm.chance(0.3) else position)

    return block.guard(block.boolean("Greater", length, 0), with_position, lambda _: fallback)


def erase(block, sequence=None):
    if not (sequence := sequence or block.pick(Kind.SEQUENCE)):
        return None
    return if_not_empty(
        block, sequence, lambda arm, at: arm.same("SequenceErase", sequence, at), sequence
    )


def item_dims(block, sequence):
    return [block.fresh_dim() if size is None else size for size in sequence.dims]


def read(block):
    sequence = block.pick(Kind.SEQUENCE)
    if not (fallback := sequence and pick_item(block, sequence)):
        return None
    dims = item_dims(block, sequence)
    return if_not_empty(
        block, sequence, lambda arm, at: arm.op("SequenceAt", sequence, at, dims=dims), fallback
    )


def join(block):
    sequence = block.pick(Kind.SEQUENCE, lambda value: None not in value.dims[1:])
    if not (never_empty := sequence and insert(block, sequence)):
        return None
    stack = None not in sequence.dims
    dims = (block.fresh_dim(), *sequence.dims[0 if stack else 1 :])
    return block.op("ConcatFromSequence", never_empty, dims=dims, axis=0, new_axis=int(stack))


STATEMENTS = {create: 1.5, split: 0.5, insert: 2, erase: 1, read: 2, join: 2}
