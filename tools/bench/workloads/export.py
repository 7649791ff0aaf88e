"""Exports a workload with PyTorch's own ONNX exporters.

Weights and inputs are seeded random numbers. Expected outputs come from eager PyTorch and are
cross-checked against onnxruntime and a float64 run. Inputs are redrawn until every argmax, top-k
and threshold decision has a clear margin, so reassociating float32 arithmetic cannot change the
path that a model takes.
"""

import copy
import math
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import onnx
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from bench import silero
from bench.data import Array, check_outputs, ensure_written, save_data_set
from bench.peers import open_onnxruntime
from bench.workloads import FACTORIES, create
from bench.workloads.workload import Case, Tensors, Workload, run_eager

TORCHSCRIPT_OPSET = 17
RTOL = 1e-4
ATOL = 1e-4
MAX_DRAWS = 500


class MarginProbe(TorchFunctionMode):
    """Records the smallest relative gap behind any floating-point decision."""

    COMPARISONS = frozenset({"gt", "ge", "lt", "le", "__gt__", "__ge__", "__lt__", "__le__"})

    def __init__(self) -> None:
        super().__init__()
        self.smallest = math.inf

    def __torch_function__(
        self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        if args and isinstance(args[0], Tensor) and args[0].is_floating_point():
            name, x = func.__name__, args[0]
            if name in self.COMPARISONS:
                self._record(x, torch.as_tensor(args[1]))
            elif name == "argmax":
                self._record_ranking(x, 1)
            elif name == "topk":
                self._record_ranking(x, args[1])
            elif name == "argsort":
                self._record_ranking(x, x.size(-1))
        return func(*args, **(kwargs or {}))

    def _record_ranking(self, x: Tensor, k: int) -> None:
        best = x.topk(min(k + 1, x.size(-1))).values
        self._record(best[..., :-1], best[..., 1:])

    def _record(self, a: Tensor, b: Tensor) -> None:
        gaps = (a - b).abs() / torch.maximum(a.abs(), b.abs()).clamp_min(1e-30)
        if gaps.numel():
            self.smallest = min(self.smallest, float(gaps.min()))


def draw_case(workload: Workload, case: Case) -> tuple[Tensors, Tensors]:
    """Draws inputs until they take the wanted path with a safe margin."""
    for _ in range(MAX_DRAWS):
        inputs = case.draw()
        with MarginProbe() as probe:
            outputs = run_eager(workload.model, inputs)
        if probe.smallest >= workload.margin and case.accept(outputs):
            return inputs, outputs
    raise RuntimeError(f"no acceptable inputs in {MAX_DRAWS} draws")


def export(workload: Workload, example: Tensors, path: Path) -> None:
    model = workload.model
    options: dict[str, Any]
    if workload.exporter == "dynamo":
        options = {
            "dynamo": True,
            "dynamic_shapes": tuple(axes or None for axes in workload.inputs.values()),
            "external_data": workload.external_data,
        }
    else:
        if workload.exporter == "script":
            model = torch.jit.script(model)
        options = {
            "dynamo": False,
            "dynamic_axes": workload.inputs | workload.outputs,
            "opset_version": TORCHSCRIPT_OPSET,
        }
    torch.onnx.export(
        model,
        example,
        str(path),
        input_names=list(workload.inputs),
        output_names=list(workload.outputs),
        verbose=False,
        **options,
    )


def op_types(graph: onnx.GraphProto) -> set[str]:
    found = {node.op_type for node in graph.node}
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.type == onnx.AttributeProto.GRAPH:
                found |= op_types(attribute.g)
    return found


def arrays(tensors: Tensors) -> list[Array]:
    return [tensor.numpy() for tensor in tensors]


def write(name: str, directory: Path) -> None:
    """Exports a workload, and checks it."""
    torch.set_num_threads(1)
    workload = create(name)
    data = [draw_case(workload, case) for case in workload.cases]

    path = directory / "model.onnx"
    with warnings.catch_warnings(action="ignore"):
        export(workload, data[0][0], path)
    onnx.checker.check_model(path)
    if missing := workload.required_ops - op_types(onnx.load(path).graph):
        raise AssertionError(f"the exported graph lacks {sorted(missing)}")

    run_onnxruntime = open_onnxruntime(path, threads=1)
    precise = copy.deepcopy(workload.model).double()
    for index, (inputs, outputs) in enumerate(data):
        widened = tuple(x.double() if x.is_floating_point() else x for x in inputs)
        for second_opinion in run_onnxruntime(arrays(inputs)), arrays(run_eager(precise, widened)):
            check_outputs(second_opinion, arrays(outputs), RTOL, ATOL)
        save_data_set(directory / f"test_data_set_{index}", arrays(inputs), arrays(outputs))


WRITERS: dict[str, Callable[[Path], None]] = {
    "silero_vad": silero.write,
    **{name: partial(write, name) for name in FACTORIES},
}


def ensure_exported(name: str, root: Path) -> Path:
    return ensure_written(root / name, WRITERS[name])
