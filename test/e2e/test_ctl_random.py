"""Random programs of branches, loops, recursion and partials. Set PROGRAMS to try more."""

import os

import pytest

from fuzz.programs import Source, TooLong
from support.mlir import compile_program


def ends_soon(source, inputs):
    try:
        source.run(*inputs)
    except TooLong:
        return False
    return True


@pytest.mark.parametrize("seed", range(int(os.environ.get("PROGRAMS", "20"))))
def test_random_program(tmp_path, seed):
    source = Source(seed)
    data_sets = [inputs for _ in range(8) if ends_soon(source, inputs := source.inputs())]
    assert data_sets
    flags = ["--shuffle-seed", seed] * (seed % 2)
    compile_program(source.text, tmp_path, *flags).check(data_sets, source.run)
