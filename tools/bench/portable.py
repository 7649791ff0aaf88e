"""What the default of `--cpu`, with code for several processors, costs beside `native`."""

from collections.abc import Sequence
from pathlib import Path

from bench.measure import Eddyc, call, measure
from bench.report import table


class NativeEddyc(Eddyc):
    name = "native"

    def compile(self, model: Path, artifact: Path) -> None:
        call(self.program, "compile", model, "-o", artifact, "--cpu", "native")


def row(eddyc: Path, case: Path, rounds: int) -> dict[str, str]:
    portable, native = measure(case, [Eddyc(eddyc), NativeEddyc(eddyc)], [1], rounds).values()
    if failure := portable.failure or native.failure:
        return {"Speed": failure, "Seconds to compile: portable, native": ""}
    return {
        "Speed": f"{min(native.rounds_us[1]) / min(portable.rounds_us[1]):.2f}x",
        "Seconds to compile: portable, native": f"{portable.compile_s:.1f}, {native.compile_s:.1f}",
    }


def to_markdown(eddyc: Path, cases: Sequence[Path], rounds: int) -> str:
    cells = {case.name: row(eddyc, case, rounds) for case in cases}
    return table("Portable code beside `--cpu native`, on one thread", cells)
