"""What `--precision fp16` gains and what it costs."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from bench.data import Array
from bench.measure import Eddyc, call, measure
from bench.report import table


class HalfEddyc(Eddyc):
    """Records how far the outputs are off, where `Eddyc` would refuse them."""

    name = "fp16"
    error = 0.0
    decides_alike = True

    def compile(self, model: Path, artifact: Path) -> None:
        call(self.program, "compile", model, "-o", artifact, "--precision", "fp16")

    def compare(self, got: Sequence[Array], want: Sequence[Array]) -> None:
        for actual, expected in zip(got, want, strict=True):
            if actual.shape != expected.shape or expected.dtype.kind != "f":
                self.decides_alike &= np.array_equal(actual, expected)
            elif expected.any():
                relative = np.abs(actual - expected).max() / np.abs(expected).max()
                self.error = float(np.max([self.error, relative]))


def row(eddyc: Path, case: Path, rounds: int) -> dict[str, str]:
    half = HalfEddyc(eddyc)
    full, halved = measure(case, [Eddyc(eddyc), half], [1], rounds).values()
    failure = full.failure or halved.failure
    return {
        "Speed-up over fp32": failure or f"{halved.speed_up_over(full, 1):.2f}x",
        "Largest error": f"{half.error:.0e}",
        "Shapes and integers": "same" if half.decides_alike else "differ",
    }


def to_markdown(eddyc: Path, cases: Sequence[Path], rounds: int) -> str:
    cells = {case.name: row(eddyc, case, rounds) for case in cases}
    return table("Half-precision weights on one thread", cells)
