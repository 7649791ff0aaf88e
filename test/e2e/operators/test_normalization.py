import numpy as np

from operators.harness import noise, specification, spiked

INPUTS = "float[N, C, H, W] x, float[C] scale, float[C] bias, float[C] variance"


def data(*shapes, image=noise):
    return [(image(*s), noise(s[1]), noise(s[1], seed=1), noise(s[1], seed=2) ** 2) for s in shapes]


def test_over_channels_and_planes(nodes):
    lines = [
        "BatchNormalization (x, scale, bias, bias, variance)",
        "y, m, v = BatchNormalization <training_mode = 1> (x, scale, bias, bias, variance)",
        "InstanceNormalization <epsilon = 0.01> (x, scale, bias)",
        "GroupNormalization <num_groups = 2, epsilon = 0.01> (x, scale, bias)",
        "MeanVarianceNormalization <axes = [0, 2, 3]> (x)",
        "LpNormalization <axis = 1> (x)",
        "LpNormalization <p = 1> (x)",
    ]
    model = nodes(INPUTS, lines)
    model.check(data((2, 2, 1, 7), (1, 8, 3, 17), (3, 18, 5, 1)))
    model.check(data((2, 6, 1, 3), image=spiked))
    assert "3 channels do not form 2 groups" in model.error(*data((1, 3, 1, 1))[0])


def test_local_response(nodes):
    model = nodes("float[N, C, H, W] x", ["LRN <size = 3, alpha = 0.5> (x)"])
    model.check([(noise(2, 2, 1, 7),), (noise(1, 9, 3, 17),)])
    (y,) = model.run(np.reshape([np.nan, 1, 1, 1], (1, 4, 1, 1)))
    assert np.isnan(y).ravel().tolist() == [True, True, False, False]


def test_variance_survives_a_large_mean(nodes):
    model = nodes(INPUTS, ["GroupNormalization <num_groups = 1> (x, scale, bias)"])
    x = noise(1, 2, 8, 9).round()
    (shifted,), (plain,) = (model.run(x + mean, [1, 1], [0, 0], [1, 1]) for mean in (4096, 0))
    np.testing.assert_allclose(shifted, plain, atol=1e-3)


def test_over_rows(nodes):
    lines = ["LayerNormalization (x, w, w)", "RMSNormalization (x, w)", "Softmax (x)"]
    lines += ["LogSoftmax <axis = 0> (x)", "Hardmax (x)"]
    model = nodes("float[M, N] x, float[N] w", lines, 23)
    model.check([(noise(m, n), noise(n)) for m, n in ((1, 7), (9, 8), (2, 17), (3, 65), (0, 4))])


def test_old_versions(nodes):
    lines = ["Hardmax (x)", "Softmax <axis = 1> (x)"]
    lines += ["BatchNormalization <spatial = 0> (x, w, w, w, v)"]
    model = nodes("float[N, 3, 5] x", lines, 7, w=noise(3, 5), v=noise(3, 5) ** 2)
    model.check([(noise(2, 3, 5),)])


def test_losses(nodes):
    lines = [
        "a, b = SoftmaxCrossEntropyLoss <ignore_index = 1> (x, target, w)",
        'NegativeLogLikelihoodLoss <reduction = "none"> (x, target)',
    ]
    model = nodes("float[N, C, D] x, int64[N, D] target, float[C] w", lines)
    target = np.arange(34).reshape(2, 17) % 9
    model.check([(noise(2, 9, 17), target, noise(9) ** 2)], specification)
    assert "target 8 is not one of 8 classes" in model.error(noise(2, 8, 17), target, noise(8))
