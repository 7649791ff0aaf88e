"""Compiles one model, compares its outputs and times it beside onnxruntime."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.data import Array
from bench.measure import (
    Eddyc,
    EngineError,
    Peer,
    Result,
    measure,
    peak_bytes_of,
    recording_failure,
)
from models.catalogue import Model

THREAD_COUNTS = [1, 2]
PEER = "onnxruntime"
# What compiling a large model may hold in memory, for each byte of its weights.
MEMORY_PER_BYTE = 2.25


class CheckedEddyc(Eddyc):
    """Compares as the model asks, and notes what compiling takes."""

    def __init__(self, program: Path, model: Model) -> None:
        super().__init__(program)
        self.model = model
        self.agreements: list[str] = []
        self.peak_bytes = self.library_bytes = 0

    def compile(self, model: Path, artifact: Path) -> None:
        weights = artifact.with_suffix(".weights")
        flags = ["--weights", weights] if self.model.is_large else []
        self.peak_bytes = peak_bytes_of(self.program, "compile", model, "-o", artifact, *flags)
        self.library_bytes = sum(file.stat().st_size for file in artifact.parent.glob("eddyc.*"))
        if self.model.is_large and self.peak_bytes > MEMORY_PER_BYTE * weights.stat().st_size:
            raise EngineError(f"it took {self.peak_bytes / 1e9:.1f} GB of memory")

    def compare(self, got: Sequence[Array], want: Sequence[Array]) -> None:
        self.agreements.append(self.model.compare(got, want))


@dataclass(frozen=True)
class Outcome:
    ours: Result
    theirs: Result
    # One for each data set.
    agreements: list[str]
    peak_bytes: int
    library_bytes: int
    model_bytes: int

    def failure(self) -> str | None:
        return self.ours.failure or (self.theirs.failure and f"{PEER}, {self.theirs.failure}")


def check_with_weights_inside(program: Path, case: Path, result: Result) -> None:
    with recording_failure(result, "without --weights"), tempfile.TemporaryDirectory() as scratch:
        plain, library = Eddyc(program), Path(scratch, "whole.so")
        plain.compile(case / "model.onnx", library)
        plain.check(library, case, threads=1)


def check(program: Path, model: Model, case: Path, rounds: int) -> Outcome:
    eddyc = CheckedEddyc(program, model)
    results = measure(case, [eddyc, Peer(PEER)], THREAD_COUNTS, rounds)
    if model.is_large:
        check_with_weights_inside(program, case, results[eddyc.name])
    stored = [file for file in case.iterdir() if file.is_file() and "token" not in file.name]
    sizes = eddyc.peak_bytes, eddyc.library_bytes, sum(file.stat().st_size for file in stored)
    return Outcome(results[eddyc.name], results[PEER], eddyc.agreements[:2], *sizes)
