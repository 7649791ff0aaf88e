"""The decoder in NumPy. Writes its inputs and outputs as an ONNX test data set.

Usage: reference.py DIR
"""

import sys
from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import numpy_helper, parser

END_TOKEN = 0
PROMPT = [3, 1]
MAX_STEPS = 16


def decode(prompt: list[int], max_steps: int) -> tuple[list[int], NDArray[np.float32]]:
    model = parser.parse_model(Path(__file__).with_name("decoder.onnxtxt").read_text())
    weights = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}

    text = list(prompt)
    state = np.tanh(weights["embedding"][prompt].sum(axis=0))
    for _ in range(max_steps):
        if state @ weights["router"] > 0:
            hidden = np.tanh(state @ weights["smooth_weight"])
        else:
            hidden = np.maximum(state @ weights["sharp_weight"], 0)
        token = int(np.argmax(hidden @ weights["head"]))
        text.append(token)
        state = hidden + weights["embedding"][token]
        if token == END_TOKEN:
            break
    return text, state


def write_data_set(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    text, state = decode(PROMPT, MAX_STEPS)
    values = {"input_0": PROMPT, "input_1": MAX_STEPS, "output_0": text, "output_1": state}
    for name, value in values.items():
        onnx.save_tensor(numpy_helper.from_array(np.asarray(value)), folder / f"{name}.pb")


if __name__ == "__main__":
    write_data_set(Path(sys.argv[1]))
