import numpy as np

from operators.harness import noise, specification

# Powers of two, small factors, and primes on both sides of the largest radix.
LENGTHS = [1, 2, 8, 15, 31, 37, 400, 2 * 211, 1024]


def test_transforms_of_any_length(nodes):
    lines = ["DFT (x)", "DFT <inverse = 1> (x, n)", "DFT <inverse = 1, onesided = 1> (x, n)"]
    model = nodes("double[B, L, 2] x, int64 n", lines)
    data = [(noise(3, size, 2), n) for size in LENGTHS for n in (size, size + 3, size // 2 + 1)]
    model.check([*data, (noise(0, 4, 2), 4)], specification, 1e-10, 1e-11)
    assert "cannot transform 0 points" in model.error(noise(1, 4, 2), 0)


def test_real_signal_along_a_run_time_axis(nodes):
    model = nodes("float[A, B, 1] x, int64 axis", ["DFT <onesided = 1> (x, , axis)"])
    model.check([(noise(9, 16, 1), axis) for axis in (0, 1, -2)], specification)
    assert "cannot be transformed" in model.error(noise(2, 2, 1), -1)


def test_spectrogram(nodes):
    lines = [
        "hann = HannWindow (size)",
        "BlackmanWindow <periodic = 0> (size)",
        "STFT (x, step, hann, size)",
        "STFT <onesided = 0> (x, step, , size)",
        "MelWeightMatrix (step, size, rate, one_f, top)",
    ]
    inputs = "float[B, L, 1] x, int64 step, int64 size"
    model = nodes(inputs, lines, rate=np.int64(16000), top=np.float32(7600))
    # onnxruntime's transform of 400 points is off by 0.005.
    model.check([(noise(2, 100, 1), 7, 16), (noise(1, 1000, 1), 80, 400)], atol=1e-2)
    assert "cannot take frames of 9 samples" in model.error(noise(1, 8, 1), 1, 9)
