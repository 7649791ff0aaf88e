"""Programs in the .mlir input language."""

import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from support import native, values
from support.eddyc import eddyc

# The outputs of two runs are alive at once, so the pool is full after the third.
WARM_UP_RUNS = 3
REPEATED_RUNS = 5


def with_constants(text):
    """Defines `%c3` and `%c-1` as those `i64` values, in each function that only uses them."""

    def define(function):
        used = set(re.findall(r"%c(-?\d+)\b", function[2]))
        numbers = sorted(used - set(re.findall(r"%c(-?\d+) =", function[2])))
        return (
            function[1]
            + "".join(f" %c{n} = arith.constant {n} : i64" for n in numbers)
            + function[2]
        )

    return re.sub(r"^(func\.func .*? \{$)(.*?^\}$)", define, text, flags=re.DOTALL | re.MULTILINE)


def as_value(value):
    """Python's own floats are f32."""
    if isinstance(value, list):
        return [as_value(item) for item in value]
    return np.asarray(value, np.float32 if type(value) is float else None)


@dataclass(frozen=True)
class Program:
    path: Path

    def context(self, **options):
        return native.Context(self.path, **options)

    def check(self, data_sets, formula, **options):
        """Compares with `formula` on one and two threads. Repeated runs must not allocate."""
        for threads in (1, 2):
            with self.context(threads=threads, **options) as context:
                for data_set in data_sets:
                    want = formula(*data_set)
                    want = as_value(list(want) if isinstance(want, tuple) else [want])
                    counts = []
                    for _ in range(WARM_UP_RUNS + REPEATED_RUNS):
                        got = context.run(*as_value(list(data_set)))
                        values.assert_same(got, want, where=f"output for {data_set}")
                        counts.append(context.allocations)
                    assert counts[-1] == counts[WARM_UP_RUNS - 1], f"{data_set} leaks"

    def fails(self, inputs, message, status=native.NODE_FAILED, **options):
        with self.context(**options) as context, pytest.raises(native.RunError) as error:
            context.run(*as_value(list(inputs)))
        assert error.value.status == status
        assert re.search(message, str(error.value)), error.value


def compile_program(text, folder, *flags):
    # A process loads each path once, so every library gets its own.
    source = Path(tempfile.mkdtemp(dir=folder)) / "program.mlir"
    source.write_text(with_constants(text))
    eddyc("compile", source, "-o", source.with_suffix(".so"), *flags)
    return Program(source.with_suffix(".so"))
