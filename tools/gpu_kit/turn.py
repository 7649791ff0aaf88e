"""Checks and times one engine. A fault spoils a process's CUDA context, so each gets its own."""

import argparse
import json
import statistics
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from gpu_kit.library import Array, Library
from gpu_kit.peers import Engine, open_onnxruntime, open_pytorch

# TorchScript optimises over its first calls.
WARM_UP_CALLS = 4


def load(file: Path) -> list[Array]:
    return list(np.load(file).values())


def check(engine: Engine, folder: Path, tolerance: float) -> None:
    for inputs in sorted(folder.glob("*.input.npz")):
        expected = load(inputs.with_name(inputs.name.replace(".input.", ".output.")))
        for k, (got, want) in enumerate(zip(engine(load(inputs)), expected, strict=True)):
            slack = tolerance * np.abs(want).max(initial=0) if want.dtype.kind == "f" else 0
            if got.shape != want.shape or not np.allclose(got, want, 0, slack):
                raise RuntimeError(f"output {k} for {inputs.name} is wrong")


def median_seconds(engine: Engine, inputs: Sequence[Array], duration: float) -> float:
    times: list[float] = []
    while len(times) <= WARM_UP_CALLS or sum(times[WARM_UP_CALLS:]) < duration:
        start = time.perf_counter()
        engine(inputs)
        times.append(time.perf_counter() - start)
    return statistics.median(times[WARM_UP_CALLS:])


def open_engine(name: str, folder: Path, device: str) -> Engine:
    if name == "onnxruntime":
        return open_onnxruntime(folder.name, device, folder / "model.onnx")
    if name in ("eager", "TorchScript"):
        return open_pytorch(folder.name, device, scripted=name != "eager")
    return Library(folder / f"{name}.so", len(load(min(folder.glob("*.output.npz")))))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, kind in ("folder", Path), ("engine", str), ("device", str):
        parser.add_argument(name, type=kind)
    parser.add_argument("tolerance", type=float, help="as a share of an output's largest magnitude")
    parser.add_argument("duration", type=float, help="of the timing; 0 only checks")
    arguments = parser.parse_args()
    start = time.perf_counter()
    engine = open_engine(arguments.engine, arguments.folder, arguments.device)
    check(engine, arguments.folder, arguments.tolerance)
    start_up = time.perf_counter() - start
    inputs = load(min(arguments.folder.glob("*.input.npz")))
    seconds = arguments.duration and median_seconds(engine, inputs, arguments.duration)
    print(json.dumps([start_up, seconds]))


if __name__ == "__main__":
    main()
