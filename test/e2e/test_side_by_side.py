"""Independent chains of kernels that are too small to split run on threads of their own."""

import json

import numpy as np

from support.eddyc import eddyc
from support.models import build, noise

WIDTH, DEPTH = 96, 8
WEIGHTS = {
    f"{tower}_w{k}": noise(WIDTH, WIDTH, seed=ord(tower) * DEPTH + k) / np.float32(WIDTH**0.5)
    for tower in "ab"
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
    assert actors_beside(library) == (0 if schedule_flags else 1)
    for threads in (1, 2, 3):
        library.check([(noise(1, WIDTH), noise(1, WIDTH, seed=1))], threads=threads)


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
