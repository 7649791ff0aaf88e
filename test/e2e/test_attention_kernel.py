"""Attention that exporters write as separate nodes becomes one kernel, with the same results."""

import numpy as np
import pytest

from support import gpu
from support.eddyc import text_after
from support.models import build, noise

INPUTS = """float[B, 4, S, 16] q, float[B, 4, T, 16] k, float[B, 4, T, 24] v,
    float[B, 1, S, T] mask"""
PRODUCT = "keys = Transpose <perm = [0, 1, 3, 2]> (k)  dots = MatMul (q, keys)"
LOWEST = np.finfo(np.float32).min
FORMS = {
    "eager": f"""{PRODUCT}  scaled = Div (dots, two_f)  scores = Add (scaled, mask)
        shares = Softmax (scores)  y = MatMul (shares, v)""",
    "scaled dot product": """keys = Transpose <perm = [0, 1, 3, 2]> (k)
        left = Mul (q, half_f)  right = Mul (keys, half_f)  dots = MatMul (left, right)
        scores = Add (dots, mask)  plain = Softmax (scores)  lost = IsNaN (plain)
        shares = Where (lost, zero_f, plain)  y = MatMul (shares, v)""",
    "filled": f"""{PRODUCT}  hidden = Less (mask, zero_f)  scores = Where (hidden, mask, dots)
        shares = Softmax (scores)  y = MatMul (shares, v)""",
    "spelled out": f"""{PRODUCT}  scores = Add (dots, mask)  peaks = ReduceMax (scores, vec_neg1)
        shifted = Sub (scores, peaks)  powers = Exp (shifted)
        totals = ReduceSum (powers, vec_neg1)  shares = Div (powers, totals)
        y = MatMul (shares, v)""",
    "einsum": """dots = Einsum <equation = "bhsd,bhtd->bhst"> (q, k)  shares = Softmax (dots)
        more = Slice (k, vec0, eight, vec3)  values = Concat <axis = 3> (k, more)
        mixed = Einsum <equation = "bhst,bhtd->bshd"> (shares, values)
        y = Transpose <perm = [0, 2, 1, 3]> (mixed)""",
    "repeated heads": """some = Slice (k, vec0, vec2, vec1)  split = Unsqueeze (some, vec2)
        twice = Expand (split, repeats)  shape = Shape (k)  repeated = Reshape (twice, shape)
        keys = Transpose <perm = [0, 1, 3, 2]> (repeated)  dots = MatMul (q, keys)
        scores = Add (dots, mask)  shares = Softmax (scores)  y = MatMul (shares, v)""",
}


def attention(nodes, outputs=""):
    text = f"({INPUTS}) => (float[B, 4, S, 24] y{outputs}) {{ {nodes} }}"
    return build(text, repeats=np.array([1, 1, 2, 1, 1]), eight=np.array([8]), vec3=np.array([3]))


def data_set(rows, keys, hidden):
    """A causal mask with a window. The second sequence is padded on the left."""
    distance = np.arange(keys - rows, keys)[:, None] - np.arange(keys)
    seen = np.stack([(distance >= 0) & (distance < 70)] * 2)[:, None]
    seen[1, ..., : keys // 2] = False
    operands = [(rows, 16), (keys, 16), (keys, 24)]
    return *(noise(2, 4, *shape, seed=k) for k, shape in enumerate(operands)), np.where(
        seen, 0, hidden
    )


@pytest.mark.parametrize("form", FORMS)
def test_forms(compiled, form):
    library = compiled(attention(FORMS[form]))
    sizes = [(1, 1), (1, 201), (5, 38), (16, 16), (150, 163)]
    data_sets = [data_set(*size, hidden) for size in sizes for hidden in (LOWEST, -np.inf)]
    library.check(data_sets)
    alone, shared = (library.run(*data_sets[-2], threads=threads)[0] for threads in (1, 3))
    assert np.array_equal(alone, shared)
    if not gpu.SWEEP_MODE:
        kernels = text_after("kernels", library)
        assert (kernels.count("kernel.attention"), kernels.count("kernel.contraction")) == (1, 0)


def test_a_row_that_is_not_finite_spoils_only_itself(compiled):
    library = compiled(attention(FORMS["eager"]))
    for rows in (3, 40):
        q, k, v, mask = data_set(rows, 60, LOWEST)
        q[0, 1, 2, 3], mask[1, 0, 1, 59] = np.nan, np.inf
        library.check([(q, k, v, mask)])


def test_no_keys_give_zeros(compiled):
    library = compiled(attention(FORMS["eager"]))
    for rows in (2, 40):
        assert np.array_equal(
            library.run(*data_set(rows, 0, LOWEST))[0], np.zeros((2, 4, rows, 24))
        )


def test_weights_that_are_also_an_output(check):
    check(attention(FORMS["eager"], ", float[B, 4, S, T] shares"), [data_set(20, 30, LOWEST)])


def test_hidden_keys_are_not_read(compiled):
    if gpu.SWEEP_MODE:
        pytest.skip("a GPU reads them")
    library = compiled(attention(FORMS["eager"]))
    for rows in (1, 40):
        q, k, v, mask = data_set(rows, 400, -np.inf)
        want = library.run(q, k, v, mask)[0]
        v[:, :, :190] = np.nan
        assert np.array_equal(library.run(q, k, v, mask)[0], want)
