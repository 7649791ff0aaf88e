"""The actors' order keeps memory low, and any order that is allowed gives the same bits."""

import random
import re

import numpy as np
import pytest

from support.eddyc import compile_model, text_after
from support.models import build, noise
from support.native import Context

CHAINS, SIDE = 32, 512
BIG_BYTES = SIDE * SIDE * 4

# Each chain starts from `big{k}`, and its stages are listed breadth first.
ENDINGS = {
    "one_reduction": ["r{k} = ReduceMax(big{k}, vec0)"],
    "softmax": ["soft{k} = Softmax(big{k})", "r{k} = ReduceMax(soft{k}, vec0)"],
    "two_readers": [
        "rows{k} = ReduceMax(big{k}, vec1)",
        "columns{k} = ReduceMin(big{k}, vec0)",
        "flat{k} = Reshape(rows{k}, vec_neg1)",
        "r{k} = Add(flat{k}, columns{k})",
    ],
    "routine": ["top{k}, at{k} = TopK<axis = 0>(big{k}, vec1)", "r{k} = Neg(top{k})"],
    "branch": [
        """r{k} = If(go) <
            then_branch = t() => (float[1, ?] high{k}) {{ high{k} = ReduceMax(big{k}, vec0) }},
            else_branch = e() => (float[1, ?] low{k}) {{ low{k} = ReduceMin(big{k}, vec0) }}>"""
    ],
    "loop": [
        """r{k} = Loop(trips, yes, start) <body = b(int64 i, bool on, float[1, ?] v)
            => (bool more, float[1, ?] w) {{
            more = Identity(on) product = MatMul(v, big{k}) w = Tanh(product) }}>"""
    ],
}


def chains(ending, side):
    stages = ["scaled{k} = Mul(column, scale{k})", "big{k} = MatMul(scaled{k}, row)", *ending]
    nodes = " ".join(stage.format(k=k) for stage in stages for k in range(CHAINS))
    total = ", ".join(f"r{k}" for k in range(CHAINS))
    scales = {f"scale{k}": np.float32((k + 1) / 256) for k in range(CHAINS)}
    return build(
        f"""(float[{side}, 4] column, float[4, {side}] row, float[1, {side}] start, bool go,
        int64 trips) => (float[1, {side}] y) {{ {nodes} y = Sum({total}) }}""",
        **scales,
    )


@pytest.mark.parametrize("side", [SIDE, "n"])
@pytest.mark.parametrize("ending", ENDINGS)
def test_independent_chains_hold_the_memory_of_a_few(compiled, ending, side):
    library = compiled(chains(ENDINGS[ending], side))
    inputs = noise(SIDE, 4), noise(4, SIDE, seed=1), noise(1, SIDE) / 16, np.True_, np.int64(1)
    library.check([inputs], atol=1e-4)
    with Context(library.path) as context:
        context.run(*inputs)
        assert context.held_bytes < 4 * BIG_BYTES


WIDTH = 96
NODES = [
    "{out} = MatMul({a}, w)",
    "{out} = Softmax({a})",
    "{out} = Add({a}, {b})",
    "{out}_t = Transpose({b}) {out}_s = MatMul({a}, {out}_t) {out}_h = Tanh({out}_s)"
    " {out} = MatMul({out}_h, {b})",
    "{out}_m = ReduceMax({a}, vec0) {out} = Sub({b}, {out}_m)",
    "{out} = CumSum({a}, zero)",
    "{out}_r = Gather({b}, vec1) {out} = ScatterND({a}, first_row, {out}_r)",
    "{out}_r = RandomUniformLike({a}) {out} = Mul({out}_r, {b})",
    """{out} = If(go) <then_branch = t() => (float[?, ?] {out}_y) {{ {out}_y = MatMul({a}, w) }},
        else_branch = e() => (float[?, ?] {out}_n) {{ {out}_n = Identity({b}) }}>""",
    """{out} = Loop(two, yes, {a}) <body = b(int64 i, bool on, float[?, ?] v)
        => (bool more, float[?, ?] next) {{
        more = Identity(on) p = MatMul(v, w) q = Softmax({b}) next = Add(p, q) }}>""",
]


def random_graph(seed):
    choose = random.Random(seed)
    values, nodes, used = ["x"], [], set()
    for number in range(24):
        a, b = choose.choices(values[-8:], k=2)
        node = choose.choice(NODES)
        nodes.append(node.format(out=f"v{number}", a=a, b=b))
        used |= {name for name, key in [(a, "{a}"), (b, "{b}")] if key in node}
        values.append(f"v{number}")
    shape = f"float[{'n' if seed % 2 else 24}, {WIDTH}]"
    outputs = ", ".join(f"{shape} {name}" for name in values if name not in used)
    return build(
        f"({shape} x, bool go) => ({outputs}) {{ {' '.join(nodes)} }}",
        w=noise(WIDTH, WIDTH) / np.float32(WIDTH**0.5),
        first_row=np.array([[0]]),
    )


@pytest.mark.parametrize("seed", range(6))
def test_random_orders_give_the_same_bits(tmp_path, seed):
    model, x = random_graph(seed), noise(24, WIDTH)
    results, orders = set(), set()
    for number, flags in enumerate([[], *(["--shuffle-seed", 10 * seed + k] for k in range(3))]):
        (tmp_path / str(number)).mkdir()
        library = compile_model(model, tmp_path / str(number), *flags)
        launches = re.findall(r"plan\.launch (\S+?)\(", text_after("link", library, *flags))
        orders.add(tuple(launches))
        for threads in (1, 3):
            with Context(library.path, threads=threads) as context:
                outputs = [output for go in (True, False) for output in context.run(x, go)]
            results.add(tuple(output.tobytes() for output in outputs))
    assert len(orders) > 1
    assert len(results) == 1
