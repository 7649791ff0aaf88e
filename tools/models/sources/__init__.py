"""Each `write` function here fills a folder with `model.onnx` and two test data sets.

`test_data_set_0` is the one that is timed; `test_data_set_1` has another size.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path

from bench.data import Array, save_data_set
from bench.peers import open_onnxruntime


def record_onnxruntime(folder: Path, data_sets: Iterable[Sequence[Array]]) -> None:
    """Writes each list of inputs as a data set, with the outputs that onnxruntime gives."""
    run = open_onnxruntime(folder / "model.onnx", threads=1)
    for index, inputs in enumerate(data_sets):
        save_data_set(folder / f"test_data_set_{index}", inputs, run(inputs))
