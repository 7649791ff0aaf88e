"""What describes a workload."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

import torch
from torch import Tensor, nn

Tensors = tuple[Tensor, ...]
Axes = dict[int, str]


@dataclass(frozen=True)
class Case:
    """One data set: how to draw its inputs, and which outputs show the wanted path."""

    draw: Callable[[], Tensors]
    accept: Callable[[Tensors], bool] = lambda outputs: True


@dataclass(frozen=True)
class Workload:
    """A model with its signature (name -> dynamic axes) and its two data sets."""

    model: nn.Module
    inputs: dict[str, Axes]
    outputs: dict[str, Axes]
    cases: tuple[Case, Case]
    exporter: Literal["script", "trace", "dynamo"] = "script"
    required_ops: set[str] = field(default_factory=lambda: {"Loop"})
    margin: float = 1e-3
    external_data: bool = False


def run_eager(model: nn.Module, inputs: Tensors) -> Tensors:
    with torch.no_grad():
        result = model(*inputs)
    return result if isinstance(result, tuple) else (result,)
