"""The released interfaces, as the files in test/compatibility use them. Only add to this file."""

import json
import os
import struct
import subprocess
import sys

import numpy as np
import pytest

from support.c_programs import build_program
from support.eddyc import ROOT, eddyc, eddyc_error

STORED = ROOT / "test/compatibility"

pytestmark = pytest.mark.xdist_group("compatibility")


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    flags = "-o shop.so --name shop --weights shop.weights --depfile shop.d --bind tax=7"
    flags += " --cpu native --precision fp32 --custom-op my.FirstRow=first_row:float32[?]"
    eddyc("compile", STORED / "shop.onnxtxt", *flags.split(), cwd=folder)
    return folder / "shop.so"


@pytest.mark.parametrize("includes", [[], ["-I", STORED / "frozen"]], ids=["source", "binary"])
def test_the_c_program(shop, includes):
    program = build_program([STORED / "program.c"], shop, *includes)
    subprocess.run([program, shop.with_suffix(".weights")], check=True)


def test_the_python_script(tmp_path):
    variables = os.environ | {"PYTHONPATH": str(ROOT / "build/python")}
    subprocess.run([sys.executable, STORED / "script.py"], cwd=tmp_path, env=variables, check=True)


def test_the_weight_file(shop):
    contents = shop.with_suffix(".weights").read_bytes()
    magic, version, size, identifier, spare = struct.unpack_from("<8sQQ16s24s", contents)
    assert (magic, version, size, spare) == (b"EDDYWGTS", 1, len(contents) - 64, bytes(24))
    assert any(identifier)
    first_row = struct.pack("<2f", 1, 2)
    assert any(contents.startswith(first_row, at) for at in range(64, len(contents), 64))


def test_the_command_line_and_the_stored_program(tmp_path):
    def command(line):
        return eddyc(*line.split(), cwd=tmp_path)

    np.save(tmp_path / "six.npy", np.int64(6))
    eddyc("compile", STORED / "collatz.mlir", "-o", tmp_path / "c.so", "--profile")
    command("run c.so --input start=six.npy --output-dir out --threads 2 --seed 1 --trace t.json")
    assert np.load(tmp_path / "out/output_0.npy").tolist() == [12, 6, 20, 10, 32, 16, 8, 4, 2]
    (tmp_path / "out/input_0.pb").write_bytes(b"\x10\x07\x3a\x01\x06")
    command("verify c.so --data out --rtol 0 --atol 0")

    times = json.loads(command("bench c.so --data out --iterations 3 --json"))
    assert {"median_us", "min_us", "mean_us", "p90_us", "threads"} < set(times)
    assert times["iterations"] == 3
    plan = json.loads(command("inspect c.so --format json"))
    assert plan["inputs"][0]["name"] == "start" and plan["outputs"][2]["name"] == "output_2"
    assert {"arena_bytes", "weight_bytes", "kernel_count", "culled", "functions"} < set(plan)
    eddyc_error("run", tmp_path / "absent.so", status=1)
    eddyc_error("run", "--absent", status=2)
