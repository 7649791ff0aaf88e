"""The node tests that come with the onnx package.

Each passes or is in known_failures.txt. One that is listed and passes fails here, so the list
shrinks.
"""

from pathlib import Path

import onnx
import pytest

from support.eddyc import attempt

NODE_TESTS = Path(onnx.__file__).parent / "backend/test/data/node"
NAMES = sorted(model.parent.name for model in NODE_TESTS.glob("*/model.onnx"))
LINES = Path(__file__).with_name("known_failures.txt").read_text().splitlines()
KNOWN_FAILURES = {line for line in LINES if line and not line.startswith("#")}


def test_known_failures_exist():
    assert NAMES
    assert not KNOWN_FAILURES - set(NAMES)


@pytest.mark.parametrize("name", NAMES)
def test_node(name):
    model = NODE_TESTS / name / "model.onnx"
    data_sets = sorted(model.parent.glob("test_data_set_*"))
    done = attempt("verify", model, "--data", *data_sets, "--rtol", 1e-3, "--atol", 1e-5)
    if name in KNOWN_FAILURES:
        assert done.returncode != 0, "this passes now: take it out of known_failures.txt"
        assert done.returncode == 1, f"a known failure may not crash\n{done.stderr}"
        pytest.xfail(done.stderr)
    assert done.returncode == 0, done.stdout + done.stderr
