"""Packs libraries for both control modes, their data and a runner that needs no LLVM."""

import argparse
import platform
import shutil
import subprocess
from pathlib import Path

import numpy as np

from bench.data import data_sets, load_tensors
from gpu_kit.run import HALF, MODES

TOOLS = Path(__file__).resolve().parents[1]
BUILD = TOOLS.parent / "build"
MOST_BYTES = 60_000_000
BASELINE_CPU = "x86-64" if platform.machine() == "x86_64" else "generic"
# The last is there for the tensor cores.
DEFAULT_MODELS = [
    *("silero_vad", "lstm_loop", "nas_cell_loop", "seq2seq_greedy", "gpt_decode", "beam_search"),
    *("moe_route", "skipnet", "cond_dynamo", "cg_solver", "nms_loop", "scalar_loop"),
    "mobilenet_v2" + HALF,
]


def pack_model(case: Path, folder: Path, flags: list[str]) -> None:
    folder.mkdir(parents=True)
    precision = "fp16" if folder.name.endswith(HALF) else "fp32"
    for mode in MODES:
        files = case / "model.onnx", "-o", folder / f"{mode}.so", "--weights", folder / "weights"
        device = "--device", "cuda", "--gpu-control", mode, "--cpu", BASELINE_CPU
        command = [BUILD / "bin/eddyc", "compile", *files, *device, "--precision", precision]
        subprocess.run([*map(str, command), *flags], check=True, stdout=subprocess.DEVNULL)
    for data in data_sets(case):
        for kind in "input", "output":
            np.savez(folder / f"{data.name}.{kind}.npz", *load_tensors(data, kind))


def main() -> None:
    from bench.workloads import FACTORIES, export  # Imports PyTorch, which is slow.

    parser = argparse.ArgumentParser(prog="tools/dev gpu-kit", description=__doc__)
    add = parser.add_argument
    add("models", nargs="*", help=f"workloads; NAME{HALF} is compiled with --precision fp16")
    add("--emulated", action="store_true", help="for the emulated driver, to try the kit itself")
    arguments = parser.parse_args()
    kit = BUILD / "gpu-kit"
    shutil.rmtree(kit, ignore_errors=True)
    for model in arguments.models or DEFAULT_MODELS:
        name = model.removesuffix(HALF)
        if name not in export.WRITERS:
            parser.error(f"{name} is not one of: {', '.join(export.WRITERS)}")
        case = export.ensure_exported(name, BUILD / "workloads")
        pack_model(case, kit / "models" / model, ["--embed-ir"] * arguments.emulated)
        # The peers build the other models again from their seeds, which halves the kit.
        if name not in FACTORIES:
            shutil.copy(case / "model.onnx", kit / "models" / model)
    for package in "bench", "gpu_kit":
        shutil.copytree(TOOLS / package, kit / package, ignore=shutil.ignore_patterns("*.pyc"))

    size = sum(file.stat().st_size for file in kit.rglob("*"))
    print(f"{kit}: {size / 1e6:.1f} MB. In a copy of it, run: python3 -m gpu_kit.run")
    if size > MOST_BYTES and not arguments.models:
        raise SystemExit(f"that is over the {MOST_BYTES / 1e6:.0f} MB that the kit may have")


if __name__ == "__main__":
    main()
