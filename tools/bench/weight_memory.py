"""The compiler's peak memory for each byte of weights, however a model stores and uses them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import onnx
from onnx import numpy_helper, parser

from bench.data import Array
from bench.measure import peak_bytes_of
from bench.report import table

HEADER = '<ir_version: 10, opset_import: ["" : 21]>'
# Floats, and integers from 0 to 127, have the same bytes in their typed field as in `raw_data`.
TYPED_FIELD_TAGS = {"float32": b"\x22", "int8": b"\x2a"}
CONSTANTS = "float scale = {0.5}, float step = {16}, int8 zero = {0}, uint8 middle = {125}"


@dataclass(frozen=True)
class Kind:
    """Layers that each turn the row `x` into `y#` with the square weight `w#`."""

    layer: str
    element: str = "float32"
    storage: Literal["external", "raw", "typed"] = "external"
    layers: int = 12
    outputs: tuple[str, ...] = ("-o", "model.so")


PRODUCT = "y# = MatMul(x, w#)"
HALF_PRODUCT = "h# = Cast<to = 10>(x) p# = MatMul(h#, w#) y# = Cast<to = 1>(p#)"
DEQUANTISED = "d# = DequantizeLinear(w#, scale) y# = MatMul(x, d#)"
INTEGER_PRODUCT = (
    "q#, s#, z# = DynamicQuantizeLinear(x) p# = MatMulInteger(q#, w#, z#) y# = Cast<to = 1>(p#)"
)
JOINED = """
    d# = DequantizeLinear(w#, scale) l#, r# = Split<axis = 1, num_outputs = 2>(d#)
    j# = Concat<axis = 1>(r#, l#) y# = MatMul(x, j#)"""
CONVOLUTION = """
    a# = Constant<value_ints = [2, 3]>() f# = Constant<value_ints = [0, -1, 2, 1]>()
    i# = Reshape(x, f#) r# = Reshape(w#, f#) k# = {} c# = Conv(i#, k#) y# = Squeeze(c#, a#)"""

KINDS = {
    "fp32": Kind(PRODUCT),
    "fp32 in `raw_data`, to `.a`": Kind(PRODUCT, storage="raw", outputs=("-o", "model.a")),
    "fp32 in `float_data`, to `.o`": Kind(PRODUCT, storage="typed", outputs=("-o", "model.o")),
    "fp32, with `--weights`": Kind(PRODUCT, outputs=("-o", "model.so", "--weights", "weights")),
    "fp32, with `--precision fp16`": Kind(
        PRODUCT, outputs=("-o", "model.so", "--precision", "fp16")
    ),
    "fp32, one weight": Kind(PRODUCT, storage="raw", layers=1),
    "fp32, one transposed weight": Kind("t# = Transpose(w#) y# = MatMul(x, t#)", layers=1),
    "fp32, normalised": Kind("n# = LpNormalization(w#) y# = MatMul(x, n#)", storage="raw"),
    "fp32, one Gather table": Kind(
        "i# = ArgMax<axis = 1, keepdims = 0>(x) y# = Gather(w#, i#)", storage="raw", layers=1
    ),
    "fp32, Conv": Kind(CONVOLUTION.format("Identity(r#)")),
    "fp16": Kind(HALF_PRODUCT, "float16"),
    "fp16, cast to fp32": Kind("c# = Cast<to = 1>(w#) y# = MatMul(x, c#)", "float16", "raw"),
    "int8, MatMulInteger": Kind(INTEGER_PRODUCT, "int8"),
    "int8 in `int32_data`, one MatMulInteger": Kind(INTEGER_PRODUCT, "int8", "typed", layers=1),
    "int8, QLinearMatMul": Kind(
        "q# = QuantizeLinear(x, scale, middle) "
        "p# = QLinearMatMul(q#, scale, middle, w#, scale, zero, step, middle) "
        "y# = Cast<to = 1>(p#)",
        "int8",
    ),
    "int8, dequantised": Kind(DEQUANTISED, "int8"),
    "int8, one dequantised weight": Kind(DEQUANTISED, "int8", "raw", layers=1),
    "int8, dequantised for Conv": Kind(CONVOLUTION.format("DequantizeLinear(r#, scale)"), "int8"),
    "int8, dequantised and joined": Kind(JOINED, "int8"),
    "int8, one weight dequantised and joined": Kind(JOINED, "int8", layers=1),
}


def small_integers(shape: tuple[int, ...], element: str, seed: int) -> Array:
    """Their sums of products are exact in every type."""
    return np.random.default_rng(seed).integers(-1, 3, shape, np.int8).astype(element)


def write_model(kind: Kind, weight_bytes: int, folder: Path) -> int:
    """Writes `model.onnx` with about so many bytes of weights, and returns the size of `x`."""
    elements = weight_bytes / kind.layers / np.dtype(kind.element).itemsize
    # No multiple of 4, so that the last panel is partly filled.
    size = int(elements**0.5) // 4 * 4 + 2
    numbers = [str(number) for number in range(kind.layers)]
    body = " ".join(kind.layer.replace("#", number) for number in numbers)
    outputs = ", ".join(f"float[1, {size}] y{number}" for number in numbers)
    model = parser.parse_model(
        f"{HEADER} main (float[1, {size}] x) => ({outputs}) <{CONSTANTS}> {{ {body} }}"
    )
    for seed, number in enumerate(numbers):
        weight = small_integers((size, size), kind.element, seed)
        tensor = model.graph.initializer.add()
        tensor.CopyFrom(numpy_helper.from_array(weight, f"w{number}"))
        if kind.storage == "typed":
            raw = onnx.TensorProto(raw_data=np.abs(weight).tobytes()).SerializeToString()
            tensor.ClearField("raw_data")
            tensor.MergeFromString(TYPED_FIELD_TAGS[kind.element] + raw[1:])
    (folder / "data").unlink(missing_ok=True)
    is_external = kind.storage == "external"
    onnx.save(model, folder / "model.onnx", save_as_external_data=is_external, location="data")
    return size


def peak_bytes(eddyc: Path, kind: Kind, folder: Path) -> int:
    return peak_bytes_of("env", "-C", folder, eddyc, "compile", "model.onnx", *kind.outputs)


def memory_table(eddyc: Path, folder: Path) -> str:
    small, large = 50 * 10**6, 300 * 10**6
    cells = {}
    for name, kind in KINDS.items():
        peaks = []
        for weight_bytes in small, large:
            write_model(kind, weight_bytes, folder)
            peaks.append(peak_bytes(eddyc, kind, folder))
        cells[name] = {
            "Megabytes": f"{peaks[0] / 1e6:,.0f} to {peaks[1] / 1e6:,.0f}",
            "For each megabyte of weights": f"{(peaks[1] - peaks[0]) / (large - small):.2f}",
        }
    return table("Compiling 50 MB of weights, and 300 MB", cells)
