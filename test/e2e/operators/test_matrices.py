import numpy as np
import pytest

from operators.harness import noise, specification, spiked
from support.eddyc import eddyc_error
from support.models import build


def test_einsum(nodes):
    equations = {
        "bij,bjk->bik": "a, b",
        "...ij, ...jk -> k...i": "a, b",
        "bij,bjk,kk->ib": "a, b, square",
        "kk": "square",
        "bij->j": "a",
        "bJi": "a",
        "bij,kl->li": "a, square",
    }
    lines = [f'Einsum <equation = "{e}"> ({operands})' for e, operands in equations.items()]
    model = nodes("float[B, I, J] a, float[B, J, K] b, float[K, K] square", lines)
    sizes = [(1, 1, 1, 1), (2, 7, 9, 17), (3, 16, 65, 8), (2, 3, 0, 4)]
    data = [(noise(b, i, j), noise(b, j, k), noise(k, k)) for b, i, j, k in sizes]
    model.check(data, specification, atol=1e-3)


def test_einsum_broadcasts_an_ellipsis_and_checks_labels(nodes):
    model = nodes("float[A, B, I] a, float[1, C, J] b", ['Einsum <equation = "...i,...i"> (a, b)'])
    model.check(
        [(spiked(2, 1, 9), noise(1, 5, 9)), (noise(2, 5, 9), noise(1, 1, 9))], specification
    )
    assert "label 'i' has the sizes 3 and 4" in model.error(noise(1, 1, 3), noise(1, 1, 4))


@pytest.mark.parametrize(
    ("equation", "message"),
    [
        ("ij,j", "2 terms for 1 inputs"),
        ("ijk", "does not suit a tensor of rank 2"),
        ("i.j", "must consist of letters"),
        ("ij->ii", "must occur there once"),
    ],
)
def test_malformed_einsum(tmp_path, equation, message):
    model = build(f'(float[2, 2] x) => (float y) {{ y = Einsum <equation = "{equation}"> (x) }}')
    (tmp_path / "model.onnx").write_bytes(model.SerializeToString())
    assert message in eddyc_error("compile", tmp_path / "model.onnx", "--emit", "import")


def test_determinants(nodes):
    needs_pivots = np.eye(5)[None, [3, 0, 1, 2, 4]]
    singular = np.array([[[0, 1, 2], [0, 3, 4], [0, 5, 7]]])
    data = [noise(3, n, n) for n in (0, 1, 2, 9, 17)] + [needs_pivots, singular, noise(0, 2, 2)]
    nodes("double[B, N, N] x", ["Det (x)"]).check([(x,) for x in data], specification, 1e-10, 0)
