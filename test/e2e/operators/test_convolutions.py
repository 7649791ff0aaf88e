import numpy as np
import pytest

from operators.harness import noise, specification, spiked, variants


def test_transposed_in_one_dimension(nodes):
    template = "ConvTranspose <strides = [{stride}], {placing}> (x, {w}, b)"
    placings = ["pads = [1, 2]", "output_padding = [1]", 'auto_pad = "SAME_LOWER"']
    lines = variants(template, 4, stride=[2, 4], placing=placings, w=["w8", "w5"])
    lines += ["ConvTranspose <strides = [4], pads = [2, 2]> (x, w8)"]
    model = nodes("float[N, 5, L] x", lines, w8=noise(5, 17, 8), w5=noise(5, 17, 5), b=noise(17))
    model.check([(noise(n, 5, size),) for n, size in ((1, 1), (2, 7), (1, 65))])
    model.check([(spiked(1, 5, 9) ** 2,)])
    assert all(y.size == 0 for y in model.run(noise(0, 5, 3)))


@pytest.mark.parametrize("weights", ["constant", "input"])
def test_transposed_in_two_dimensions(nodes, weights):
    lines = [
        "ConvTranspose <strides = [2, 3], pads = [1, 0, 0, 2], group = 2> (x, w)",
        "ConvTranspose <strides = [2, 2], dilations = [2, 1], output_padding = [1, 0]> (x, w)",
    ]
    w = noise(6, 9, 4, 3)
    images = [noise(1, 6, 1, 2), noise(2, 6, 7, 9)]
    if weights == "constant":
        nodes("float[N, 6, H, W] x", lines, w=w).check([(x,) for x in images])
    else:
        nodes("float[N, 6, H, W] x, float[6, 9, 4, 3] w", lines).check([(x, w) for x in images])


def test_col2im(nodes):
    lines = ["Col2Im <strides = [2, 1], dilations = [1, 2], pads = [1, 0, 1, 1]> (x, image, block)"]
    model = nodes("float[N, C, L] x, int64[2] image, int64[2] block", lines)
    model.check([(noise(2, 12, 3 * 16), [5, 17], [3, 2]), (spiked(1, 3, 3 * 10), [4, 9], [1, 1])])
    assert "must have the shape" in model.error(noise(1, 6, 5), [5, 17], [3, 2])


def test_unpooling_undoes_pooling(nodes):
    window = "<kernel_shape = [2, 3], strides = [2, 3]>"
    lines = [f"y, at = MaxPool {window} (x)", f"MaxUnpool {window} (y, at)"]
    nodes("float[N, C, H, W] x", lines).check([(noise(2, 3, 4, 51),), (noise(1, 1, 2, 3),)])
    model = nodes("float[N, C, H, W] y, int64[N, C, H, W] at", lines[1:])
    assert "index 6 is out of range for size 6" in model.error([[[[1]]]], [[[[6]]]])


def test_windows(nodes):
    placings = ["pads = [1, 0, 0, 1]", 'auto_pad = "SAME_UPPER"', "dilations = [2, 1]"]
    lines = variants(
        "{op} <kernel_shape = [2, 3], strides = {strides}, {placing}> (x)",
        3,
        op=["MaxPool", "AveragePool"],
        strides=["[1, 1]", "[2, 3]"],
        placing=[f"{placing}, ceil_mode = {up}" for placing in placings for up in (0, 1)],
    )
    lines += variants(
        "Conv <strides = {strides}, {placing}> (x, w)",
        1,
        strides=["[1, 1]", "[2, 3]"],
        placing=placings,
    )
    model = nodes("float[N, 9, H, W] x", lines, w=noise(17, 9, 2, 3))
    model.check(
        [(noise(n, 9, h, w),) for n, h, w in ((1, 3, 3), (2, 8, 17), (1, 7, 65), (0, 4, 4))]
    )


def test_norm_pooling(nodes):
    lines = [
        "LpPool <kernel_shape = [3, 2], strides = [2, 1], pads = [1, 0, 1, 1]> (x)",
        "LpPool <kernel_shape = [2, 2], dilations = [1, 2], p = 3> (x)",
        "GlobalLpPool <p = 1> (x)",
        "GlobalAveragePool (x)",
    ]
    nodes("float[N, C, H, W] x", lines, 18).check([(noise(2, 3, 7, 17),), (spiked(1, 9, 2, 3),)])


def test_deformable(nodes):
    inputs = "float[N, 4, H, W] x, float[N, 24, P, Q] offset, float[N, 12, P, Q] mask"
    line = "DeformConv <group = 2, offset_group = 2, pads = [1, 0, 1, 0]> (x, w, offset, b, mask)"
    model = nodes(inputs, [line], w=noise(6, 2, 3, 2), b=noise(6))
    sizes = [(2, 3, 4), (1, 1, 10)]
    data = [
        (noise(n, 4, h, w), noise(n, 24, h, w - 1), noise(n, 12, h, w - 1)) for n, h, w in sizes
    ]
    model.check(data)
    x, offset, mask = data[0]
    (y,) = model.run(x, np.full_like(offset, np.inf), mask)
    np.testing.assert_array_equal(y, np.broadcast_to(noise(6, 1, 1), y.shape))


def test_causal_with_state(nodes):
    line = 'y, next = CausalConvWithState <activation = "silu"> (x, w, b, past)'
    model = nodes("float[N, 9, L] x, float[N, 9, 3] past", [line], 27, w=noise(9, 1, 4), b=noise(9))
    model.check([(noise(2, 9, size), noise(2, 9, 3)) for size in (1, 17)], specification)
