"""Times published models as WebAssembly in node, beside onnxruntime-web."""

import argparse
import json
import sys
import tempfile
from pathlib import Path

import numpy as np

from bench import report, silero
from bench.__main__ import BUILD, EDDYC, positive
from bench.data import Array, data_sets, ensure_written, load_tensors
from bench.measure import Eddyc, Engine, call, measure
from models.__main__ import fetch
from models.catalogue import MODELS, Comparison, compare_closely

TURN = Path(__file__).with_name("wasm_turn.mjs")
PEER = BUILD / "web/node_modules/onnxruntime-web/dist/ort.node.min.mjs"


def take_turn(case: Path, compare: Comparison, module: Path, *model: Path) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)

        def write(array: Array, file: str) -> dict[str, object]:
            array.tofile(folder / file)
            return {"type": array.dtype.name, "dims": array.shape, "file": file}

        inputs = [
            [write(x, f"{data.name}.{k}") for k, x in enumerate(load_tensors(data, "input"))]
            for data in data_sets(case)
        ]
        (folder / "inputs.json").write_text(json.dumps(inputs))
        figures = call("node", TURN, module, folder, *model)
        outputs = json.loads((folder / "outputs.json").read_text())
        for data, listed in zip(data_sets(case), outputs, strict=True):
            got = [np.fromfile(folder / x["file"], x["type"]).reshape(x["dims"]) for x in listed]
            compare(got, load_tensors(data, "output"))
        return figures


class Compiled(Engine):
    name = Eddyc.name
    ahead_of_time = True

    def __init__(self, compare: Comparison) -> None:
        self.compare = compare

    def compile(self, model: Path, artifact: Path) -> None:
        call(EDDYC, "compile", model, "--target", "wasm32", "-o", artifact.with_suffix(".wasm"))

    def bench(self, artifact: Path, case: Path, threads: int) -> str:
        return take_turn(case, self.compare, artifact.with_suffix(".mjs"))


class Interpreted(Engine):
    name = "onnxruntime-web"
    ahead_of_time = False

    def __init__(self, compare: Comparison, module: Path) -> None:
        self.compare, self.module = compare, module

    def bench(self, artifact: Path, case: Path, threads: int) -> str:
        return take_turn(case, self.compare, self.module, artifact)


def main() -> int:
    parser = argparse.ArgumentParser(prog="tools/dev bench --wasm", description=__doc__)
    add, usual = parser.add_argument, ["silero", "minilm", "smollm2_int4"]
    add("names", nargs="*", default=usual, metavar="NAME", help=f"default: {' '.join(usual)}")
    add("--peer", type=Path, default=PEER, help="onnxruntime-web's module (default: from npm)")
    add("--rounds", type=positive, default=3, help="turns that each engine gets (default: 3)")
    args = parser.parse_args()
    if unknown := [name for name in args.names if name not in ("silero", *MODELS)]:
        parser.error(f"{unknown[0]} is not one of: silero, {', '.join(MODELS)}")
    if args.peer == PEER and not PEER.exists():
        call("npm", "install", "--prefix", BUILD / "web", "onnxruntime-web")

    results: report.Results = {}
    for name in args.names:
        print(f"timing {name}", file=sys.stderr)
        if name in MODELS:
            case, compare = fetch(name, BUILD / "models"), MODELS[name].compare
        else:
            case, compare = ensure_written(BUILD / "models" / name, silero.write), compare_closely
        engines = [Compiled(compare), Interpreted(compare, args.peer)]
        results[name] = measure(case, engines, [1], args.rounds)
    print(report.to_markdown(results, {}, [1], [Compiled.name]))
    return int(any(row[Compiled.name].failure for row in results.values()))


if __name__ == "__main__":
    sys.exit(main())
