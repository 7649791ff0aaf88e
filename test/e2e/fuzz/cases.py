"""From a seed to a model with data sets, and from there to a verdict on eddyc."""

import random
from dataclasses import dataclass

import numpy as np
import onnx
from onnx import helper

from fuzz.block import SIZES, Block, Kind
from fuzz.control import fill
from fuzz.evaluate import Evaluator, UnsuitableError
from support import values
from support.eddyc import eddyc

DATA_SETS = 3
MAX_DRAWS = 12
# Inputs are kept only if errors well above float32's, at every node, stay within the tolerances.
NOISE = 2e-6


@dataclass(frozen=True)
class Case:
    seed: int
    model: onnx.ModelProto
    data_sets: list  # of (inputs, outputs)

    def save(self, folder):
        """Writes the layout that `eddyc verify --data` reads, and the model as text."""
        graph = self.model.graph
        for k, (inputs, outputs) in enumerate(self.data_sets):
            values.save_all(folder / f"test_data_set_{k}", "input", inputs, graph.input)
            values.save_all(folder / f"test_data_set_{k}", "output", outputs, graph.output)
        onnx.save(self.model, folder / "model.onnx")
        (folder / "model.onnxtxt").write_text(onnx.printer.to_text(self.model))

    def flags(self):
        return ["--shuffle-seed", self.seed] if self.seed % 2 else []

    def check(self, folder):
        """One process does it all, since starting eddyc costs as much as compiling such a model."""
        self.save(folder)
        data = sorted(folder.glob("test_data_set_*"))
        tolerances = "--rtol", values.RTOL, "--atol", values.ATOL
        threads = "--threads", 1 + self.seed // 2 % 2
        eddyc(
            "verify", folder / "model.onnx", "--data", *data, *tolerances, *threads, *self.flags()
        )


def random_model(rng):
    main = Block(rng)
    sizes = [*rng.choices(SIZES, k=2), "N", "M"]
    for kind in Kind.BOOL, Kind.INT, Kind.INT:
        main.offer(main.add_input(kind))
    for _ in range(rng.randint(1, 3)):
        main.offer(main.add_input(Kind.TENSOR, rng.choices(sizes, k=rng.choice([1, 1, 2, 2, 3]))))
    while not {"If", "Loop", "Scan"} & {node.op_type for node in main.nodes}:
        fill(main, rng.randint(1, 7))

    results = [value for value in main.offered if value not in main.inputs]
    outputs = [value for value in results if value.name not in main.used or main.chance(0.15)]
    opsets = [helper.make_opsetid("", 18), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(main.finish(outputs), opset_imports=opsets, ir_version=8), main.inputs


def random_inputs(rng, ports):
    sizes = {name: 0 if rng.random() < 0.08 else rng.choice(SIZES) for name in "NM"}
    numbers = np.random.default_rng(rng.getrandbits(32))

    def draw(port):
        if port.kind is Kind.TENSOR:
            return numbers.standard_normal([sizes.get(d, d) for d in port.dims], np.float32)
        return np.array(rng.randrange(5) if port.kind is Kind.INT else rng.random() < 0.6)

    return [draw(port) for port in ports]


def expected_outputs(graph, inputs):
    """Returns None for inputs that would make a poor test."""
    try:
        exact, noisy = (Evaluator(noise).run(graph, inputs) for noise in (0, NOISE))
    except UnsuitableError:
        return None
    exact, noisy = values.typed(exact, graph.output), values.typed(noisy, graph.output)
    try:
        values.assert_same(noisy, exact)
    except AssertionError:
        return None
    return exact


def generate(seed):
    rng = random.Random(seed)
    while True:
        model, ports = random_model(rng)
        data_sets = []
        for _ in range(MAX_DRAWS):
            inputs = random_inputs(rng, ports)
            if (outputs := expected_outputs(model.graph, inputs)) is not None:
                data_sets.append((inputs, outputs))
            if len(data_sets) == DATA_SETS:
                return Case(seed, model, data_sets)
