"""The benchmark's results, as Markdown and as JSON."""

import dataclasses
import json
import re
import textwrap
from collections.abc import Sequence
from pathlib import Path
from statistics import median

from bench.floor import Floor
from bench.measure import Eddyc, Result

# By model, then by engine.
Results = dict[str, dict[str, Result]]


def processor() -> str:
    found = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return found[1] if found else "unknown processor"


def table(title: str, cells: dict[str, dict[str, str]]) -> str:
    """`cells` is by model, then by column."""
    columns = list(next(iter(cells.values())))
    rows = [["Model", *columns], ["---", *["---:"] * len(columns)]]
    rows += [[model, *row.values()] for model, row in cells.items()]
    return f"### {title}\n\n" + "".join(f"| {' | '.join(row)} |\n" for row in rows)


def time_cell(result: Result, ours: Result, threads: int) -> str:
    if result.failure:
        return "failed"
    time = f"{result.median_us(threads):,.1f}"
    if result is ours or ours.failure:
        return time
    return f"{time} ({ours.speed_up_over(result, threads):.2f}x)"


def time_table(results: Results, threads: int) -> str:
    cells = {
        model: {name: time_cell(result, row[Eddyc.name], threads) for name, result in row.items()}
        for model, row in results.items()
    }
    plural = "s" if threads > 1 else ""
    return table(f"Microseconds a call on {threads} thread{plural} (eddyc's speed-up)", cells)


def footprint_table(results: Results) -> str:
    def cell(result: Result) -> str:
        if result.failure:
            return "failed"
        return (
            f"{median(result.start_up_us) / 1e3:,.1f} / {median(result.resident_bytes) / 1e6:.1f}"
        )

    cells = {model: {name: cell(row[name]) for name in row} for model, row in results.items()}
    return table("Milliseconds to load and run once / peak resident megabytes", cells)


def compile_table(results: Results, compilers: Sequence[str]) -> str:
    def cell(seconds: float | None) -> str:
        return "failed" if seconds is None else f"{seconds:.2f}"

    cells = {
        model: {name: cell(row[name].compile_s) for name in compilers}
        for model, row in results.items()
    }
    return table("Seconds to compile", cells)


def floor_table(results: Results, floors: dict[str, Floor]) -> str:
    def share(result: Result, floor: Floor) -> str:
        return "failed" if result.failure else f"{floor.us / min(result.rounds_us[1]):.0%}"

    cells = {
        model: {
            "Peak GFLOP/s": f"{floor.operations_per_s / 1e9:.0f}",
            "Working set, MB": f"{floor.working_set / 1e6:.2f}",
            "GB/s at that size": f"{floor.bytes_per_s / 1e9:.0f}",
            "Floor, us": f"{floor.us:,.1f}",
            "Share of eddyc's time": share(results[model][Eddyc.name], floor),
        }
        for model, floor in floors.items()
    }
    return table("The floor on one thread", cells)


def to_markdown(
    results: Results,
    floors: dict[str, Floor],
    thread_counts: Sequence[int],
    compilers: Sequence[str],
) -> str:
    parts = [f"Measured on {processor()}.\n"]
    parts += [time_table(results, threads) for threads in thread_counts]
    if floors:
        parts.append(floor_table(results, floors))
    parts += [footprint_table(results), compile_table(results, compilers)]
    failures = [
        f"- {name} on {model}, {textwrap.shorten(result.failure, 200)}\n"
        for model, row in results.items()
        for name, result in row.items()
        if result.failure
    ]
    if failures:
        parts.append("### Failures\n\n" + "".join(failures))
    return "\n".join(parts)


def to_json(results: Results, floors: dict[str, Floor]) -> str:
    report = {"processor": processor(), "models": results, "floors": floors}
    return json.dumps(report, default=dataclasses.asdict, indent=2) + "\n"
