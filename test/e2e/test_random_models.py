"""A quick batch of the random models that `tools/dev fuzz` tries by the thousand."""

import pytest

from fuzz.cases import generate


@pytest.mark.parametrize("seed", range(60))
def test_random_model(seed, tmp_path):
    generate(seed).check(tmp_path)
