import pytest

import eddyc
from python.models import AFFINE, COUNTER
from support.models import build, ramp


@pytest.fixture(scope="session")
def affine_library(tmp_path_factory):
    path = tmp_path_factory.mktemp("affine") / "affine.so"
    eddyc.compile(build(AFFINE, w=ramp(3, 4)), path, name="affine")
    return path


@pytest.fixture
def affine(affine_library):
    return eddyc.load(affine_library)


@pytest.fixture(scope="session")
def counter_library(tmp_path_factory):
    path = tmp_path_factory.mktemp("counter") / "counter.so"
    eddyc.compile(build(COUNTER), path)
    return path
