"""Reductions over one input share a pass, and one pass finds where an extreme lies."""

import numpy as np
import pytest

from support.eddyc import text_after
from support.models import build, noise

TYPES = {"float": np.float32, "double": np.float64, "int32": np.int32, "uint8": np.uint8}
SHAPES = [(48, 48), (5, 70), (131, 3), (1, 1), (2, 1500)]


def with_ties(shape, dtype):
    """Few distinct values, among them the extremes of the type."""
    if np.issubdtype(dtype, np.floating):
        values = [-np.inf, -1, 0, 2, np.inf, np.nan]
        shares = [0.5, 0.3, 0.1, 0.07, 0.02, 0.01]
    else:
        values, shares = [np.iinfo(dtype).min, 1, 127, np.iinfo(dtype).max], [0.8, 0.1, 0.07, 0.03]
    return np.random.default_rng(shape).choice(np.array(values, dtype), shape, p=shares)


@pytest.mark.parametrize("sizes", ["48, 48", "5, 70", "m, n"])
@pytest.mark.parametrize("element", TYPES)
def test_places_of_extremes(compiled, element, sizes):
    cases = [(op, axis, last) for op in ("Max", "Min") for axis in (0, 1) for last in (0, 1)]
    nodes = " ".join(
        f"y{number} = Arg{op}<axis = {axis}, keepdims = 0, select_last_index = {last}>(x)"
        for number, (op, axis, last) in enumerate(cases)
    )
    outputs = ", ".join(f"int64[?] y{number}" for number in range(len(cases)))
    library = compiled(build(f"({element}[{sizes}] x) => ({outputs}) {{ {nodes} }}"))

    def place(x, op, axis, last):
        find = np.argmax if op == "Max" else np.argmin
        return x.shape[axis] - 1 - find(np.flip(x, axis), axis) if last else find(x, axis)

    shapes = SHAPES if sizes == "m, n" else [tuple(map(int, sizes.split(",")))]
    inputs = [with_ties(shape, TYPES[element]) for shape in shapes]
    inputs.append(np.full(shapes[0], np.nanmin(inputs[0])))
    library.check([(x,) for x in inputs], lambda x: [place(x, *case) for case in cases])


@pytest.mark.parametrize("sizes", ["48, 48", "m, n"])
@pytest.mark.parametrize("axis", [0, 1])
def test_a_maximum_and_its_place_in_a_sum_are_one_kernel(compiled, axis, sizes):
    model = build(f"""(float[{sizes}] a, float[{sizes}] b) => (float[?] best, int64[?] place) {{
        sum = Add(a, b)
        best = ReduceMax<keepdims = 0>(sum, vec{axis})
        place = ArgMax<axis = {axis}, keepdims = 0>(sum) }}""")
    library = compiled(model)
    assert text_after("kernels", library).count("plan.launch") == 1
    shapes = SHAPES if sizes == "m, n" else SHAPES[:1]
    library.check(
        [(with_ties(shape, np.float32), noise(*shape).round()) for shape in shapes],
        lambda a, b: [(a + b).max(axis), (a + b).argmax(axis)],
    )


@pytest.mark.parametrize("axis", [0, 1])
def test_long_sums_beside_other_results(compiled, axis):
    model = build(f"""(float[m, n] x) => (float[?] variance, float[?] least) {{
        mean = ReduceMean<keepdims = 0>(x, vec{axis})
        twice = Add(mean, mean)
        least = ReduceMin<keepdims = 0>(x, vec{axis})
        size = ReduceL1<keepdims = 0>(x, vec{axis})
        variance = Sub(size, twice) }}""")
    library = compiled(model)
    assert text_after("kernels", library).count("kernel.reduce") == 1
    shapes = [(3, 200_000), (7, 9)] if axis else [(200_000, 3), (7, 40)]

    def formula(x):
        wide = x.astype(np.float64)
        return [np.abs(wide).sum(axis) - 2 * wide.mean(axis), x.min(axis)]

    library.check([(noise(*shape) + 3,) for shape in shapes], formula, threads=2, rtol=2e-6)


def test_a_reduction_that_needs_another_waits_for_it(check):
    model = build("""(float[m, n] x) => (float[m, 1] spread) {
        most = ReduceMax(x, vec1)
        below = Sub(most, x)
        spread = ReduceSum(below, vec1) }""")
    check(model, [(noise(*shape),) for shape in SHAPES[:4]])
