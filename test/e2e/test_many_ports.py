"""Models with hundreds of inputs and outputs, whose functions pass their values in memory."""

import ctypes as c
import os

import numpy as np
import pytest

from support import gpu, native
from support.eddyc import EDDYC
from support.models import build, ramp
from support.values import assert_same


def ports(name, count, declared="float[n]"):
    return ", ".join(f"{declared} {name}{k}" for k in range(count))


def each(count, node):
    return " ".join(node.format(k=k, next=(k + 1) % count) for k in range(count))


def peak_megabytes(count, folder):
    text = (
        f"({ports('x', count)}) => ({ports('y', count)}) {{ {each(count, 'y{k} = Neg (x{k})')} }}"
    )
    source = folder / f"{count}.onnx"
    source.write_bytes(build(text).SerializeToString())
    command = [EDDYC, "compile", source, "-o", source.with_suffix(".so")]
    _, status, usage = os.wait4(os.posix_spawn(EDDYC, command, os.environ), 0)
    assert status == 0
    return usage.ru_maxrss / 1024


def test_a_port_costs_little_memory_and_is_a_parameter_of_the_run_function(tmp_path):
    count = 500
    growth = peak_megabytes(count, tmp_path) - peak_megabytes(1, tmp_path)
    # A sanitizer holds on to freed memory.
    assert growth < 100 or "EDDYC_SANITIZE" in os.environ

    keep, arrays = [], [ramp(k % 7, seed=k) for k in range(count)]
    inputs = [native.lend(array, keep) for array in arrays]
    outputs = [native.Value() for _ in arrays]
    with native.Context(tmp_path / f"{count}.so") as context:
        assert context.library.model_run(context.handle, *map(c.byref, inputs + outputs)) == 0
        assert_same([native.copy_out(output) for output in outputs], [-x for x in arrays])


@pytest.mark.parametrize("flags", [[], gpu.flags("host")], ids=["cpu", "gpu"])
def test_a_wide_loop_passes_its_values_round(compiled, flags):
    count = 30
    names = ports("y", count, "")
    model = build(
        f"""(int64 trips, bool flag, {ports("x", count)}) => (bool flag, {ports("y", count)}) {{
        {names} = Loop (trips, yes, {ports("x", count, "")}) <
            body = b (int64 i, bool go, {ports("p", count)}) => (bool on, {ports("q", count)}) {{
                on = Identity (go)
                {each(count, "q{k} = Neg (p{next})")}
            }}>
    }}"""
    )
    arrays = [ramp(k % 3, seed=k) for k in range(count)]

    def formula(trips, flag, *xs):
        return flag, *(np.float32(-1) ** trips * xs[(k + trips) % count] for k in range(count))

    compiled(model, *flags).check([(0, True, *arrays), (3, False, *arrays)], formula)
