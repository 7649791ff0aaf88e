import numpy as np

from operators.harness import integers, noise, specification, spiked
from support.models import INT64_MAX, INT64_MIN


def test_triangles_and_diagonals(nodes):
    lines = ["Trilu (x, k)", "Trilu <upper = 0> (x, k)", "EyeLike <k = -2, dtype = 7> (x)"]
    model = nodes("float[M, N] x, int64 k", lines)
    model.check([(spiked(7, 17), 2), (spiked(65, 9), -3), (noise(0, 4), 0)])
    for k in INT64_MIN, INT64_MAX:
        upper, lower, _ = model.run(np.ones((9, 9)), k)
        assert (upper.sum(), lower.sum()) == ((81, 0) if k < 0 else (0, 81))


def test_one_hot(nodes):
    lines = [f"OneHot <axis = {axis}> (x, depth, values)" for axis in (0, -1)]
    model = nodes("int64[M, N] x, int64 depth, float[2] values", lines)
    model.check([(integers(-20, 20, 3, n), n + 1, [-1, np.inf]) for n in (1, 8, 17)])
    assert "negative" in model.error([[0]], -1, [0, 1])


def test_depth_and_space(nodes):
    lines = [f'DepthToSpace <blocksize = 2, mode = "{mode}"> (x)' for mode in ("DCR", "CRD")]
    model = nodes("float[N, C, H, W] x", [*lines, "SpaceToDepth <blocksize = 3> (x)"])
    model.check([(noise(2, 8, 3, 9),), (noise(1, 4, 6, 33),), (noise(0, 4, 3, 3),)])
    assert "6 channels do not fill" in model.error(noise(1, 6, 3, 3))


def test_reverse_sequence(nodes):
    lines = ["ReverseSequence (x, n)", "ReverseSequence <batch_axis = 0, time_axis = 1> (x, n)"]
    model = nodes("float[A, A, C] x, int64[A] n", lines)
    model.check([(noise(a, a, c), integers(0, a + 1, a)) for a, c in ((3, 17), (9, 1))])
    assert "length 3 is not between 0 and 2" in model.error(noise(2, 2, 1), [1, 3])


def test_tensor_scatter(nodes):
    inputs = "float[B, 2, S, D] cache, float[B, 2, T, D] update, int64[B] a, int64[B] b"
    lines = [
        "TensorScatter (cache, update, a)",
        'TensorScatter <mode = "circular"> (cache, update, b)',
    ]
    model = nodes(inputs, lines, 24)
    cache = noise(2, 2, 9, 17)
    model.check(
        [(cache, noise(2, 2, t, 17), [0, 9 - t], [7, 30]) for t in (0, 1, 9)], specification
    )
    assert "at 8 of length 2 does not fit" in model.error(cache, noise(2, 2, 2, 17), [0, 8], [0, 0])
