"""A Keras sequence tagger with seeded random weights, converted by tf2onnx.

Its recurrent layers are TensorFlow while loops over tensor lists, and they skip padding.
"""

from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
import tf2onnx

from bench.data import Array
from models.sources import record_onnxruntime

WORDS = 10_000


def padded_batch(lengths: list[int]) -> list[Array]:
    words = np.random.default_rng(0).integers(1, WORDS, (len(lengths), max(lengths)), np.int32)
    return [words * (np.arange(max(lengths)) < np.array(lengths)[:, None])]


def write(folder: Path) -> None:
    keras.utils.set_random_seed(0)
    layers = keras.layers
    model = keras.Sequential(
        [
            keras.Input([None], dtype="int32"),
            layers.Embedding(WORDS, 128, keras.initializers.RandomNormal(stddev=1), mask_zero=True),
            layers.Bidirectional(layers.LSTM(128, return_sequences=True)),
            layers.GRU(128, return_sequences=True),
            layers.Dense(17),
        ]
    )
    signature = [tf.TensorSpec([None, None], tf.int32, name="words")]
    converted, _ = tf2onnx.convert.from_function(
        tf.function(model), signature, opset=17, output_path=str(folder / "model.onnx")
    )
    if all(node.op_type != "Loop" for node in converted.graph.node):
        raise AssertionError("the converted graph has no Loop")
    record_onnxruntime(folder, map(padded_batch, [[80], [23, 9, 17, 1]]))
