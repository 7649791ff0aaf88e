"""The stored cases and Silero VAD on each target. The short form gives each a share of them."""

import pytest

from bench import silero
from support import targets
from support.eddyc import ROOT
from targets.conftest import IS_FULL

TOLERANCES = {"valid": (1e-4, 1e-5), "faults": (1e-3, 1e-4)}
CASES = sorted(model.parent for model in (ROOT / "test/cases").glob("*/*/model.onnx"))
ELSEWHERE = ["emulated", "musl-static", "windows", "wasm", "m7", "m55"]
if IS_FULL:
    PAIRS = [(name, case) for name in targets.ALL for case in CASES]
else:
    PAIRS = [(ELSEWHERE[k % len(ELSEWHERE)], case) for k, case in enumerate(CASES)]


@pytest.mark.parametrize(("name", "case"), PAIRS, ids=[f"{n}-{c.name}" for n, c in PAIRS])
def test_case(name, case, tmp_path):
    targets.ALL[name].verify(case, tmp_path, *TOLERANCES[case.parent.name])


def test_silero(target, tmp_path):
    silero.write(tmp_path)
    target.verify(tmp_path, tmp_path, 1e-3, 1e-5)
