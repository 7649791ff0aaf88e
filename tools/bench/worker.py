"""Drives one peer from a process of its own, with the two verbs that eddyc's command line has.

A peer that crashes or hangs then takes nothing with it, and its idle threads cannot spin while
another engine is timed.

    worker.py PEER compile MODEL OUT
    worker.py PEER bench MODEL|OUT CASE THREADS
"""

import importlib
import json
import re
import statistics
import sys
import time
from pathlib import Path

from bench.data import check_outputs, data_sets, load_tensors
from bench.peers import COMPILERS, OPENERS, PACKAGES

WARM_UP_CALLS = 3
MIN_CALLS = 5
SECONDS = 0.5


def peak_resident_bytes() -> int:
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def bench(peer: str, model: Path, case: Path, threads: int) -> dict[str, float]:
    """Measures the first data set as `eddyc bench --json` does, and checks every one."""
    importlib.import_module(PACKAGES[peer])  # Loading the engine itself is not counted.
    Path("/proc/self/clear_refs").write_text("5")  # Lowers the peak to the present size.
    resident_before = peak_resident_bytes()
    inputs = load_tensors(data_sets(case)[0], "input")
    start = time.perf_counter()
    run = OPENERS[peer](model, threads)
    run(inputs)
    start_up = time.perf_counter() - start
    for _ in range(WARM_UP_CALLS):
        run(inputs)
    resident = peak_resident_bytes() - resident_before
    times: list[float] = []
    deadline = time.perf_counter() + SECONDS
    while (start := time.perf_counter()) < deadline or len(times) < MIN_CALLS:
        run(inputs)
        times.append(time.perf_counter() - start)
    for data in data_sets(case):
        check_outputs(run(load_tensors(data, "input")), load_tensors(data, "output"))
    return {
        "median_us": statistics.median(times) * 1e6,
        "start_up_us": start_up * 1e6,
        "resident_bytes": resident,
    }


def main() -> None:
    match sys.argv[1:]:
        case [peer, "compile", model, out]:
            COMPILERS[peer](Path(model), Path(out))
        case [peer, "bench", model, case, threads]:
            print(json.dumps(bench(peer, Path(model), Path(case), int(threads))))
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    try:
        main()
    except Exception as error:
        sys.exit(f"{type(error).__name__}: {error}")
