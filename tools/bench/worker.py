"""Drives one peer from a process of its own, with the two verbs that eddyc's command line has.

A peer that crashes or hangs then takes nothing with it, and its idle threads cannot spin while
another engine is timed.

    worker.py PEER compile MODEL OUT
    worker.py PEER bench MODEL|OUT CASE THREADS
"""

import json
import statistics
import sys
import time
from pathlib import Path

from bench.data import check_outputs, data_sets, load_tensors
from bench.peers import COMPILERS, OPENERS

WARM_UP_CALLS = 3
MIN_CALLS = 5
SECONDS = 0.5


def bench(peer: str, model: Path, case: Path, threads: int) -> float:
    """Checks every data set, then returns the median time of a call on the first."""
    run = OPENERS[peer](model, threads)
    for data in data_sets(case):
        check_outputs(run(load_tensors(data, "input")), load_tensors(data, "output"))
    inputs = load_tensors(data_sets(case)[0], "input")
    for _ in range(WARM_UP_CALLS):
        run(inputs)
    times: list[float] = []
    deadline = time.perf_counter() + SECONDS
    while (start := time.perf_counter()) < deadline or len(times) < MIN_CALLS:
        run(inputs)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def main() -> None:
    match sys.argv[1:]:
        case [peer, "compile", model, out]:
            COMPILERS[peer](Path(model), Path(out))
        case [peer, "bench", model, case, threads]:
            seconds = bench(peer, Path(model), Path(case), int(threads))
            print(json.dumps({"median_us": seconds * 1e6}))
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    try:
        main()
    except Exception as error:
        sys.exit(f"{type(error).__name__}: {error}")
