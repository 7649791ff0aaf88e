"""Times engines on one model, in interleaved rounds, so that all of them meet the same noise."""

import itertools
import json
import statistics
import subprocess
import sys
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from bench.data import Array, WrongOutputError, check_outputs, data_sets, load_tensors
from bench.peers import COMPILERS

TIME_LIMIT_S = 600


class EngineError(Exception):
    pass


@dataclass
class Result:
    """One engine on one model."""

    compile_s: float | None = None
    # By thread count: each round's median time of a call.
    rounds_us: dict[int, list[float]] = field(default_factory=dict)
    # Of each round on the fewest threads.
    start_up_us: list[float] = field(default_factory=list)
    resident_bytes: list[float] = field(default_factory=list)
    failure: str | None = None

    def median_us(self, threads: int) -> float:
        return statistics.median(self.rounds_us[threads])

    def speed_up_over(self, peer: "Result", threads: int) -> float:
        pairs = zip(peer.rounds_us[threads], self.rounds_us[threads], strict=True)
        return statistics.median(theirs / ours for theirs, ours in pairs)


def call(*command: object) -> str:
    arguments = list(map(str, command))
    try:
        done = subprocess.run(
            arguments, capture_output=True, errors="replace", timeout=TIME_LIMIT_S
        )
    except subprocess.TimeoutExpired:
        raise EngineError(f"no answer in {TIME_LIMIT_S} s") from None
    if done.returncode != 0:
        raise EngineError(" ".join(done.stderr.split()) or f"exit status {done.returncode}")
    return done.stdout


def call_with_peak(*command: object) -> tuple[str, int]:
    """Also returns the most memory that the command had resident."""
    with tempfile.NamedTemporaryFile() as peak:
        text = call("/usr/bin/time", "--format=%M", "--output", peak.name, *command)
        return text, int(peak.read()) * 1024


def peak_bytes_of(*command: object) -> int:
    return call_with_peak(*command)[1]


class Engine(ABC):
    name: str
    ahead_of_time: bool

    def compile(self, model: Path, artifact: Path) -> None:
        """Called only if `ahead_of_time`."""
        raise NotImplementedError

    @abstractmethod
    def bench(self, artifact: Path, case: Path, threads: int) -> str:
        """Checks the outputs of every data set, and returns what `eddyc bench --json` does."""


class Eddyc(Engine):
    name = "eddyc"
    ahead_of_time = True

    def __init__(self, program: Path) -> None:
        self.program = program

    def compile(self, model: Path, artifact: Path) -> None:
        call(self.program, "compile", model, "-o", artifact)

    def compare(self, got: Sequence[Array], want: Sequence[Array]) -> None:
        check_outputs(got, want)

    def check(self, artifact: Path, case: Path, threads: int) -> None:
        common = (artifact, "--threads", threads, "--data")
        for data in data_sets(case):
            out = artifact.parent / data.name
            call(self.program, "run", *common, data, "--output-dir", out)
            self.compare(load_tensors(out, "output"), load_tensors(data, "output"))

    def bench(self, artifact: Path, case: Path, threads: int) -> str:
        self.check(artifact, case, threads)
        data = data_sets(case)[0]
        return call(self.program, "bench", artifact, "--threads", threads, "--data", data, "--json")


class Peer(Engine):
    def __init__(self, name: str) -> None:
        self.name = name
        self.ahead_of_time = name in COMPILERS
        self.worker = (sys.executable, "-m", "bench.worker", name)

    def compile(self, model: Path, artifact: Path) -> None:
        call(*self.worker, "compile", model, artifact)

    def bench(self, artifact: Path, case: Path, threads: int) -> str:
        return call(*self.worker, "bench", artifact, case, threads)


@contextmanager
def recording_failure(result: Result, step: str) -> Iterator[None]:
    try:
        yield
    except (EngineError, WrongOutputError) as error:
        result.failure = f"{step}: {error}"


def measure(
    case: Path, engines: Sequence[Engine], thread_counts: Sequence[int], rounds: int
) -> dict[str, Result]:
    model = case / "model.onnx"
    results = {engine.name: Result() for engine in engines}
    with tempfile.TemporaryDirectory() as scratch:
        artifacts = {e: Path(scratch, f"{e.name}.so") for e in engines if e.ahead_of_time}
        for engine, artifact in artifacts.items():
            with recording_failure(results[engine.name], "compiling"):
                start = time.perf_counter()
                engine.compile(model, artifact)
                results[engine.name].compile_s = time.perf_counter() - start
        for threads, _, engine in itertools.product(thread_counts, range(rounds), engines):
            result = results[engine.name]
            if result.failure is None:
                with recording_failure(result, "loading or running"):
                    report = json.loads(engine.bench(artifacts.get(engine, model), case, threads))
                    result.rounds_us.setdefault(threads, []).append(report["median_us"])
                    if threads == min(thread_counts):
                        result.start_up_us.append(report["start_up_us"])
                        result.resident_bytes.append(report["resident_bytes"])
    return results
