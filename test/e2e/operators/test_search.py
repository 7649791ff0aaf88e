import numpy as np

from operators.harness import SIZES, integers, noise, specification


def test_compress(nodes):
    model = nodes("float[M, N] x, bool[K] c", ["Compress (x, c)", "Compress <axis = -1> (x, c)"])
    data = [(noise(3, n), noise(k) > 0) for n, k in ((1, 1), (17, 17), (65, 9), (4, 0))]
    model.check([*data, (noise(2, 3), [False] * 3)])


def test_unique(nodes):
    lines = [
        "a, b, c, d = Unique (x)",
        "e, f, g, h = Unique <sorted = 0, axis = 0> (x)",
        "i, j, k, l = Unique <axis = 1> (x)",
    ]
    model = nodes("float[M, N] x", lines)
    model.check([(integers(-1, 2, m, n),) for m, n in ((1, 1), (65, 3), (2, 40), (9, 9))])
    assert [y.size for y in model.run(noise(0, 0))] == [0] * 12
    values, _, _, counts = model.run([[np.nan, np.inf, -0.0, np.nan, 0]])[:4]
    np.testing.assert_array_equal([values, counts], [[0, np.inf, np.nan], [2, 1, 2]])


def test_top_k(nodes):
    lines = ["a, b = TopK (x, k)", "c, d = TopK <largest = 0> (x, k)"]
    data = [(integers(-9, 9, 3, n), [k]) for n in SIZES for k in (1, n)]
    nodes("float[M, N] x, int64[1] k", lines).check(data, specification)
