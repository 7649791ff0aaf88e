"""Fixtures of the end-to-end tests."""

import pytest

from support.eddyc import compile_model
from support.mlir import compile_program


def pytest_addoption(parser):
    parser.addoption("--every", type=int, default=1, metavar="N", help="run each Nth test only")


def pytest_collection_modifyitems(config, items):
    items[:] = items[:: config.getoption("every")]


@pytest.fixture(scope="session", autouse=True)
def own_compile_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EDDYC_CACHE_DIR", str(tmp_path_factory.mktemp("compile_cache")))
        patch.delenv("EDDYC_CACHE_MB", raising=False)
        yield


@pytest.fixture
def compiled(tmp_path):
    """`compiled(model, *flags)` gives a `Library` in the test's own folder."""
    return lambda model, *flags: compile_model(model, tmp_path, *flags)


@pytest.fixture
def check(compiled):
    """`check(model, data_sets, formula=None)` compiles, runs and compares: see `Library.check`."""
    return lambda model, *args, **options: compiled(model).check(*args, **options)


@pytest.fixture(params=[None, 1, 2], ids=["planned", "shuffled1", "shuffled2"])
def schedule_flags(request):
    """Runs a test as planned, and again with the actors in other allowed orders."""
    return [] if request.param is None else ["--shuffle-seed", request.param]


@pytest.fixture
def program(tmp_path, schedule_flags):
    """`program(text)` compiles .mlir text to a `Program`, under each schedule."""
    return lambda text: compile_program(text, tmp_path, *schedule_flags)


@pytest.fixture
def check_schedules(schedule_flags, compiled):
    """Like `check`, on one and two threads, under each schedule."""

    def check_all(model, data_sets, formula=None):
        library = compiled(model, *schedule_flags)
        for threads in (1, 2):
            library.check(data_sets, formula, threads)

    return check_all
