"""The least time that one core needs for a model's products.

The products and their sizes come from onnxruntime's profile of the unoptimised graph, so they owe
nothing to eddyc.
"""

import json
import math
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench.data import data_sets, load_tensors
from bench.measure import call

Shape = list[int]


@dataclass(frozen=True)
class Product:
    """One execution of a node."""

    node: str
    multiply_adds: int
    # Of the larger factor.
    size: int


@dataclass(frozen=True)
class Floor:
    operations_per_s: float
    bytes_per_s: float
    working_set: int
    us: float


def multiply_adds(operator: str, inputs: list[Shape], output: Shape) -> int:
    first, second = inputs[:2]
    if operator == "MatMul":
        return math.prod(output) * first[-1]
    if operator == "Gemm":
        return output[0] * math.prod(second)
    if operator == "Conv":
        # Winograd's method needs a quarter of them for 3x3 windows with unit strides and one group.
        keeps_size = all(0 <= a - b <= 2 for a, b in zip(first[2:], output[2:], strict=True))
        saving = 4 if second[1:] == [first[1], 3, 3] and keeps_size else 1
        return math.prod(output) * math.prod(second[1:]) // saving
    return math.prod(first[:2]) * (math.prod(second) + math.prod(inputs[2]))


def profile(case: Path, folder: str) -> Path:
    import onnxruntime as ort

    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.add_session_config_entry("session.disable_prepacking", "1")  # It hides the weights.
    options.enable_profiling = True
    options.profile_file_prefix = f"{folder}/profile"
    options.log_severity_level = 4
    runtime = ort.InferenceSession(case / "model.onnx", options)
    inputs = zip(runtime.get_inputs(), load_tensors(data_sets(case)[0], "input"), strict=True)
    runtime.run(None, {value.name: array for value, array in inputs})
    return Path(runtime.end_profiling())


def products(case: Path) -> Iterator[Product]:
    with tempfile.TemporaryDirectory() as scratch:
        events = json.loads(profile(case, scratch).read_text())
    for event in events:
        operator = event["args"].get("op_name")
        if operator not in ("MatMul", "Gemm", "Conv", "LSTM", "GRU", "RNN"):
            continue
        inputs, outputs = (
            [shape for typed in event["args"][key] for shape in typed.values()]
            for key in ("input_type_shape", "output_type_shape")
        )
        sizes = [math.prod(shape) * np.float32().itemsize for shape in inputs]
        size = sizes[1] + sizes[2] if operator in ("LSTM", "GRU", "RNN") else max(sizes[:2])
        yield Product(event["name"], multiply_adds(operator, inputs, outputs[0]), size)


def build_probe(folder: Path) -> Path:
    probe, source = folder / "probe", Path(__file__).with_name("probe.c")
    call("clang-22", "-O3", "-march=native", "-ffp-contract=fast", source, "-o", probe)
    return probe


def measure_floor(executed: list[Product], probe: Path) -> Floor:
    """The longer of all the arithmetic and of reading each product's larger factor once."""
    working_set = sum({product.node: product.size for product in executed}.values())
    peak, bandwidth = float(call(probe)), float(call(probe, working_set))
    seconds = max(2 * sum(p.multiply_adds for p in executed) / peak, working_set / bandwidth)
    return Floor(peak, bandwidth, working_set, seconds * 1e6)
