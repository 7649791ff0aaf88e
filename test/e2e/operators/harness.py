"""Compiles many nodes as one model, and compares each of their outputs with a reference."""

import itertools
import os
import random
import re
import tempfile
from pathlib import Path

import numpy as np
import pytest
from onnx import helper, shape_inference
from onnx.reference import ReferenceEvaluator

from support import targets, values
from support.eddyc import compile_model
from support.models import build, fed_inputs, noise
from support.native import Context, RunError
from support.reference import onnxruntime_formula

# Around the widths of vectors and tiles.
SIZES = [1, 7, 8, 9, 15, 16, 17, 65]
SPECIAL = [np.nan, np.inf, -np.inf, 0.0, -0.0, 1.0, -1.0]
TARGET = targets.chosen()


def spiked(*shape, seed=0):
    """Noise in which some elements are NaN, infinite, zero or one."""
    x = noise(*shape, seed=seed)
    x.flat[::5] = np.resize(SPECIAL, x.flat[::5].size)
    return x


def integers(low, high, *shape, seed=0):
    return np.random.default_rng(seed).integers(low, high, shape)


def variants(template, count, **choices):
    """The template, filled in with `count` seeded combinations of the choices.

    They take in every value of every choice that has no more than `count`. With EDDY_SWEEP set,
    all combinations are given.
    """
    if "EDDY_SWEEP" in os.environ:
        rows = itertools.product(*choices.values())
    else:
        chance = random.Random(template)
        columns = [chance.sample(list(c) * count, len(c) * count) for c in choices.values()]
        rows = zip(*(list(dict.fromkeys(column)) * count for column in columns), strict=False)
        rows = itertools.islice(rows, count)
    return [template.format(**dict(zip(choices, row, strict=True))) for row in rows]


def specification(model):
    """ONNX's own evaluator, for where onnxruntime lacks an operator or departs from the text."""
    evaluator = ReferenceEvaluator(model)
    names = [info.name for info in fed_inputs(model)]

    def formula(*inputs):
        with np.errstate(all="ignore"):
            return evaluator.run(None, dict(zip(names, inputs, strict=True)))

    return formula


class Nodes:
    """A compiled model whose outputs are those of all its nodes.

    `inputs` and `lines` are in ONNX's text syntax, but a line need not name a single output.
    """

    def __init__(self, folder, inputs, lines, opset=22, flags=(), **weights):
        named = [
            line if re.match(r"[\w, ]+=", line) else f"output{k} = {line}"
            for k, line in enumerate(lines)
        ]
        self.model = build(f"({inputs}) => () {{ {' '.join(named)} }}", opset, ir=10, **weights)
        inferred = shape_inference.infer_shapes(self.model, strict_mode=True).graph.value_info
        types = {info.name: info.type.tensor_type.elem_type for info in inferred}
        # ONNX infers nothing for a few operators, which keep the type of their input.
        fallback = self.model.graph.input[0].type.tensor_type.elem_type
        self.origins = []
        for line, node in zip(lines, self.model.graph.node, strict=True):
            for name in filter(None, node.output):
                output = helper.make_tensor_value_info(name, types.get(name, fallback), None)
                self.model.graph.output.append(output)
                self.origins.append(f"{name} of {line}")
        own = Path(tempfile.mkdtemp(dir=folder))
        if TARGET:
            self.path = TARGET.compile(self.model, own, *flags)
        else:
            self.path = compile_model(self.model, own, *flags).path

    def run(self, *inputs):
        typed = values.typed(inputs, fed_inputs(self.model))
        if TARGET:
            return TARGET.run(self.path, typed)
        with Context(self.path, threads=2) as context:
            return context.run(*typed)

    def error(self, *inputs):
        """The message of a run that must fail."""
        with pytest.raises(RunError) as failure:
            self.run(*inputs)
        return str(failure.value)

    def check(self, data_sets, reference=onnxruntime_formula, rtol=values.RTOL, atol=values.ATOL):
        """`reference` makes a function of the inputs from the model."""
        formula = reference(self.model)
        for number, data_set in enumerate(data_sets):
            inputs = values.typed(data_set, fed_inputs(self.model))
            outputs = zip(self.run(*inputs), formula(*inputs), self.origins, strict=True)
            for got, want, origin in outputs:
                where = f"data set {number}, {origin}"
                values.assert_same(got, np.asarray(want), rtol, atol, where)
