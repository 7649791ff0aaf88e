"""Compiles published models unedited, and compares their results and speed with onnxruntime's."""

import argparse
import importlib
import sys
import textwrap
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from bench import report
from bench.__main__ import BUILD, EDDYC, positive
from bench.data import ensure_written
from models.catalogue import MODELS, Model
from models.check import THREAD_COUNTS, Outcome, check
from models.voice import Voice

COLUMNS = (
    "Result on two inputs",
    "Speed-up on 1 and 2 threads",
    "MB: library, model",
    "MB resident: eddyc, onnxruntime",
    "To compile: seconds, MB",
)


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="tools/dev models", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help=f"of {', '.join(MODELS)} (default: all)")
    add("--cache", type=Path, default=BUILD / "models", help="default: build/models")
    add("--rounds", type=positive, default=3, help="turns that each engine gets (default: 3)")
    add("--say", nargs=2, metavar=("TEXT", "WAV"), help="only speak, with the Piper voice")
    return parser


def write(model: Model, folder: Path) -> None:
    getattr(importlib.import_module(f"models.sources.{model.source}"), model.writer)(folder)


def fetch(name: str, cache: Path) -> Path:
    # A process of its own keeps each framework's memory and threads away from the timings.
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(ensure_written, cache / name, partial(write, MODELS[name])).result()


def row_of(outcome: Outcome) -> dict[str, str]:
    cells = ["failed", "", "", "", ""]
    if not outcome.failure():
        ours, theirs = outcome.ours, outcome.theirs
        cells = [
            "; ".join(outcome.agreements),
            ", ".join(f"{ours.speed_up_over(theirs, count):.2f}x" for count in THREAD_COUNTS),
            f"{outcome.library_bytes / 1e6:.1f}, {outcome.model_bytes / 1e6:.1f}",
            ", ".join(f"{max(one.resident_bytes) / 1e6:.0f}" for one in (ours, theirs)),
            f"{ours.compile_s:.1f}, {outcome.peak_bytes / 1e6:.0f}",
        ]
    return dict(zip(COLUMNS, cells, strict=True))


def main() -> int:
    parser = make_parser()
    args = parser.parse_args()
    if unknown := [name for name in args.names if name not in MODELS]:
        parser.error(f"{unknown[0]} is not one of: {', '.join(MODELS)}")
    if args.say:
        Voice(fetch("piper", args.cache)).say(EDDYC, args.say[0], Path(args.say[1]))
        return 0

    outcomes: dict[str, Outcome] = {}
    for name in args.names or MODELS:
        print(f"checking {name}", file=sys.stderr)
        outcomes[name] = check(EDDYC, MODELS[name], fetch(name, args.cache), args.rounds)
    rows = {name: row_of(outcome) for name, outcome in outcomes.items()}
    print(report.table(f"Beside onnxruntime, on {report.processor()}", rows))
    failures = {name: text for name, outcome in outcomes.items() if (text := outcome.failure())}
    for name, text in failures.items():
        print(f"- {name}, {textwrap.shorten(text, 300)}")
    return int(bool(failures))


if __name__ == "__main__":
    sys.exit(main())
