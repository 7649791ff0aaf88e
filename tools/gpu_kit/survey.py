"""Checks models on the emulated GPU and with NVIDIA's assembler, and tabulates what they show."""

import argparse
import ctypes as c
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from bench import report
from bench.data import check_outputs, data_sets, load_tensors
from gpu_kit.library import Library
from gpu_kit.pack import BUILD, EDDYC, LIBRARIES
from models.__main__ import fetch
from models.catalogue import MODELS

PUBLISHED = ["minilm", "minilm_quantised", "minilm_fused", "minilm_fused_int8", "minilm_q4"]
PUBLISHED += ["resnet50_qdq", "resnet50_qoperator", "smollm2_int4"]
ARCHITECTURES = "sm_80", "sm_90"
MODES = {"Default": "default", "Host mode": "host", "Graph mode": "graph"}


def compile_for_gpu(case: Path, output: Path, *flags: str) -> Path:
    command = [EDDYC, "compile", case / "model.onnx", "-o", output, "--device=cuda", *flags]
    subprocess.run([*map(str, command)], check=True, stdout=subprocess.DEVNULL)
    return output


def calls_so_far() -> tuple[int, int]:
    driver = c.CDLL(str(BUILD / "emulated/libcuda.so.1"))
    driver.emulatedCounters.restype = c.POINTER(c.c_int64)
    _, kernels, graphs, waits = driver.emulatedCounters()[:4]
    return kernels + graphs, waits


def launches_and_waits(case: Path, library: Path) -> str:
    """In a second run on the smallest data set. The first sizes the heap."""
    data = min(data_sets(case), key=lambda data: sum(f.stat().st_size for f in data.iterdir()))
    inputs, expected = load_tensors(data, "input"), load_tensors(data, "output")
    compare = MODELS[case.name].compare if case.name in MODELS else check_outputs
    calls_so_far()  # Once it is loaded, a library that asks for the driver gets this one.
    run = Library(library, len(expected))
    run(inputs)
    before = calls_so_far()
    compare(run(inputs), expected)
    return ", ".join(str(now - then) for now, then in zip(calls_so_far(), before, strict=True))


def loops(ptx: str) -> Iterator[list[str]]:
    """The instructions from each label to a later branch to it."""
    instructions: list[str] = []
    labels: dict[str, int] = {}
    for line in map(str.strip, ptx.splitlines()):
        if line.endswith(":"):
            labels[line[:-1]] = len(instructions)
        elif re.match(r"(@\S+\s+)?[a-z]", line):
            instructions.append(line)
            if (branch := re.search(r"\bbra\S*\s+(\S+);", line)) and branch[1] in labels:
                yield instructions[labels[branch[1]] :]


def mma_share(ptx: str) -> str:
    """In the median kernel that has any, and there in the shortest loop that has them all."""
    found = []
    for kernel in ptx.split(".entry "):
        counts = [(sum("mma.sync" in x for x in loop), -len(loop)) for loop in loops(kernel)]
        if (best := max(counts, default=(0, 0)))[0]:
            found.append((best[0], -best[1]))
    found.sort(key=lambda counts: counts[0] / counts[1])
    return "{} of {}".format(*found[len(found) // 2]) if found else ""


def assemble(ptx: Path, architecture: str) -> float:
    """Returns the seconds that it takes."""
    command = ["ptxas", "-v", f"-arch={architecture}", str(ptx), "-o", f"{ptx}.cubin"]
    start = time.perf_counter()
    log = subprocess.run(command, check=True, capture_output=True, text=True).stderr
    if found := re.search(r"for ((?:run_|eddy_step_)\w+)\n.* [1-9]\d* bytes spill stores", log):
        raise SystemExit(f"{found[1]} spills registers for {architecture}")
    return time.perf_counter() - start


def survey(case: Path, folder: Path) -> dict[str, str]:
    row = {}
    for title, name in MODES.items():
        library = compile_for_gpu(case, folder / f"{name}.so", "--embed-ir", *LIBRARIES[name])
        row[title] = launches_and_waits(case, library)
    launched = compile_for_gpu(case, folder / "launched.ptx", "--emit=ptx")
    resident = compile_for_gpu(case, folder / "resident.ptx", "--emit=resident-ptx")
    seconds = [assemble(ptx, name) for ptx in (resident, launched) for name in ARCHITECTURES]
    halved = compile_for_gpu(case, folder / "halved.ptx", "--emit=ptx", "--precision=fp16")
    row["`mma` share"] = mma_share(launched.read_text())
    row["With `--precision fp16`"] = mma_share(halved.read_text())
    row["Seconds to assemble"] = f"{seconds[0]:.1f}"
    return row


def main() -> None:
    from bench.workloads import export  # Imports PyTorch, which is slow.

    parser = argparse.ArgumentParser(prog="tools/dev gpu-kit --survey", description=__doc__)
    parser.add_argument("models", nargs="*", default=[*export.WRITERS, *PUBLISHED])
    rows = {}
    for name in parser.parse_args().models:
        if name in MODELS:
            case = fetch(name, BUILD / "models")
        else:
            case = export.ensure_exported(name, BUILD / "workloads")
        with tempfile.TemporaryDirectory() as folder:
            rows[name] = survey(case, Path(folder))
        print(name, *rows[name].values(), sep=" | ", flush=True)
    print(report.table(f"Launches and waits, and ptxas on {report.processor()}", rows))


if __name__ == "__main__":
    main()
