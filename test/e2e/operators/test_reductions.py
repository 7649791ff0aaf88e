from fractions import Fraction

import numpy as np
import pytest

from operators.edges.data import drawn, edges
from operators.harness import integers, noise, specification, spiked, variants

SHAPES = [(1, 1, 1), (2, 7, 17), (9, 3, 8), (1, 65, 2)]


def test_reductions(nodes):
    kinds = ["L1", "L2", "LogSumExp", "Sum", "SumSquare", "Prod", "Mean", "Max", "Min"]
    template = "Reduce{kind} <keepdims = {keep}> (x, {axes})"
    lines = variants(template, 9, kind=kinds, keep=[0, 1], axes=["vec1", "vec_neg1", "ends"])
    model = nodes("float[A, B, C] x", lines, ends=[0, 2])
    model.check([(noise(*shape),) for shape in [*SHAPES, (2, 0, 3)]])
    model.check([(spiked(3, 9, 8),)], specification)


def test_log_sum_exp_does_not_overflow(nodes):
    model = nodes("float[A, B] x", ["ReduceLogSumExp <keepdims = 0> (x, vec1)"])
    (y,) = model.run([[1e4, 1e4], [-np.inf, -np.inf], [np.inf, 0]])
    np.testing.assert_allclose(y, [1e4 + np.log(2), -np.inf, np.inf], rtol=1e-6)


def test_running_sums_take_their_axis_at_run_time(nodes):
    lines = ["CumSum <exclusive = 1> (x, axis)", "CumProd <reverse = 1> (x, axis)"]
    model = nodes("float[A, B, C] x, int32 axis", lines, 26)
    data = [noise(*shape) for shape in SHAPES] + [spiked(3, 9, 17), noise(2, 0, 3)]
    model.check([(x, axis) for x in data[:-1] for axis in (0, -2, 2)], specification)
    assert model.run(data[-1], 1)[0].shape == (2, 0, 3)
    assert "axis 3 is out of range" in model.error(data[0], 3)


def test_running_sums_of_integers(nodes):
    lines = ["CumSum (x, one)", "CumSum <exclusive = 1, reverse = 1> (x, zero)"]
    nodes("int64[A, B] x", lines).check([(integers(-(2**55), 2**55, 9, 17),)])


@pytest.mark.parametrize("name", ["int32", "uint32", "int64", "uint64"])
def test_integer_means_are_exact(nodes, name):
    x = drawn(edges(name), 99, 7)
    (means,) = nodes(f"{name}[A, B] x", ["ReduceMean <keepdims = 0> (x, vec1)"]).run(x)
    assert means.tolist() == [int(Fraction(sum(row), 7)) for row in x.tolist()]


def test_the_error_of_a_running_sum_does_not_grow(nodes):
    x = np.full(1_000_000, 0.1, np.float32)
    (sums,) = nodes("float[N] x", ["CumSum (x, zero)"]).run(x)
    np.testing.assert_allclose(sums, x.cumsum(dtype=np.float64), rtol=1e-6)
