"""ONNX test data sets: folders of `input_K.pb` and `output_K.pb`."""

import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import numpy_helper

Array = NDArray[Any]


class WrongOutputError(Exception):
    pass


def load_tensors(folder: Path, kind: str) -> list[Array]:
    count = len(list(folder.glob(f"{kind}_*.pb")))
    files = (folder / f"{kind}_{k}.pb" for k in range(count))
    return [numpy_helper.to_array(onnx.load_tensor(file)).copy() for file in files]


def save_data_set(folder: Path, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
    folder.mkdir()
    for kind, arrays in ("input", inputs), ("output", outputs):
        for k, array in enumerate(arrays):
            onnx.save_tensor(numpy_helper.from_array(array), folder / f"{kind}_{k}.pb")


def ensure_written(case: Path, write: Callable[[Path], None]) -> Path:
    """Returns the folder `case`, which appears only once it is complete."""
    if not case.exists():
        case.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=case.parent) as scratch:
            draft = Path(scratch) / case.name
            draft.mkdir()
            write(draft)
            draft.rename(case)
    return case


def data_sets(case: Path) -> list[Path]:
    """The first is the one that is timed."""
    return sorted(case.glob("test_data_set_*"))


def check_outputs(
    got: Sequence[Array], want: Sequence[Array], rtol: float = 1e-3, atol: float = 1e-4
) -> None:
    if len(got) != len(want):
        raise WrongOutputError(f"{len(got)} outputs, expected {len(want)}")
    for k, (actual, expected) in enumerate(zip(got, want, strict=True)):
        if actual.shape != expected.shape:
            raise WrongOutputError(f"output {k} has shape {actual.shape}, not {expected.shape}")
        is_float = expected.dtype.kind == "f"
        agrees = np.isclose(actual, expected, rtol, atol) if is_float else actual == expected
        if not np.all(agrees):
            raise WrongOutputError(f"output {k} has wrong values")
