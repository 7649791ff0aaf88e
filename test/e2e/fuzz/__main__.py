"""Checks eddyc on random models. Each that fails is saved with its data and the message."""

import argparse
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from fuzz.cases import generate
from support.eddyc import ROOT
from support.models import graphs


def try_seed(seed, failures):
    """Returns a line about the failure, or None."""
    case = generate(seed)
    try:
        with tempfile.TemporaryDirectory() as scratch:
            case.check(Path(scratch))
    except (AssertionError, subprocess.TimeoutExpired) as error:
        folder = failures / str(seed)
        case.save(folder)
        flags = " ".join(map(str, case.flags()))
        (folder / "failure.txt").write_text(f"eddyc compile {flags}\n{error}\n")
        nodes = sum(len(graph.node) for graph in graphs(case.model.graph))
        return f"seed {seed} ({nodes} nodes): {' '.join(str(error).split())[:200]}"
    return None


def main():
    parser = argparse.ArgumentParser(prog="tools/dev fuzz", description=__doc__)
    add = parser.add_argument
    add("--first", type=int, default=0, help="the first seed (default: 0)")
    add("--count", type=int, default=1000, help="how many seeds (default: 1000)")
    add("--jobs", type=int, default=len(os.sched_getaffinity(0)), help="default: one for each core")
    add("--failures", type=Path, default=ROOT / "build/fuzz", help="default: build/fuzz")
    args = parser.parse_args()

    failed = 0
    seeds = range(args.first, args.first + args.count)
    with ProcessPoolExecutor(args.jobs) as pool:
        for line in filter(None, pool.map(partial(try_seed, failures=args.failures), seeds)):
            print(line, flush=True)
            failed += 1
    where = f"; the others are in {args.failures}" if failed else ""
    print(f"{len(seeds) - failed} of {len(seeds)} models pass{where}")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
