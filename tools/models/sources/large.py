"""A stack of residual layers with 2.2 GB of seeded random weights, as external data."""

from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper

from models.sources import record_onnxruntime

WIDTH = 4096
LAYERS = 33
DATA = "model.onnx.data"


def external_weight(layer: int) -> TensorProto:
    size = 4 * WIDTH * WIDTH
    weight = TensorProto(name=f"w{layer}", data_type=TensorProto.FLOAT, dims=[WIDTH, WIDTH])
    weight.data_location = TensorProto.EXTERNAL
    for key, value in {"location": DATA, "offset": layer * size, "length": size}.items():
        weight.external_data.add(key=key, value=str(value))
    return weight


def write(folder: Path) -> None:
    random = np.random.default_rng(0)
    nodes = []
    with (folder / DATA).open("wb") as data:
        for n in range(LAYERS):
            ((random.random((WIDTH, WIDTH), np.float32) - 0.5) / WIDTH**0.5).tofile(data)
            nodes += [
                helper.make_node("Gemm", [f"x{n}", f"w{n}"], [f"sums{n}"], transB=1),
                helper.make_node("Tanh", [f"sums{n}"], [f"change{n}"]),
                helper.make_node("Add", [f"x{n}", f"change{n}"], [f"x{n + 1}"]),
            ]
    first, last = (
        helper.make_tensor_value_info(f"x{n}", TensorProto.FLOAT, ["rows", WIDTH])
        for n in (0, LAYERS)
    )
    weights = [external_weight(n) for n in range(LAYERS)]
    graph = helper.make_graph(nodes, "large", [first], [last], weights)
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    onnx.save(model, folder / "model.onnx")
    record_onnxruntime(folder, ([random.standard_normal((n, WIDTH), np.float32)] for n in (1, 7)))
