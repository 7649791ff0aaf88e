"""The kit for real GPUs, on the emulated one."""

import json
import os
import subprocess
import sys

import pytest

from gpu_kit.probes import PROBES
from support import gpu
from support.eddyc import ROOT

pytestmark = pytest.mark.xdist_group("kit")


@pytest.fixture(scope="module")
def kit(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kit")
    command = [sys.executable, "-m", "gpu_kit.pack", "--emulated", "--output", folder, *PROBES]
    subprocess.run(command, cwd=ROOT / "tools", check=True)
    return folder


def run(kit, *arguments):
    command = [sys.executable, "-m", "gpu_kit.run", *arguments]
    variables = gpu.with_driver({"PATH": os.environ["PATH"]})
    return subprocess.run(command, cwd=kit, env=variables, capture_output=True, text=True)


def test_each_technique_is_checked_beside_its_plain_way(kit):
    done = run(kit)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count("right after") == 2 * len(PROBES)


def test_a_wrong_result_fails_it(kit):
    manifest = kit / "manifest.json"
    text = manifest.read_text()
    manifest.write_text(json.dumps([entry | {"tolerance": 0} for entry in json.loads(text)]))
    done = run(kit, "attention")
    manifest.write_text(text)
    assert "output 0 for test_data_set_0.input.npz is wrong" in done.stdout
    assert (done.returncode, done.stderr) == (1, "failed: attention\n")
