"""Independent chains of kernels that are too small to split run on threads of their own."""

import json

import numpy as np
import pytest

from support.eddyc import eddyc, text_after
from support.models import build, noise
from support.native import Context

WIDTH, DEPTH = 96, 8
WEIGHTS = {
    f"{tower}_w{k}": noise(WIDTH, WIDTH, seed=ord(tower) * DEPTH + k) / np.float32(WIDTH**0.5)
    for tower in "abcde"
    for k in range(DEPTH)
}
ROW = f"float[1, {WIDTH}]"


def tower(name, source, depth=DEPTH):
    """Nodes that lead from `source` to `name`."""
    values = [source, *(f"{name}{k}" for k in range(1, depth)), name]
    return " ".join(
        f"{name}_p{k} = MatMul({values[k]}, {name}_w{k}) {values[k + 1]} = Tanh({name}_p{k})"
        for k in range(depth)
    )


def actors_beside(library):
    plan = json.loads(eddyc("inspect", library.path, "--format", "json"))
    actors = [actor for function in plan["functions"] for actor in function["actors"]]
    return sum("beside" in actor["label"] for actor in actors)


def two_towers(second_source="v", depth=DEPTH):
    nodes = f"{tower('a', 'u', depth)} {tower('b', second_source, depth)} y = Mul(a, b)"
    return build(f"({ROW} u, {ROW} v) => ({ROW} y) {{ {nodes} }}", **WEIGHTS)


def test_two_towers(compiled, schedule_flags):
    library = compiled(two_towers(), *schedule_flags)
    assert actors_beside(library) == 1
    for threads in (1, 2, 3):
        library.check([(noise(1, WIDTH), noise(1, WIDTH, seed=1))], threads=threads)


@pytest.mark.parametrize("rows", ["1", "n"])
def test_any_number_of_towers_of_fixed_or_open_size(compiled, rows):
    depths = dict(zip("abcde", (8, 2, 5, 3, 8), strict=True))
    nodes = " ".join(tower(name, "x", depth) for name, depth in depths.items())
    shape = f"float[{rows}, {WIDTH}]"
    graph = f"({shape} x) => ({shape} y, {shape} b) {{ {nodes} y = Sum(a, c, d, e) }}"
    library = compiled(build(graph, **WEIGHTS))
    assert actors_beside(library) == 4
    assert ("plan.threads" in text_after("link", library)) == (rows == "n")
    # From five rows on, each product is worth splitting instead.
    for count in [1] if rows == "1" else [0, 1, 3, 40]:
        x = noise(count, WIDTH)
        library.check([(x,)], threads=3)
        results = []
        for threads in (1, 2, 4, 7):
            with Context(library.path, threads=threads) as context:
                results.append([output.tobytes() for output in context.run(x)])
        assert all(result == results[0] for result in results)


def test_towers_in_a_loop(compiled):
    body = f"""step(int64 i, bool go, {ROW} v) => (bool on, {ROW} w, {ROW} each) {{
        on = Identity(go) s = Sigmoid(v) {tower("a", "s")} {tower("b", "s")}
        w = Add(a, b) each = Identity(b) }}"""
    graph = f"""(int64 trips, {ROW} x) => ({ROW} y, float[n, 1, {WIDTH}] all) {{
        y, all = Loop(trips, yes, x) <body = {body}> }}"""
    library = compiled(build(graph, **WEIGHTS))
    assert actors_beside(library) == 1
    for threads in (1, 2, 3):
        library.check([(50, noise(1, WIDTH))], threads=threads)


def test_dependent_or_light_towers_stay_on_one_thread(compiled):
    assert actors_beside(compiled(two_towers(second_source="a"))) == 0
    assert actors_beside(compiled(two_towers(depth=2))) == 0
