import pytest

from operators.harness import Nodes


@pytest.fixture
def nodes(tmp_path):
    """`nodes(inputs, lines, opset, **weights)` compiles a model: see `Nodes`."""
    return lambda *args, **options: Nodes(tmp_path, *args, **options)
