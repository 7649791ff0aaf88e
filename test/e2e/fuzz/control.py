"""If, Loop and Scan, and the blocks of random statements inside them."""

from fuzz import sequences, tensors
from fuzz.block import Kind, with_dim
from fuzz.tensors import condition, like, pick_tensor
from support.models import INT64_MAX

MAX_DEPTH = 4
STATEMENTS = tensors.STATEMENTS | sequences.STATEMENTS
# By the depth of the block: how likely a statement is to be an If, a Loop or a Scan.
NESTING = (0.45, 0.3, 0.25, 0.2)


def fill(block, count):
    for _ in range(count):
        if block.depth < MAX_DEPTH and block.chance(NESTING[block.depth]):
            results = block.rng.choices([branch, loop, scan], [4, 5, 1.5])[0](block)
        else:
            results = [simple_statement(block)]
        for value in results:
            block.offer(value)


def simple_statement(block):
    while True:
        if value := block.rng.choices(list(STATEMENTS), list(STATEMENTS.values()))[0](block):
            return value


def fill_body(block):
    fill(block, block.rng.randint(0, 3))


def pick_any(block):
    """Prefers a value that would otherwise be dead."""
    return block.rng.choice(block.unused() or block.offered or block.visible)


def branch(block):
    then_results = []

    def make_then(arm):
        fill_body(arm)
        then_results.extend(pick_any(arm) for _ in range(arm.rng.randint(1, 3)))
        return then_results

    def make_else(arm):
        fill_body(arm)
        return [counterpart(arm, value) for value in then_results]

    chosen = block.pick(Kind.BOOL) if block.chance(0.3) else condition(block)
    return block.branch(chosen, make_then, make_else)


def counterpart(arm, value):
    """What the other arm of an If returns in the place of `value`."""
    if value.kind is Kind.UNRANKED or (value.kind is Kind.TENSOR and arm.chance(0.15)):
        return pick_tensor(arm)
    found = arm.pick(value.kind, value.has_type_of) if arm.chance(0.6) else None
    found = found or arm.pick(value.kind, lambda other: other.rank == value.rank)
    if found:
        return found
    if value.kind is Kind.SEQUENCE:
        return arm.op("SequenceEmpty", kind=Kind.SEQUENCE, dims=[None] * value.rank)
    return arm.weight([2] * value.rank)


def successor(body, value):
    """The next trip's value, of the same type. Picking among those visible swaps and aliases."""
    if value.kind is Kind.SEQUENCE:
        edit = body.rng.choice([sequences.insert, sequences.insert, sequences.erase, None])
        chosen = body.pick(Kind.SEQUENCE, value.has_type_of)
        return (edit and edit(body, chosen)) or chosen
    if value.kind is not Kind.TENSOR:
        return body.pick(value.kind)
    if value.rank and body.chance(0.25):
        return tensors.scatter_row(body, value)
    return like(body, value)


def resized(body, value, axis):
    """The next trip's value, which is longer or shorter along `axis`."""
    if body.chance(0.2):
        return body.same("Slice", like(body, value), [1], [INT64_MAX], [axis])
    total = body.op("ReduceSum", like(body, value), [axis], dims=with_dim(value.dims, axis, 1))
    parts = [value, body.same("Tanh", total)]
    return body.same("Concat", *(parts if body.chance(0.8) else parts[::-1]), axis=axis)


def pick_carried(block, kinds):
    """Often several of one type, which the body can then swap."""
    first = block.rng.choice([value for value in block.visible if value.kind in kinds])
    carried = [first, pick_tensor(block)][: block.rng.randint(1, 2)]
    if block.chance(0.5):
        carried.append(block.pick(first.kind, first.has_type_of))
    return carried


def pick_scanned(body):
    """Tensors whose shape is the same on every trip."""
    invariant = {size for value in body.outer for size in value.dims if size is not None}
    allow_dynamic = body.chance(0.3)

    def fits(value):
        return value.rank < 3 and all(
            isinstance(size, int) or (allow_dynamic and size in invariant) for size in value.dims
        )

    picks = [body.pick(Kind.TENSOR, fits) for _ in range(body.rng.randint(0, 2))]
    return [value for value in picks if value]


def loop_limits(block, body, counter, running):
    """Returns the Loop's trip count and condition, and the body's condition."""
    trips = block.pick(Kind.INT) if block.chance(0.7) else block.rng.randint(0, 3)
    match block.rng.randrange(4):
        case 0:
            return trips, "", body.same("Identity", running)
        case 1:
            return trips, True, running
        case 2:
            return trips, block.pick(Kind.BOOL), condition(body)
    more = body.boolean("Less", body.integer("Add", counter, 1), trips)
    return block.rng.choice(["", INT64_MAX]), block.boolean("Less", 0, trips), more


def loop(block):
    initial = pick_carried(block, set(Kind) - {Kind.UNRANKED})
    resized_axes = [
        block.rng.randrange(x.rank)
        if x.kind is Kind.TENSOR and x.rank and block.chance(0.3)
        else None
        for x in initial
    ]

    def carried_types():
        return [
            (x.kind, x.dims if axis is None else with_dim(x.dims, axis, block.fresh_dim()))
            for x, axis in zip(initial, resized_axes, strict=True)
        ]

    body = block.nested()
    counter, running = body.offer(body.add_input(Kind.INT)), body.add_input(Kind.BOOL)
    carried = [body.offer(body.add_input(*each)) for each in carried_types()]
    fill_body(body)
    updated = [
        successor(body, x) if axis is None else resized(body, x, axis)
        for x, axis in zip(carried, resized_axes, strict=True)
    ]
    scanned = pick_scanned(body)
    trips, start, more = loop_limits(block, body, counter, running)

    rows = block.fresh_dim()
    types = carried_types() + [(Kind.TENSOR, (rows, *x.dims)) for x in scanned]
    graph = body.finish([more, *updated, *scanned])
    return block.node("Loop", [trips, start, *initial], types, body=graph)


def scan(block):
    if not (source := pick_tensor(block, 1)):
        return []
    rng = block.rng
    axis = rng.randrange(source.rank)
    initial = pick_carried(block, {Kind.TENSOR, Kind.INT})

    body = block.nested()
    carried = [body.offer(body.add_input(x.kind, x.dims)) for x in initial]
    body.offer(body.add_input(Kind.TENSOR, with_dim(source.dims, axis)))
    fill_body(body)
    updated = [successor(body, x) for x in carried]
    scanned = pick_scanned(body)

    output_axes = [rng.randint(0, x.rank) for x in scanned]
    types = [(x.kind, x.dims) for x in initial] + [
        (Kind.TENSOR, (*x.dims[:at], source.dims[axis], *x.dims[at:]))
        for x, at in zip(scanned, output_axes, strict=True)
    ]
    return block.node(
        "Scan",
        [*initial, source],
        types,
        body=body.finish(updated + scanned),
        num_scan_inputs=1,
        scan_input_axes=[axis],
        scan_input_directions=[rng.randrange(2)],
        scan_output_axes=output_axes or None,
        scan_output_directions=[rng.randrange(2) for _ in scanned] or None,
    )
