"""Packs libraries for the GPU, their data and a runner that needs no LLVM."""

import argparse
import dataclasses
import filecmp
import json
import platform
import shutil
import subprocess
import tarfile
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from bench import floor
from bench.data import data_sets, ensure_written, load_tensors
from gpu_kit import published
from gpu_kit.probes import PROBES
from gpu_kit.run import BASELINE, PEER_PACKAGES, Entry
from models.__main__ import fetch

TOOLS = Path(__file__).resolve().parents[1]
BUILD = TOOLS.parent / "build"
EDDYC = BUILD / "bin/eddyc"
MOST_BYTES = 60_000_000
BASELINE_CPU = "x86-64" if platform.machine() == "x86_64" else "generic"
ENCODER, GENERATOR = "minilm", "smollm2_int4"
DEFAULT_MODELS = [
    *PROBES,
    *("silero_vad", "lstm_loop", "seq2seq_greedy", "gpt_decode", ENCODER, GENERATOR),
    *("nas_cell_loop", "beam_search", "moe_route", "skipnet", "cond_dynamo", "cg_solver"),
    *("nms_loop", "scalar_loop"),
]
LIBRARIES = {
    "default": [],
    "host": ["--gpu-plain=resident"],
    "graph": ["--gpu-plain=resident", "--gpu-control=graph"],
    BASELINE: ["--gpu-plain=all"],
}
TOLERANCE = 1e-4


def compile_libraries(source: Path, libraries: dict[str, list[str]], folder: Path) -> None:
    first = None
    for name, flags in libraries.items():
        weights = folder / f"{name}.weights"
        files = source, "-o", folder / f"{name}.so", "--weights", weights
        command = [EDDYC, "compile", *files, "--device=cuda", "--cpu", BASELINE_CPU, *flags]
        subprocess.run([*map(str, command)], check=True, stdout=subprocess.DEVNULL)
        # The archive stores linked files once.
        if first and filecmp.cmp(first, weights, shallow=False):
            weights.unlink()
            weights.hardlink_to(first)
        first = first or weights


def pack(name: str, flags: list[str], folder: Path) -> Entry:
    """Fills `folder`, and writes beside it what is needed only for that."""
    draft, libraries, peers, most_seconds = folder.with_name("draft"), LIBRARIES, [], 60
    if name in PROBES:
        case, most_seconds = ensure_written(draft, PROBES[name].write), 20
        libraries = {"default": [], BASELINE: [f"--gpu-plain={PROBES[name].technique}"]}
    elif name == GENERATOR:
        write = partial(published.write_generator, EDDYC, fetch(name, BUILD / "models"))
        case, most_seconds = ensure_written(draft, write), 120
        flags = flags + published.BINDINGS
    elif name == ENCODER:
        write = partial(published.write_encoder, fetch(name, BUILD / "models"))
        case, peers = ensure_written(draft, write), ["onnxruntime"]
        shutil.copy(case / "model.onnx", folder)
    else:
        from bench.workloads import FACTORIES, export  # Imports PyTorch, which is slow.

        if name not in export.WRITERS:
            raise SystemExit(f"{name} is not one of: {', '.join([*PROBES, *export.WRITERS])}")
        case, peers = export.ensure_exported(name, BUILD / "workloads"), list(PEER_PACKAGES)
        # The peers build the other models again from their seeds, which halves the kit.
        if name not in FACTORIES:
            peers = ["onnxruntime"]
            shutil.copy(case / "model.onnx", folder)

    source = case if name == GENERATOR else case / "model.onnx"
    compile_libraries(source, {key: own + flags for key, own in libraries.items()}, folder)
    for data in data_sets(case):
        for kind in "input", "output":
            np.savez(folder / f"{data.name}.{kind}.npz", *load_tensors(data, kind))
    return Entry(name, [*libraries], peers, TOLERANCE, bytes_read(case, folder), most_seconds)


def bytes_read(case: Path, folder: Path) -> int:
    if folder.name in PROBES:
        return 0
    if folder.name == GENERATOR:
        return (folder / "default.weights").stat().st_size * published.NEW_TOKENS
    return max(1, sum(product.size for product in floor.products(case)))


def main() -> None:
    parser = argparse.ArgumentParser(prog="tools/dev gpu-kit", description=__doc__)
    add = parser.add_argument
    add("models", nargs="*", help=f"default: {', '.join(DEFAULT_MODELS)}")
    add("--output", type=Path, default=BUILD / "gpu-kit", help="default: build/gpu-kit")
    add("--gpu-arch", metavar="NAME", help="the card's, to spare its driver the assembling")
    add("--emulated", action="store_true", help="for the emulated driver, to try the kit itself")
    arguments = parser.parse_args()
    flags = ["--embed-ir"] * arguments.emulated
    flags += [f"--gpu-arch={arguments.gpu_arch}"] if arguments.gpu_arch else []
    kit = arguments.output
    shutil.rmtree(kit / "models", ignore_errors=True)
    (kit / "models").mkdir(parents=True)
    entries = []
    for name in arguments.models or DEFAULT_MODELS:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch, name)
            folder.mkdir()
            entries.append(dataclasses.asdict(pack(name, flags, folder)))
            with tarfile.open(kit / "models" / f"{name}.tar.xz", "w:xz", preset=2) as archive:
                archive.add(folder, name)
    (kit / "manifest.json").write_text(json.dumps(entries, indent=1))
    for package in "bench", "gpu_kit":
        unwanted = shutil.ignore_patterns("*.pyc")
        shutil.copytree(TOOLS / package, kit / package, ignore=unwanted, dirs_exist_ok=True)

    size = sum(file.stat().st_size for file in kit.rglob("*"))
    print(f"{kit}: {size / 1e6:.1f} MB. In a copy of it, run: python3 -m gpu_kit.run")
    if size > MOST_BYTES and not arguments.models:
        raise SystemExit(f"that is over the {MOST_BYTES / 1e6:.0f} MB that the kit may have")


if __name__ == "__main__":
    main()
