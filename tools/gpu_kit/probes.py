"""A small model for each of the GPU's techniques, so that a wrong result names its cause."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper, parser

from bench.data import Array, save_data_set

PRODUCT = """(float[M, 200] x) => (float[M, 150] y) {
    real = Cast <to = 1> (w)
    y = MatMul (x, real) }"""
BYTES = """(float[M, 208] x) => (int32[M, 150] y) <float step = {0.05}, uint8 zero = {128}> {
    codes = QuantizeLinear (x, step, zero)
    y = MatMulInteger (codes, w, zero) }"""
FOUR_BITS = """(float[M, 256] x) => (float[M, 70] y) {
    y = com.microsoft.MatMulNBits <K = 256, N = 70, bits = 4, block_size = 32> (x, w, scales) }"""
ATTENTION = """(float[1, 4, S, 32] q, float[1, 2, T, 32] k, float[1, 2, T, 32] v)
    => (float[1, 4, S, 32] y) { y = Attention (q, k, v) }"""
SCANS = """(float[N] x) => (float[N] sums, int64[1, K] places, float[N] scattered)
    <int64 axis = {0}, float zero = {0}> {
    sums = CumSum (x, axis)
    positive = Greater (x, zero)
    places = NonZero (positive)
    targets = Cast <to = 7> (x)
    scattered = ScatterElements <reduction = "add"> (x, targets, x) }"""
LOOP = """(float[M, 64] x) => (float[M, 64] y) <int64 trips = {9}, bool yes = {1}> {
    y = Loop (trips, yes, x) <body = step (int64 trip, bool go, float[M, 64] h)
        => (bool again, float[M, 64] next) {
        again = Identity (go)
        mixed = MatMul (h, w)
        next = Softmax (mixed) }> }"""


def noise(*shape: int) -> Array:
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def codes(*shape: int) -> Array:
    return np.random.default_rng(shape).integers(0, 256, shape, np.uint8)


@dataclass(frozen=True)
class Probe:
    # As `--gpu-plain` names it.
    technique: str
    text: str
    weights: Callable[[], dict[str, Array]]
    # The inputs' shapes in each data set.
    shapes: list[list[tuple[int, ...]]]

    def write(self, folder: Path) -> None:
        header = '<ir_version: 10, opset_import: ["" : 23, "com.microsoft" : 1]> probe '
        model = parser.parse_model(header + self.text)
        for name, array in self.weights().items():
            model.graph.initializer.append(numpy_helper.from_array(array, name))
        onnx.save(model, folder / "model.onnx")
        for number, shapes in enumerate(self.shapes):
            record(folder, number, [noise(*shape) for shape in shapes])


def record(folder: Path, number: int, inputs: list[Array]) -> None:
    session = onnxruntime.InferenceSession(folder / "model.onnx")
    feed = {port.name: array for port, array in zip(session.get_inputs(), inputs, strict=True)}
    save_data_set(folder / f"test_data_set_{number}", inputs, session.run(None, feed))


def halves() -> dict[str, Array]:
    return {"w": noise(200, 150).astype(np.float16)}


PROBES = {
    "resident": Probe("resident", LOOP, lambda: {"w": noise(64, 64)}, [[(1, 64)], [(300, 64)]]),
    "tensor-cores": Probe("tensor-cores", PRODUCT, halves, [[(70, 200)]]),
    # onnxruntime's sums saturate with weights of more than 7 bits.
    "integer-cores": Probe(
        "tensor-cores", BYTES, lambda: {"w": codes(208, 150).view(np.int8) // 2}, [[(70, 208)]]
    ),
    "async-copies": Probe("async-copies", PRODUCT, halves, [[(200, 200)]]),
    "wide-loads": Probe(
        "wide-loads",
        FOUR_BITS,
        lambda: {"w": codes(70, 8, 16), "scales": noise(70 * 8)},
        [[(1, 256)], [(5, 256)]],
    ),
    "attention": Probe(
        "attention",
        ATTENTION,
        dict,
        [[(1, 4, rows, 32), (1, 2, 700, 32), (1, 2, 700, 32)] for rows in (1, 20)],
    ),
    "scans": Probe("scans", SCANS, dict, [[(5000,)]]),
}
