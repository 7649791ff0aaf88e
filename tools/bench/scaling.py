"""How the cost of compiling grows with a model, and the memory of a run with a loop's trips."""

import json
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper, parser

from bench.data import save_data_set
from bench.measure import call, peak_bytes_of
from bench.report import table
from bench.weight_memory import memory_table

HEADER = '<ir_version: 10, opset_import: ["" : 20]>\n'
GROWTH = 10


def with_weights(text: str, shapes: dict[str, tuple[int, ...]]) -> onnx.ModelProto:
    model = parser.parse_model(HEADER + text)
    random = np.random.default_rng(0)
    for name, shape in shapes.items():
        weight = random.standard_normal(shape, np.float32)
        model.graph.initializer.append(numpy_helper.from_array(weight, name))
    return model


def perceptron(layers: int, width: int) -> onnx.ModelProto:
    """Four nodes a layer, with a residual connection."""
    body = "".join(
        f"p{n} = MatMul(x{n}, w{n})\n q{n} = Add(p{n}, b{n})\n"
        f"r{n} = Tanh(q{n})\n x{n + 1} = Add(x{n}, r{n})\n"
        for n in range(layers)
    )
    shapes: dict[str, tuple[int, ...]] = {f"w{n}": (width, width) for n in range(layers)}
    shapes |= {f"b{n}": (width,) for n in range(layers)}
    signature = f"(float[n, {width}] x0) => (float[n, {width}] x{layers})"
    return with_weights(f"perceptron {signature} {{ {body} }}", shapes)


def elementwise_chain(nodes: int) -> onnx.ModelProto:
    steps = ("Add(x{}, x0)", "Tanh(x{})", "Mul(x{}, x0)")
    body = "".join(f"x{n + 1} = {steps[n % len(steps)].format(n)}\n" for n in range(nodes))
    return with_weights(f"chain (float[n] x0) => (float[n] x{nodes}) {{ {body} }}", {})


def branches_in_a_row(count: int) -> onnx.ModelProto:
    """Five nodes a branch."""
    body = "".join(
        f"s{n} = ReduceSum<keepdims = 0>(x{n})\n c{n} = Less(s{n}, limit)\n"
        f"x{n + 1} = If(c{n}) <then_branch = up () => (u{n}) {{ u{n} = Exp(x{n}) }},"
        f" else_branch = down () => (d{n}) {{ d{n} = Tanh(x{n}) }}>\n"
        for n in range(count)
    )
    signature = f"(float[64] x0, float limit) => (float[64] x{count})"
    return with_weights(f"branches {signature} {{ {body} }}", {})


def layers_with_branches(count: int) -> onnx.ModelProto:
    """A product, and then a branch with several kernels, on a tensor of open length."""
    body = "".join(
        f"p{n} = MatMul(x{n}, w{n})\n"
        f"x{n + 1} = If(go) <then_branch = up () => (u{n}) {{ u{n} = Tanh(p{n}) }},"
        f" else_branch = down () => (d{n}) {{ d{n} = Softmax(p{n}) }}>\n"
        for n in range(count)
    )
    signature = f"(float[n, 16] x0, bool go) => (float[n, 16] x{count})"
    shapes: dict[str, tuple[int, ...]] = {f"w{n}": (16, 16) for n in range(count)}
    return with_weights(f"layers {signature} {{ {body} }}", shapes)


# Each takes a factor by which it grows.
FAMILIES: dict[str, Callable[[int], onnx.ModelProto]] = {
    "1,000 nodes of dense layers": lambda factor: perceptron(250 * factor, 32),
    "10,000 elementwise nodes": lambda factor: elementwise_chain(10_000 * factor),
    "100 branches": lambda factor: branches_in_a_row(100 * factor),
    "200 layers with branches": lambda factor: layers_with_branches(200 * factor),
    "50 MB of weights": lambda factor: perceptron(12, round(1020 * factor**0.5)),
}

# The vector that it carries changes its length, so every trip takes memory from the pool.
ENDLESS = """
trips (int64 count, float[n] start) => (float[m] end) {
  end = Loop(count, , start) <body = trip (int64 i, bool go, float[k] x) => (bool on, float[l] y) {
    on = Identity(go)
    three = Constant<value = int64[1] {3}>()
    forty = Constant<value = int64[1] {40}>()
    length = Mod(i, forty)
    head = ConstantOfShape(length)
    longer = Concat<axis = 0>(head, x, x)
    kept = Add(length, forty)
    part = Slice(longer, three, kept)
    y = Tanh(part)
  }>
}"""


def compile_cost(eddyc: Path, model: onnx.ModelProto, folder: Path) -> tuple[float, float]:
    """Seconds, and the peak of resident megabytes. Leaves `model.so` in the folder."""
    onnx.save(model, folder / "model.onnx")
    start = time.perf_counter()
    peak = peak_bytes_of(eddyc, "compile", folder / "model.onnx", "-o", folder / "model.so")
    return time.perf_counter() - start, peak / 1e6


def compile_table(eddyc: Path, folder: Path) -> str:
    cells = {}
    for name, family in FAMILIES.items():
        small, large = (compile_cost(eddyc, family(factor), folder) for factor in (1, GROWTH))
        cells[name] = {
            unit: f"{before:,.1f} to {after:,.1f} ({after / before:.1f}x)"
            for unit, before, after in zip(("Seconds", "Megabytes"), small, large, strict=True)
        }
    return table(f"Compiling a model, and one {GROWTH} times as large", cells)


def loop_table(eddyc: Path, folder: Path) -> str:
    compile_cost(eddyc, with_weights(ENDLESS, {}), folder)
    cells = {}
    for trips in 1_000, 1_000_000:
        data = folder / str(trips)
        save_data_set(data, [np.array(trips), np.ones(50, np.float32)], [])
        report = json.loads(call(eddyc, "bench", folder / "model.so", "--data", data, "--json"))
        cells[f"{trips:,} trips"] = {"Kilobytes": f"{report['resident_bytes'] / 1e3:,.0f}"}
    return table("Peak resident memory of a loop that allocates on every trip", cells)


def to_markdown(eddyc: Path) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        tables = compile_table, memory_table, loop_table
        return "\n".join(make(eddyc, Path(scratch)) for make in tables)
