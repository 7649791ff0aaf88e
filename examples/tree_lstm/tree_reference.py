"""The Tree-LSTM in NumPy. Writes a random tree and its state as an ONNX test data set.

Usage: tree_reference.py DIR
"""

import sys
from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import numpy_helper

WIDTH = 16
NODES = 25

Floats = NDArray[np.float32]
Children = NDArray[np.int64]
Inputs = tuple[Children, Floats, int, Floats, Floats]


def encode(
    children: Children, features: Floats, node: int, weights: Floats, bias: Floats
) -> tuple[Floats, Floats]:
    if node < 0:
        return np.zeros(WIDTH, np.float32), np.zeros(WIDTH, np.float32)
    (hl, cl), (hr, cr) = (encode(children, features, k, weights, bias) for k in children[node])
    z = weights @ np.concatenate([features[node], hl, hr]) + bias
    i, fl, fr, o = 1 / (1 + np.exp(-z[:4]))
    c = i * np.tanh(z[4]) + fl * cl + fr * cr
    return o * np.tanh(c), c


def random_inputs(nodes: int, seed: int = 0) -> Inputs:
    """Node 0 is the root, and each later one takes a random free place."""
    random = np.random.default_rng(seed)
    children = np.full((nodes, 2), -1)
    for node in range(1, nodes):
        children.flat[random.choice(np.flatnonzero(children[:node] < 0))] = node
    features = random.standard_normal((nodes, WIDTH), np.float32)
    weights = random.standard_normal((5, WIDTH, 3 * WIDTH), np.float32) / np.float32(4)
    bias = random.standard_normal((5, WIDTH), np.float32)
    return children, features, 0 if nodes else -1, weights, bias


def write_data_set(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    inputs = random_inputs(NODES)
    for kind, values in ("input", inputs), ("output", encode(*inputs)):
        for k, value in enumerate(values):
            onnx.save_tensor(numpy_helper.from_array(np.asarray(value)), folder / f"{kind}_{k}.pb")


if __name__ == "__main__":
    write_data_set(Path(sys.argv[1]))
