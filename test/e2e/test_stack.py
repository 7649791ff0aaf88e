"""The stack that a run needs, and what happens on a smaller one."""

from pathlib import Path

import pytest

from support import targets
from support.models import build

SOURCE = Path(__file__).parent / "programs/small_stack.c"
SQUARE = "(float[n, n] x) => (float[n, n] y) { y = MatMul (x, x) }"


@pytest.mark.parametrize("name", ["native", "emulated"])
def test_a_run_fits_the_stated_stack_or_stops_at_the_guard(tmp_path, name):
    target = targets.ALL[name]
    library = target.compile(build(SQUARE), tmp_path)
    program = target.build_program([SOURCE, library], tmp_path / "main")
    assert targets.stated(library, "stack_bytes") == 128 << 10
    assert target.output_of(program) == "ran"
    for kibibytes in 24, 32, 48:
        assert target.output_of(program, str(kibibytes << 10)) == "stopped at the guard"
