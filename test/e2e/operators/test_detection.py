import numpy as np

from operators.harness import integers, noise, variants


def test_non_max_suppression(nodes):
    inputs = "float[B, N, 4] boxes, float[B, C, N] scores, int64[1] most, float[1] overlap"
    lines = [
        "NonMaxSuppression (boxes, scores, most, overlap)",
        "positive = Abs (boxes)",
        "NonMaxSuppression <center_point_box = 1> (positive, scores, most, overlap, half_f)",
    ]
    model = nodes(inputs, lines)
    cases = [(1, 1, 1, 0.5), (2, 65, 9, 0.3), (1, 300, 2**62, 0.6), (2, 9, 0, 0.0), (1, 0, 5, 1.0)]
    model.check(
        [(noise(b, n, 4), noise(b, 3, n).round(1), [most], [iou]) for b, n, most, iou in cases]
    )
    assert "between 0 and 1" in model.error(noise(1, 2, 4), noise(1, 1, 2), [1], [1.5])


def regions(count, size):
    corners = np.random.default_rng(count).uniform(-3, size, (count, 2, 2))
    return np.sort(corners, axis=1).reshape(count, 4)


def test_roi_align(nodes):
    lines = variants(
        'RoiAlign <mode = "{mode}", sampling_ratio = {ratio}, output_height = 2, output_width = 3, '
        'spatial_scale = 0.5, coordinate_transformation_mode = "{how}"> (x, rois, images)',
        2,
        mode=["avg", "max"],
        ratio=[0, 2],
        how=["half_pixel", "output_half_pixel"],
    )
    model = nodes("float[N, C, H, W] x, float[R, 4] rois, int64[R] images", lines, 16)
    sizes = [(1, 1), (17, 9), (8, 0)]
    model.check([(noise(2, c, 9, 12), regions(r, 28), integers(0, 2, r)) for c, r in sizes])
    assert "in image 1, but there are 1" in model.error(noise(1, 1, 2, 2), regions(1, 2), [1])


def test_max_roi_pool(nodes):
    line = "MaxRoiPool <pooled_shape = [2, 3], spatial_scale = 0.5> (x, rois)"
    rois = np.column_stack([integers(0, 2, 9), regions(9, 28)])
    model = nodes("float[N, C, H, W] x, float[R, 5] rois", [line], 16)
    model.check([(noise(2, c, 9, 12), rois) for c in (1, 17)])
