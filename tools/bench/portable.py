"""What the default of `--cpu`, with code for several processors, costs beside `native`."""

from collections.abc import Sequence
from pathlib import Path

from bench.measure import Eddyc, call, measure
from bench.report import table

COLUMNS = "Speed", "Seconds to compile: portable, native"


class NativeEddyc(Eddyc):
    name = "native"

    def compile(self, model: Path, artifact: Path) -> None:
        call(self.program, "compile", model, "-o", artifact, "--cpu", "native")


def row(eddyc: Path, case: Path, rounds: int) -> dict[str, str]:
    """Each round compiles anew, as the pages that a file happens to get can cost it a fifth."""
    engines = [Eddyc(eddyc), NativeEddyc(eddyc)]
    turns = [measure(case, engines, [1], 1).values() for _ in range(rounds)]
    failures = [result.failure for turn in turns for result in turn if result.failure]
    if failures:
        return dict(zip(COLUMNS, [failures[0], ""], strict=True))
    by_engine = list(zip(*turns, strict=True))
    portable, native = (min(result.median_us(1) for result in own) for own in by_engine)
    seconds = ", ".join(f"{min(result.compile_s for result in own):.1f}" for own in by_engine)
    return dict(zip(COLUMNS, [f"{native / portable:.2f}x", seconds], strict=True))


def to_markdown(eddyc: Path, cases: Sequence[Path], rounds: int) -> str:
    cells = {case.name: row(eddyc, case, rounds) for case in cases}
    return table("Portable code beside `--cpu native`, on one thread", cells)
