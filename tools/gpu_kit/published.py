"""Published models with weights that repeat. They do the same work, and compress to fit the kit."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

from bench.data import data_sets, load_tensors, save_data_set
from gpu_kit.probes import record

PERIOD = 64
MOST_KEPT_ELEMENTS = 4096
PROMPT, NEW_TOKENS = np.arange(1, 31), 32
SETTINGS = {
    **dict.fromkeys(("max_new_tokens", "min_new_tokens"), NEW_TOKENS),
    **{"num_beams": 1, "temperature": 0, "top_k": 0, "top_p": 1},
    **{"repetition_penalty": 1, "resume": 0},
}
BINDINGS = [f"--bind={name}={value}" for name, value in SETTINGS.items()]


def repeating(source: Path) -> onnx.ModelProto:
    model = onnx.load(source / "model.onnx")
    for tensor in model.graph.initializer:
        array = numpy_helper.to_array(tensor)
        if array.size > MOST_KEPT_ELEMENTS:
            wrapped = array[np.ix_(*(np.arange(size) % PERIOD for size in array.shape))]
            tensor.CopyFrom(numpy_helper.from_array(wrapped, tensor.name))
    return model


def write_encoder(source: Path, folder: Path) -> None:
    onnx.save(repeating(source), folder / "model.onnx")
    record(folder, 0, load_tensors(data_sets(source)[0], "input"))


def write_generator(eddyc: Path, source: Path, folder: Path) -> None:
    """The expected tokens are those of the CPU, where it rounds no activation."""
    shutil.copy(source / "genai_config.json", folder)
    model = repeating(source)
    exact = onnx.ModelProto()
    exact.CopyFrom(model)
    for node in exact.graph.node:
        for attribute in node.attribute:
            if attribute.name == "accuracy_level":
                attribute.i = 0
    onnx.save(exact, folder / "model.onnx")
    data = folder / "test_data_set_0"
    save_data_set(data, [PROMPT], [])
    command = [eddyc, "run", folder, "--data", data, "--output-dir", data, *BINDINGS]
    subprocess.run([*map(str, command)], check=True, stdout=subprocess.DEVNULL)
    onnx.save(model, folder / "model.onnx")
