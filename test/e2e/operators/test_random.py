"""Seeds are fixed, so each test has one outcome. A bound is five standard deviations wide."""

import math

import numpy as np
import pytest

from support.eddyc import compile_model, eddyc
from support.models import build, noise
from support.native import Context

COUNT = 100_000
DRAWS = """(float[n] x, int64 trips, bool heads) => (float[n] a, float[n] b, float[?, n] rows,
        float[?, 1] singles, float[n] arm, float[n] fixed) {
    a = RandomUniformLike(x)
    b = RandomUniformLike(x)
    rows, singles = Loop(trips, yes) <body = trip(int64 i, bool go) => (on, row, single) {
        on = Identity(go)
        row = RandomNormalLike<seed=1.0>(x)
        single = RandomUniform<shape=[1]>()
    }>
    arm = If(heads) <then_branch = t() => (u) { u = RandomUniformLike(x) },
                     else_branch = e() => (v) { v = Identity(x) }>
    fixed = RandomUniformLike<seed=2.0>(x)
}"""


def assert_distributed(samples, cdf):
    """By Kolmogorov's test, at the same level."""
    ordered = np.sort(samples.astype(np.float64).ravel())
    distance = np.abs(cdf(ordered) - (np.arange(ordered.size) + 0.5) / ordered.size).max()
    assert distance * math.sqrt(ordered.size) < 2.75


def assert_share(hits, chance):
    assert abs(hits.mean() - chance) <= 5 * math.sqrt(chance * (1 - chance) / hits.size)


def assert_unrelated(one, other):
    assert abs(np.corrcoef(one.ravel(), other.ravel())[0, 1]) < 5 / math.sqrt(one.size)


def normal_cdf(x):
    return (1 + np.vectorize(math.erf)(x / math.sqrt(2))) / 2


def test_distributions(nodes):
    lines = [
        "RandomUniformLike<low=-1.0, high=3.0>(x)",
        f"RandomUniform<shape=[4, {COUNT // 4}], dtype=11>()",
        "RandomUniformLike<dtype=10>(x)",
        "RandomNormalLike<mean=2.0, scale=0.5>(x)",
        f"RandomNormal<shape=[{COUNT}], dtype=11>()",
    ]
    model = nodes("float[m, n] x", lines)
    wide, double, half, shifted, normal = outputs = model.run(np.zeros((COUNT // 125, 125)))
    assert [y.dtype for y in outputs] == ["f4", "f8", "f2", "f4", "f8"]
    for uniform in ((wide + 1) / 4, double, half):
        assert 0 <= uniform.min() <= uniform.max() < 1
        assert_distributed(uniform, lambda x: x)
    assert np.unique(double).size == COUNT
    assert_distributed((shifted - 2) * 2, normal_cdf)
    assert_distributed(normal, normal_cdf)
    assert_share(abs(normal) > 3, 0.0027)
    for y in (wide, shifted):
        assert_unrelated(y[1:], y[:-1])
        assert_unrelated(y[:, 1:], y[:, :-1])
    assert model.run(np.zeros((3, 0)))[0].shape == (3, 0)


def test_choices(nodes):
    lines = ["Bernoulli<dtype=9>(p)", f"Multinomial<sample_size={COUNT}, dtype=7>(logits)"]
    model = nodes("float[m, n] p, float[b, c] logits", lines)
    chances = [0, 0.1, 0.75, 1]
    weights = np.array([[1, 2, 0, 5], [0, 1, 1, 0], [1, 1, 1, 1]])
    with np.errstate(divide="ignore"):
        logits = np.log(weights) + np.array([[0], [300], [-300]])
    hits, classes = model.run(np.tile(chances, (COUNT, 1)), logits)
    for k, chance in enumerate(chances):
        assert_share(hits[:, k], chance)
        for row, drawn in zip(weights, classes, strict=True):
            assert_share(drawn == k, row[k] / row.sum())
    assert set(model.run([[]], [[np.nan, 0], [0, np.inf]])[1].ravel()) == {0, 1}
    assert model.run([[]], np.zeros((0, 0)))[1].shape == (0, COUNT)
    assert "no classes" in model.error([[]], [[]])


def test_dropout(nodes):
    model = nodes("float[n] x, float ratio, bool trains", ["y, mask = Dropout(x, ratio, trains)"])
    x = noise(COUNT)
    y, mask = model.run(x, 0.25, True)
    assert_share(mask, 0.75)
    np.testing.assert_allclose(y, x * mask / 0.75, 1e-6)
    for ratio, trains in ((0, True), (7, False)):
        y, mask = model.run(x, ratio, trains)
        assert mask.all()
        np.testing.assert_array_equal(y, x)
    assert "ratio" in model.error(x, 1, True)


def test_dropout_of_opset_6_gives_a_mask_of_floats(nodes):
    x = noise(COUNT)
    y, mask = nodes("float[n] x", ["y, mask = Dropout<ratio=0.25>(x)"], opset=6).run(x)
    assert mask.dtype == np.float32
    assert_share(mask == 1, 0.75)
    np.testing.assert_allclose(y, x * mask / 0.75, 1e-6)


@pytest.fixture(scope="module")
def draws(tmp_path_factory):
    return compile_model(build(DRAWS), tmp_path_factory.mktemp("draws"))


def run_twice(library, **options):
    inputs = np.zeros(COUNT, np.float32), np.int64(3), np.bool_(True)
    with Context(library.path, **options) as context:
        return [*context.run(*inputs), *context.run(*inputs)]


def test_every_draw_is_new(draws):
    outputs = run_twice(draws) + run_twice(draws, seed=1)
    streams = [row for y in outputs if y.size > 3 for row in y.reshape(-1, COUNT)]
    assert len(streams) == 28
    assert np.abs(np.corrcoef(streams) - np.eye(28)).max() < 5 / math.sqrt(COUNT)
    assert np.unique([y for y in outputs if y.size == 3]).size == 12


@pytest.mark.parametrize("flags", [[], ["--shuffle-seed", 1]])
def test_a_seed_repeats_whatever_the_threads_and_the_order(draws, compiled, flags):
    other = compiled(draws.model, *flags) if flags else draws
    outputs = zip(run_twice(draws, seed=5), run_twice(other, seed=5, threads=3), strict=True)
    assert all(np.array_equal(*pair) for pair in outputs)


def test_a_branch_that_is_not_taken_draws_nothing(draws):
    def last_draw(trips, heads):
        with Context(draws.path) as context:
            return context.run(np.zeros(9, np.float32), np.int64(trips), np.bool_(heads))[-1]

    assert len({last_draw(*path).tobytes() for path in [(0, False), (0, True), (1, False)]}) == 3


def test_the_seed_attribute_and_flag(draws, compiled):
    other = compiled(build(DRAWS.replace("seed=2.0", "seed=3.0")))
    first, again, reseeded = (eddyc("run", draws.path, "--seed", seed) for seed in (1, 1, 2))
    assert first == again != reseeded
    changed = set(first.splitlines()) - set(eddyc("run", other.path, "--seed", 1).splitlines())
    assert [line.split(":")[0] for line in changed] == ["fixed"]
