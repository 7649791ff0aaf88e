"""The stack that a run needs, and what happens on a smaller one."""

import re
from pathlib import Path

import pytest

from support import emulated
from support.c_programs import build_program
from support.installed import output_of
from support.models import build

SOURCE = Path(__file__).parent / "programs/small_stack.c"
SQUARE = "(float[n, n] x) => (float[n, n] y) { y = MatMul (x, x) }"


def stated_bytes(library):
    return int(re.search(r"model_stack_bytes = (\d+)", library.with_suffix(".h").read_text())[1])


@pytest.mark.parametrize("is_emulated", [False, True], ids=["native", emulated.ARCHITECTURE])
def test_a_run_fits_the_stated_stack_or_stops_at_the_guard(compiled, tmp_path, is_emulated):
    if is_emulated:
        library = compiled(build(SQUARE), "--target", emulated.TRIPLE).path
        program = emulated.build_program([SOURCE, library], tmp_path / "main", "-I", tmp_path)
        command = [*emulated.QEMU, program]
    else:
        library = compiled(build(SQUARE)).path
        command = [build_program([SOURCE], library)]
    assert stated_bytes(library) == 128 << 10
    assert output_of(*command) == "ran"
    for kibibytes in 24, 32, 48:
        assert output_of(*command, str(kibibytes << 10)) == "stopped at the guard"
