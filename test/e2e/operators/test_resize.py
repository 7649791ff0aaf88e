import numpy as np

from operators.harness import integers, noise, specification, variants

IMAGE = "float[N, C, H, W] x"
COORDINATES = [
    "half_pixel",
    "half_pixel_symmetric",
    "pytorch_half_pixel",
    "align_corners",
    "asymmetric",
]
TO_SIZES = 'Resize <axes = [2, 3], coordinate_transformation_mode = "{how}", {mode}> (x, , , sizes)'
RESIZINGS = [
    (noise(1, 2, 5, 7), [8, 17]),
    (noise(2, 1, 17, 65), [7, 9]),
    (noise(1, 3, 1, 9), [4, 2]),
]


def test_nearest(nodes):
    roundings = ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]
    modes = [f'nearest_mode = "{rounding}"' for rounding in roundings]
    model = nodes(f"{IMAGE}, int64[2] sizes", variants(TO_SIZES, 5, how=COORDINATES, mode=modes))
    model.check([(noise(1, 2, 4, 8), [16, 2]), (noise(2, 1, 5, 3), [9, 17]), RESIZINGS[2]])
    assert model.run(noise(0, 1, 2, 2), [3, 0])[0].shape == (0, 1, 3, 0)
    assert "cannot resize an empty axis" in model.error(noise(1, 1, 0, 2), [3, 3])
    assert "negative" in model.error(noise(1, 1, 2, 2), [-3, 3])


def test_interpolation(nodes):
    modes = [
        'mode = "linear"',
        'mode = "linear", antialias = 1',
        'mode = "cubic", exclude_outside = 1, cubic_coeff_a = -0.5',
        'mode = "cubic", antialias = 1',
    ]
    lines = variants(TO_SIZES, 5, how=COORDINATES, mode=modes)
    nodes(f"{IMAGE}, int64[2] sizes", lines).check(RESIZINGS)


def test_scales_at_run_time(nodes):
    model = nodes(f"{IMAGE}, float[4] s", ["Resize (x, , s)", 'Resize <mode = "linear"> (x, , s)'])
    model.check([(noise(2, 2, 10, 9), [1, 1, 0.7, 2]), (noise(1, 1, 3, 20), [1, 1, 2.5, 0.6])])
    assert "scale of axis 2 is not positive" in model.error(noise(1, 1, 2, 2), [1, 1, np.nan, 1])
    x = np.stack([np.full((1, 2, 2), np.nan), np.ones((1, 2, 2))])
    assert (model.run(x[::-1], [1, 1, 2, 2])[1][0] == 1).all(), "NaN crossed to another image"


def test_between_convolutions(nodes):
    """The image is channels-last there."""
    lines = ["a = Conv (x, w)", 'b = Resize <mode = "linear"> (a, , s)', "Conv (b, w)"]
    model = nodes(
        "float[1, 17, H, W] x", lines, w=noise(17, 17, 1, 1) / 4, s=np.float32([1, 1, 2, 1.5])
    )
    model.check([(noise(1, 17, 3, 9),)])


def test_crop(nodes):
    mode = 'coordinate_transformation_mode = "tf_crop_and_resize", extrapolation_value = 9.0'
    line = f'Resize <mode = "linear", axes = [3, 2], {mode}> (x, roi, , sizes)'
    model = nodes(f"{IMAGE}, int64[2] sizes, float[4] roi", [line])
    model.check([(*resizing, [0.2, -0.35, 1.3, 0.9]) for resizing in RESIZINGS])


def test_bytes_are_rounded_and_saturate(nodes):
    model = nodes("uint8[H, W] x", ['Resize <mode = "cubic"> (x, , s)'], s=np.float32([1.7, 3.1]))
    model.check([(integers(0, 2, 9, 17) * 255,)], specification)


def test_old_versions(nodes):
    scales = {"up": np.float32([1, 1, 2, 1.5]), "down": np.float32([1, 1, 0.6, 0.5])}
    images = [(noise(1, 2, 8, 17),)]
    nodes(IMAGE, ["Resize (x, down)", 'Resize <mode = "linear"> (x, up)'], 10, **scales).check(
        images
    )
    nodes(IMAGE, ["Upsample <scales = [1.0, 1.0, 3.0, 2.0]> (x)"], 7).check(images)


def test_grid_sample(nodes):
    lines = variants(
        'GridSample <mode = "{mode}", padding_mode = "{pad}", align_corners = {align}> (x, grid)',
        3,
        mode=["linear", "nearest", "cubic"],
        pad=["zeros", "border", "reflection"],
        align=[0, 1],
    )
    model = nodes(f"{IMAGE}, float[N, P, Q, 2] grid", lines)
    model.check([(noise(2, c, 5, 7), noise(2, 3, q, 2) * 2) for c, q in ((1, 17), (17, 2), (9, 0))])
    wild = np.reshape([np.nan, np.inf, -np.inf, 1e30, -1e30, 0], (1, 1, 3, 2))
    assert all(y.shape == (1, 2, 1, 3) for y in model.run(noise(1, 2, 1, 3), wild))
