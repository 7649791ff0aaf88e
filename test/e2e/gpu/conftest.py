import pytest

from operators.harness import Nodes
from support import gpu


@pytest.fixture(autouse=True)
def driver_gets_everything_back():
    held = gpu.counters()["held"]
    yield
    assert gpu.counters()["held"] == held


@pytest.fixture(params=gpu.MODES, scope="module")
def mode(request):
    return request.param


@pytest.fixture(params=["host", "host:all"], ids=["usual", "plain"])
def nodes(request, tmp_path):
    """As in the operator tests."""

    def compile_nodes(*args, flags=(), **options):
        return Nodes(tmp_path, *args, flags=[*gpu.flags(request.param), *flags], **options)

    return compile_nodes
