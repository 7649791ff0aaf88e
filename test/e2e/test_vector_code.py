"""The CPU back end's fast paths, reached from whole models."""

import numpy as np
import pytest

from support.models import build, noise


@pytest.mark.parametrize(("height", "width", "pad"), [(16, 16, 1), (15, 18, 1), (19, 21, 0)])
def test_3x3_convolution_with_whole_and_partial_tiles(compiled, height, width, pad):
    text = f"""(float[N, 19, {height}, {width}] x) => (float[N, 24, H, W] y) {{
        c = Conv <pads = [{pad}, {pad}, {pad}, {pad}]> (x, w, b)
        y = Relu (c)
    }}"""
    library = compiled(build(text, w=noise(24, 19, 3, 3, seed=1) / 13, b=noise(24, seed=2)))
    for threads in (1, 2):
        images = [(noise(batch, 19, height, width),) for batch in (1, 3, 0)]
        library.check(images, threads=threads, rtol=1e-4, atol=1e-4)


def test_results_do_not_depend_on_the_thread_count(compiled):
    text = """(float[M, 200] x) => (float[M, M] y) {
        h = MatMul (x, w)
        t = Transpose (h)
        s = MatMul (h, t)
        y = Softmax (s)
    }"""
    library = compiled(build(text, w=noise(200, 700, seed=1) / 300))
    for rows in (1, 3, 7, 150):
        x = noise(rows, 200)
        library.check([(x,)])
        np.testing.assert_array_equal(library.run(x, threads=3)[0], library.run(x)[0])
