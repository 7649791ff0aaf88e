"""What a call from Python costs, on models that do next to nothing."""

import statistics
import time
import timeit
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import onnx
import onnxruntime as ort
from onnx import parser

import eddyc

CALLS = 10_000


class Foreign:
    """A tensor that offers nothing but DLPack."""

    def __init__(self, array: Any) -> None:
        self.array = array

    def __dlpack__(self, **options: Any) -> Any:
        return self.array.__dlpack__(**options)


def negations(count: int) -> onnx.ModelProto:
    inputs, outputs = (", ".join(f"float[4] {name}{k}" for k in range(count)) for name in "xy")
    nodes = "\n".join(f"y{k} = Neg (x{k})" for k in range(count))
    header = '<ir_version: 8, opset_import: ["" : 18]>'
    return parser.parse_model(f"{header} main ({inputs}) => ({outputs}) {{ {nodes} }}")


def microseconds(engine: Any, feed: dict[str, Any]) -> float:
    """In processor time, which other programs disturb less."""
    call = partial(engine.run, None, feed)
    return timeit.timeit(call, timer=time.process_time, number=CALLS) / CALLS * 1e6


def rows(rounds: int) -> Iterator[str]:
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    for count in (1, 4):
        source = negations(count)
        ours = eddyc.compile(source)
        peer = ort.InferenceSession(source.SerializeToString(), options)
        arrays = {f"x{k}": np.arange(k, k + 4, dtype=np.float32) for k in range(count)}
        foreign = {name: Foreign(array) for name, array in arrays.items()}
        for feed in (arrays, dict(foreign)):
            np.testing.assert_array_equal(ours.run(None, feed), peer.run(None, arrays))
        times = [
            (microseconds(ours, arrays), microseconds(ours, foreign), microseconds(peer, arrays))
            for _ in range(rounds)
        ]
        medians = " | ".join(f"{statistics.median(each):.1f}" for each in zip(*times, strict=True))
        speed_up = statistics.median(theirs / own for own, _, theirs in times)
        yield f"| {count} | {medians} | {speed_up:.1f}x |"


def to_markdown(rounds: int) -> str:
    heading = (
        "| Inputs and outputs, each | eddyc, µs | with DLPack, µs | onnxruntime, µs | Speed-up |"
    )
    return "\n".join([heading, "| ---: " * 5 + "|", *rows(rounds)])
