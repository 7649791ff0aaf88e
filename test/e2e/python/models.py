"""The models that several files use, and a way to run a script in a process of its own."""

import os
import subprocess
import sys
import textwrap

import numpy as np

from support.eddyc import ROOT, TIME_LIMIT_S
from support.models import ramp

AFFINE = """(float[rows, 3] samples, int64 row) => (float[rows, 4] product, float[4] picked) {
    product = MatMul (samples, w)
    picked = Gather (product, row)
}"""
FEED = {"samples": ramp(2, 3), "row": np.array(1)}
PRODUCT = ramp(2, 3) @ ramp(3, 4)

# It has no closed form, so the optimiser cannot end the loop early.
COUNTER = """(int64 trips, float[N] start) => (float[N] end, float[3] noise) {
    noise = RandomUniform <shape = [3]> ()
    end = Loop (trips, yes, start) <
        body = step (int64 i, bool go, float[N] x) => (bool more, float[N] y) {
            more = Identity (go)
            y = Add (x, one_f)
        }>
}"""


def python(script, *arguments):
    """Runs a script, which must end well and in silence, and returns what it printed."""
    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(script), *arguments],
        env={**os.environ, "PYTHONPATH": str(ROOT / "build/python"), "OPENBLAS_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
        timeout=TIME_LIMIT_S,
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout
