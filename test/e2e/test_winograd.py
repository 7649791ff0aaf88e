"""Winograd's method must not show in a convolution's results."""

import numpy as np
import pytest

from support.eddyc import compile_model, text_after
from support.models import build, noise

CHANNELS, HEIGHT, WIDTH = 33, 30, 29
WEIGHTS = noise(40, CHANNELS, 3, 3, seed=1) / 17


def convolution(folder, weights):
    text = f"""(float[N, {CHANNELS}, {HEIGHT}, {WIDTH}] x) => (float[N, 40, H, W] y) {{
        y = Conv <pads = [1, 1, 1, 1]> (x, w)
    }}"""
    return compile_model(build(text, w=weights), folder)


def uses_winograd(library):
    return "ctl.case" in text_after("fusion", library)


def image(batch=1):
    return noise(batch, CHANNELS, HEIGHT, WIDTH)


@pytest.fixture(scope="module")
def ordinary(tmp_path_factory):
    library = convolution(tmp_path_factory.mktemp("ordinary"), WEIGHTS)
    assert uses_winograd(library)
    return library


def test_ordinary_images_take_the_method(ordinary):
    x = image(2)
    for threads in (1, 2):
        ordinary.check([(x,), (image(0),)], threads=threads, atol=1e-4)
    # A NaN anywhere sends all of the batch the direct way, which rounds differently.
    (fast,), (direct,) = ordinary.run(x), ordinary.run(np.stack([x[0], x[1] * np.nan]))
    assert not np.array_equal(fast[0], direct[0])


CORNERS = [(0, 0), (13, 14), (HEIGHT - 1, WIDTH - 1)]


@pytest.mark.parametrize("value", [np.nan, np.inf, -3e38, 1e6])
def test_an_outlier_stays_in_its_windows(ordinary, value):
    for row, column in CORNERS:
        x = image(2)
        x[1, CHANNELS - 1, row, column] = value
        ordinary.check([(x,)], rtol=1e-3, atol=1e-4)


def test_a_window_of_zeros_gives_zero(ordinary):
    for row, column in CORNERS:
        x = image()
        x[..., max(row - 1, 0) : row + 2, max(column - 1, 0) : column + 2] = 0
        assert not ordinary.run(x)[0][..., row, column].any()


@pytest.mark.parametrize("scale", [1e-36, 1e37])
def test_huge_and_tiny_images_are_right(ordinary, scale):
    ordinary.check([(image() * np.float32(scale),)], atol=1e-4 * scale)


def with_changed(place, value):
    weights = WEIGHTS.copy()
    weights[place] = value
    return weights


@pytest.mark.parametrize(
    "weights",
    [
        (WEIGHTS * 50).round(),
        with_changed(7, (WEIGHTS[7] * 50).round() / 16),
        with_changed((..., 2, 2), 0),
        with_changed((slice(20), slice(16)), 0),
        with_changed((39, 5, 1, 1), 1e7),
        with_changed((39, 5, 1, 1), np.inf),
    ],
    ids=["integers", "one_exact_filter", "masked", "grouped", "outlier", "infinite"],
)
def test_unusual_weights_are_multiplied_directly(tmp_path, weights):
    library = convolution(tmp_path, weights)
    assert not uses_winograd(library)


def test_small_integers_stay_exact(tmp_path):
    library = convolution(tmp_path, (WEIGHTS * 50).round())
    library.check([((image() * 3).round(),)], rtol=0, atol=0)


def test_only_the_3x3_weights_are_stored(tmp_path):
    weights = noise(256, 256, 3, 3) / 48
    text = "(float[1, 256, 32, 32] x) => (float[1, 256, 30, 30] y) { y = Conv (x, w) }"
    library = compile_model(build(text, w=weights), tmp_path)
    assert uses_winograd(library)
    assert library.path.stat().st_size < 1.1 * weights.nbytes
    library.check([(noise(1, 256, 32, 32),)], atol=1e-4)
