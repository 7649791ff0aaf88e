"""Checks every output in both control modes, and times them beside the peers that are installed."""

import argparse
import statistics
import textwrap
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from gpu_kit.library import Array, Library
from gpu_kit.peers import Engine, open_onnxruntime, open_pytorch

MODES = ("host", "graph")
HALF = ".fp16"
# As fractions of an output's largest magnitude.
TOLERANCE, HALF_TOLERANCE = 1e-4, 1e-2
# TorchScript optimises over its first calls.
WARM_UP_CALLS = 4


def load(file: Path) -> list[Array]:
    return list(np.load(file).values())


def check(engine: Engine, folder: Path) -> None:
    tolerance = HALF_TOLERANCE if folder.name.endswith(HALF) else TOLERANCE
    for inputs in sorted(folder.glob("*.input.npz")):
        expected = load(inputs.with_name(inputs.name.replace(".input.", ".output.")))
        for k, (got, want) in enumerate(zip(engine(load(inputs)), expected, strict=True)):
            slack = tolerance * np.abs(want).max(initial=0) if want.dtype.kind == "f" else 0
            if got.shape != want.shape or not np.allclose(got, want, 0, slack):
                raise RuntimeError(f"output {k} for {inputs.name} is wrong")


def median_us(engine: Engine, inputs: Sequence[Array], seconds: float) -> float:
    times: list[float] = []
    while len(times) <= WARM_UP_CALLS or sum(times[WARM_UP_CALLS:]) < seconds:
        start = time.perf_counter()
        engine(inputs)
        times.append(time.perf_counter() - start)
    return statistics.median(times[WARM_UP_CALLS:]) * 1e6


def openers(folder: Path, device: str) -> dict[str, Callable[[], Engine]]:
    name, onnx = folder.name.removesuffix(HALF), folder / "model.onnx"
    outputs = len(load(min(folder.glob("*.output.npz"))))
    found: dict[str, Callable[[], Engine]] = {
        mode: partial(Library, folder / f"{mode}.so", outputs) for mode in MODES
    }
    if not onnx.exists():
        found["eager"] = partial(open_pytorch, name, device, scripted=False)
        found["TorchScript"] = partial(open_pytorch, name, device, scripted=True)
    return found | {"onnxruntime": partial(open_onnxruntime, name, device, onnx)}


def report(folder: Path, device: str, seconds: float) -> bool:
    """Returns whether both modes are right."""
    print(folder.name, flush=True)
    times: dict[str, float] = {}
    for name, open_engine in openers(folder, device).items():
        try:
            engine = open_engine()
            check(engine, folder)
            times[name] = median_us(engine, load(min(folder.glob("*.input.npz"))), seconds)
            print(f"  {name:12}{times[name]:12.1f} us", flush=True)
        except Exception as error:
            print(f"  {name:12}{textwrap.shorten(f'{type(error).__name__}: {error}', 160)}")
    peers = [value for name, value in times.items() if name not in MODES]
    for mode in MODES:
        if peers and mode in times:
            print(f"  {mode} mode: {min(peers) / times[mode]:.2f}x the fastest peer")
    if all(mode in times for mode in MODES):
        print(f"  graph mode: {times['host'] / times['graph']:.2f}x the host mode")
        return True
    return False


def main() -> None:
    root = Path(__file__).resolve().parents[1] / "models"
    parser = argparse.ArgumentParser(prog="python3 -m gpu_kit.run", description=__doc__)
    add = parser.add_argument
    add("models", nargs="*", help="default: all")
    add("--seconds", type=float, default=0.5, help="to time each engine for (default: 0.5)")
    add("--peer-device", choices=["cuda", "cpu"], default="cuda", help="default: cuda")
    arguments = parser.parse_args()
    folders = [root / name for name in arguments.models] or sorted(root.iterdir())
    failed = [f.name for f in folders if not report(f, arguments.peer_device, arguments.seconds)]
    if failed:
        raise SystemExit(f"failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
