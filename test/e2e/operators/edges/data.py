"""Edge values, alone and among ordinary ones."""

import itertools

import numpy as np

from support.models import noise

NUMPY_NAMES = {"float": "float32", "double": "float64"}


def edges(name):
    """The values of an ONNX type at which operators tend to go wrong."""
    dtype = np.dtype(NUMPY_NAMES.get(name, name))
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind == "f":
        info = np.finfo(dtype)
        sizes = [0, info.smallest_subnormal, info.tiny, 0.3, 0.5, 1, 1.5, 2.5, 3, 20, 100, info.max]
        return np.array([np.nan, np.inf, -np.inf, *sizes, *(-float(s) for s in sizes)], dtype)
    info = np.iinfo(dtype)
    numbers = {0, 1, 2, 3, 7, -1, -2, -7, info.max, info.max - 1, info.min, info.min + 1}
    return np.array(sorted(n for n in numbers if n >= info.min), dtype)


def pairs(first, second):
    """Two vectors that hold each combination."""
    return np.repeat(first, len(second)), np.tile(second, len(first))


def finite(*shape, seed=0):
    """Noise with ties, zeros of both signs and subnormal numbers."""
    return _sprinkled(shape, seed, [0.0, -0.0, 1e-41, -1e-41, 1, 1, -1], 3)


def infinite(*shape, seed=0):
    """The same with a few infinities."""
    x = finite(*shape, seed=seed)
    return np.where(np.isinf(y := _sprinkled(shape, seed + 1, [np.inf, -np.inf], 23)), y, x)


def wild(*shape, seed=0):
    """The same with a few NaNs too."""
    x = infinite(*shape, seed=seed)
    return np.where(np.isnan(y := _sprinkled(shape, seed + 2, [np.nan], 29)), y, x)


def drawn(choices, *shape, seed=0):
    return np.random.default_rng(seed).choice(choices, shape)


def _sprinkled(shape, seed, specials, one_in):
    x = noise(*shape, seed=seed).reshape(-1)
    places = np.random.default_rng(seed).permutation(x.size)[: -(-x.size // one_in)]
    x[places] = np.resize(specials, places.size)
    return x.reshape(shape)


def each(template, **choices):
    """The template, filled in with every combination. A string lists its choices between spaces."""
    columns = [c.split() if isinstance(c, str) else c for c in choices.values()]
    rows = itertools.product(*columns)
    return [template.format(**dict(zip(choices, row, strict=True))) for row in rows]
