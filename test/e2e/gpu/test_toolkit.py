"""Checks against NVIDIA's own assembler and header, where its toolkit is installed."""

import re
import shutil
import subprocess
from pathlib import Path

import onnx
import pytest

from generators import tiny
from gpu import models
from gpu.test_kernels import CONVOLUTIONS, FILTERS
from support import gpu, native, values
from support.eddyc import ROOT, eddyc
from support.models import build
from support.reference import onnxruntime_formula

PTXAS = shutil.which("ptxas")
pytestmark = pytest.mark.skipif(not PTXAS, reason="the CUDA toolkit is not installed")


def layers():
    named = [line if "=" in line[:3] else f"y{k} = {line}" for k, line in enumerate(CONVOLUTIONS)]
    return build(
        f"""(float[N, 5, H, 9] x, double[M, M] z)
        => (float[?, ?, ?, ?] y2, float[?, ?, ?, ?] y3, double[M, 2] best, double[M, M] wave) {{
        {" ".join(named)}
        square = MatMul(z, z)
        best, where = TopK(square, vec2)
        wave = Sin(z)
        }}""",
        **FILTERS,
    )


@pytest.mark.parametrize(
    ("model", "architecture", "flags"),
    [
        (models.lstm_loop, "sm_80", ["--gpu-control", "graph"]),
        (models.greedy_decoder, "sm_90", []),
        (models.silero_vad, "sm_80", []),
        (layers, "sm_80", ["--precision", "fp16"]),
        (layers, "sm_90", ["--gpu-control", "graph", "--precision", "tf32"]),
        (tiny.grouped, "sm_90", []),
    ],
)
def test_the_ptx_assembles_without_spills(tmp_path, model, architecture, flags):
    source, ptx = tmp_path / "model.onnx", tmp_path / "model.ptx"
    onnx.save(model(), source)
    device = "--device", "cuda", "--gpu-arch", architecture
    for stage in "ptx", "resident-ptx":
        eddyc("compile", source, "--emit", stage, "-o", ptx, *device, *flags)
        command = [PTXAS, "-v", f"-arch={architecture}", ptx, "-o", tmp_path / "model.cubin"]
        report = subprocess.run(command, check=True, capture_output=True, text=True).stderr
        pattern = r"properties for ((?:run_|eddy_step_)\w+)\n.* (\d+) bytes spill stores"
        spills = dict(re.findall(pattern, report))
        assert any(re.search("matmul|conv", kernel) for kernel in spills)
        assert set(spills.values()) == {"0"}, spills


def test_machine_code_comes_first_and_ptx_after_it(compiled):
    inputs = models.lstm_inputs(2)
    for flags, cubins in ([], 0), (["--gpu-arch", "sm_80"], 1):
        library = compiled(models.lstm_loop(), *gpu.flags("host"), *flags)
        path = library.path.rename(library.path.with_stem(f"with{cubins}"))
        before = gpu.counters()["cubins"]
        with native.Context(path) as context:
            values.assert_same(context.run(*inputs), onnxruntime_formula(library.model)(*inputs))
        assert gpu.counters()["cubins"] - before == cubins


def test_our_declarations_match_the_header():
    include = Path(PTXAS).resolve().parents[1] / "include"
    source = ROOT / "test/gpu/check_driver.cc"
    command = ["clang++-22", "-std=c++20", "-fsyntax-only", "-I", ROOT, "-isystem", include, source]
    subprocess.run(command, check=True)
