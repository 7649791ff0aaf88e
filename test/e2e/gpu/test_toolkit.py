"""Checks against NVIDIA's own assembler and header, where its toolkit is installed."""

import re
import shutil
import subprocess
from pathlib import Path

import onnx
import pytest

from gpu import models
from gpu.test_kernels import CONVOLUTIONS, FILTERS
from support.eddyc import ROOT, eddyc
from support.models import build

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
        (layers, "sm_90", ["--gpu-control", "graph"]),
    ],
)
def test_the_ptx_assembles_without_spills(tmp_path, model, architecture, flags):
    source, ptx = tmp_path / "model.onnx", tmp_path / "model.ptx"
    onnx.save(model(), source)
    device = "--device", "cuda", "--gpu-arch", architecture
    eddyc("compile", source, "--emit", "ptx", "-o", ptx, *device, *flags)
    command = [PTXAS, "-v", f"-arch={architecture}", ptx, "-o", tmp_path / "model.cubin"]
    report = subprocess.run(command, check=True, capture_output=True, text=True).stderr
    spills = dict(re.findall(r"properties for (run_\w+)\n.* (\d+) bytes spill stores", report))
    assert any(re.search("matmul|conv", kernel) for kernel in spills)
    assert set(spills.values()) == {"0"}, spills


def test_our_declarations_match_the_header():
    include = Path(PTXAS).resolve().parents[1] / "include"
    source = ROOT / "test/gpu/check_driver.cc"
    command = ["clang++-22", "-std=c++20", "-fsyntax-only", "-I", ROOT, "-isystem", include, source]
    subprocess.run(command, check=True)
