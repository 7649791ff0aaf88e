"""Fixtures of the end-to-end tests."""

import pytest

from support.eddyc import compile_model


@pytest.fixture
def compiled(tmp_path):
    """`compiled(model, *flags)` gives a `Library` in the test's own folder."""
    return lambda model, *flags: compile_model(model, tmp_path, *flags)


@pytest.fixture
def check(compiled):
    """`check(model, data_sets, formula=None)` compiles, runs and compares: see `Library.check`."""
    return lambda model, *args, **options: compiled(model).check(*args, **options)
