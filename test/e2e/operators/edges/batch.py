"""Runs many nodes as one compiled model, and each of them alone in onnxruntime."""

import ast
import re
from dataclasses import dataclass

import numpy as np
from onnx import helper, numpy_helper, parser

from support import values
from support.eddyc import compile_model
from support.models import fed_inputs
from support.native import Context
from support.reference import onnxruntime_formula

OTHER_OPSETS = {"ai.onnx.ml": 3, "com.microsoft": 1}
LITERAL = re.compile(r"\$(\[[^$)]*\]|[-\w.]+)")


def nodes_of(line, prefix):
    """Parses the nodes of a line, and makes an initializer of each `$3` or `$[0.5, 1]` in it."""
    constants = []

    def name_literal(match):
        array = np.asarray(ast.literal_eval(match[1]))
        narrow = array.astype(np.float32) if array.dtype == float else array
        constants.append(numpy_helper.from_array(narrow, f"{prefix}literal{len(constants)}"))
        return constants[-1].name

    text = LITERAL.sub(name_literal, line)
    text = text if re.match(r"[\w, ]+=", text) else f"y = {text}"
    nodes = parser.parse_graph(f"g () => () {{ {text} }}").node
    own = {name for node in nodes for name in node.output if name}
    for node in nodes:
        for names in (node.input, node.output):
            names[:] = [prefix + name if name in own else name for name in names]
    return nodes, constants


def model_of(inputs, lines, opset, **other_opsets):
    """A model that gives the outputs of each line's last node."""
    model = parser.parse_model(f"<ir_version: 10> g ({inputs}) => () {{}}")
    for domain, version in {"": opset, **OTHER_OPSETS, **other_opsets}.items():
        model.opset_import.add(domain=domain, version=version)
    for number, line in enumerate(lines):
        nodes, constants = nodes_of(line, f"line{number}_")
        model.graph.node.extend(nodes)
        model.graph.initializer.extend(constants)
        outputs = filter(None, nodes[-1].output)
        model.graph.output.extend(map(helper.make_empty_tensor_value_info, outputs))
    return model


def run_compiled(model, data_sets, folder):
    with Context(compile_model(model, folder).path) as context:
        return [context.run(*values.typed(data_set, fed_inputs(model))) for data_set in data_sets]


def assert_identical(got, want):
    values.assert_same(got, want, rtol=0, atol=0)
    if isinstance(want, np.ndarray) and want.dtype.kind == "f":
        np.testing.assert_array_equal(np.signbit(got[want == 0]), np.signbit(want[want == 0]))


def assert_close(got, want):
    is_half = isinstance(want, np.ndarray) and want.dtype == np.float16
    values.assert_same(got, want, *((2e-3, 1e-4) if is_half else ()))


@dataclass
class Batch:
    """Lines of ONNX's text syntax over the same inputs. eddyc must run them all on each data set.

    The results of `exact` lines must be onnxruntime's to the bit, and those of `close` ones up to
    rounding. onnxruntime may refuse a line on some data sets, but not on all.
    """

    inputs: str
    data_sets: list
    exact: list | tuple = ()
    close: list | tuple = ()
    opset: int = 22
    ml_opset: int = OTHER_OPSETS["ai.onnx.ml"]

    def model(self, lines=None):
        lines = lines or [*self.exact, *self.close]
        return model_of(self.inputs, lines, self.opset, **{"ai.onnx.ml": self.ml_opset})

    def differences(self, folder):
        """Yields a description of each."""
        results = [iter(outputs) for outputs in run_compiled(self.model(), self.data_sets, folder)]
        for lines, compare in ((self.exact, assert_identical), (self.close, assert_close)):
            for line in lines:
                alone = self.model([line])
                got = [[next(outputs) for _ in alone.graph.output] for outputs in results]
                yield from (f"{line}: {text}" for text in self._compare(alone, got, compare))

    def _compare(self, model, results, compare):
        # onnxruntime's exceptions have no base class of their own.
        try:
            formula = onnxruntime_formula(model)
        except Exception as refusal:
            yield f"onnxruntime refuses the model: {refusal}"
            return
        refusals = []
        for number, (data_set, outputs) in enumerate(zip(self.data_sets, results, strict=True)):
            try:
                expected = formula(*data_set)
            except Exception as refusal:
                refusals.append(refusal)
                continue
            try:
                for got, want in zip(outputs, expected, strict=True):
                    compare(got, want)
            except AssertionError as difference:
                yield f"on data set {number}: {difference}"
        if len(refusals) == len(results):
            yield f"onnxruntime refuses every data set: {refusals[0]}"
