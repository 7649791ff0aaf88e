"""Times eddyc beside its peers, with every engine's outputs checked."""

import argparse
import os
import sys
from pathlib import Path

from bench import chart, floor, half, portable, report, scaling
from bench.data import data_sets
from bench.measure import Eddyc, Engine, Peer, measure
from bench.peers import OPENERS

BUILD = Path(__file__).resolve().parents[2] / "build"
EDDYC = BUILD / "bin/eddyc"


def positive(text: str) -> int:
    if (number := int(text)) < 1:
        raise ValueError(text)
    return number


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="tools/dev bench", description=__doc__)
    add = parser.add_argument
    add(
        "models",
        nargs="*",
        metavar="MODEL",
        help="a workload's name, or a folder with model.onnx and test_data_set_N (default: all)",
    )
    add("--peers", nargs="*", choices=OPENERS, default=["onnxruntime"], help="default: onnxruntime")
    cores = len(os.sched_getaffinity(0))
    add("--threads", nargs="+", type=positive, default=[1, cores], help="default: 1 and all cores")
    add("--rounds", type=positive, default=5, help="turns that each engine gets (default: 5)")
    add("--json", type=Path, default=BUILD / "bench.json", help="default: build/bench.json")
    add("--chart", type=Path, help="an SVG file for the speed-ups over the first peer")
    add("--half", action="store_true", help="compare instead `--precision fp16` with the default")
    add("--portable", action="store_true", help="compare instead the default with `--cpu native`")
    add("--scaling", action="store_true", help="measure instead how costs grow with a model's size")
    add("--overhead", action="store_true", help="measure instead the cost of a call from Python")
    add("--export-only", action="store_true", help="stop after writing build/workloads")
    return parser


def find_cases(models: list[str], parser: argparse.ArgumentParser) -> list[Path]:
    folders = {model: Path(model).resolve() for model in models if data_sets(Path(model))}
    if models and folders.keys() == set(models):
        return list(folders.values())

    from bench.workloads import export  # Imports PyTorch, which folders do not need.

    if unknown := [m for m in models if m not in folders and m not in export.WRITERS]:
        parser.error(
            f"{unknown[0]} is neither a folder with a test_data_set_N nor one of: "
            + ", ".join(export.WRITERS)
        )
    return [
        folders.get(model) or export.ensure_exported(model, BUILD / "workloads")
        for model in models or export.WRITERS
    ]


def main() -> int:
    parser = make_parser()
    args = parser.parse_args()
    if args.chart and not args.peers:
        parser.error("--chart needs a peer")
    if args.scaling:
        print(scaling.to_markdown(EDDYC))
        return 0
    if args.overhead:
        from bench import overhead  # Imports the eddyc package, which the rest does not need.

        print(overhead.to_markdown(args.rounds))
        return 0
    cases = find_cases(args.models, parser)
    if args.export_only:
        return 0

    if args.half or args.portable:
        print((half if args.half else portable).to_markdown(EDDYC, cases, args.rounds))
        return 0
    engines: list[Engine] = [Eddyc(EDDYC), *map(Peer, dict.fromkeys(args.peers))]
    thread_counts = sorted(set(args.threads))
    results: report.Results = {}
    floors = {}
    probe = floor.build_probe(BUILD)
    for case in cases:
        print(f"timing {case.name}", file=sys.stderr)
        label = str(case) if case.name in results else case.name
        products = list(floor.products(case)) if 1 in thread_counts else []
        before = floor.measure_floor(products, probe)
        results[label] = measure(case, engines, thread_counts, args.rounds)
        if products:  # A shared machine's speed drifts, so it is probed twice.
            floors[label] = min(before, floor.measure_floor(products, probe), key=lambda f: f.us)

    compilers = [engine.name for engine in engines if engine.ahead_of_time]
    print(report.to_markdown(results, floors, thread_counts, compilers))
    args.json.write_text(report.to_json(results, floors))
    if args.chart:
        args.chart.write_text(chart.to_svg(results, args.peers[0], thread_counts))
    return int(any(row[Eddyc.name].failure for row in results.values()))


if __name__ == "__main__":
    sys.exit(main())
