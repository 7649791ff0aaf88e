import os

import pytest

from support import targets

IS_FULL = "EDDY_ALL_TARGETS" in os.environ


@pytest.fixture(params=targets.ALL if IS_FULL else targets.USUAL)
def target(request):
    return targets.ALL[request.param]
