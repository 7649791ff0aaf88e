"""Text to a WAV file, with a Piper voice."""

import json
import tempfile
from pathlib import Path

import numpy as np

from bench.data import Array, load_tensors, save_data_set
from bench.measure import call
from models import speech


class Voice:
    """A folder with the voice's `model.onnx` and `config.json`."""

    def __init__(self, folder: Path) -> None:
        self.model = folder / "model.onnx"
        self.config = json.loads((folder / "config.json").read_bytes())

    def inputs(self, text: str, noise: float) -> list[Array]:
        """`noise` multiplies the voice's own noise scales."""
        ids, scales = self.config["phoneme_id_map"], self.config["inference"]
        spoken = speech.phonemes(text, self.config["espeak"]["voice"])
        padded = "_".join(["^", *filter(ids.__contains__, spoken), "$"])
        numbers = [number for symbol in padded for number in ids[symbol]]
        settings = noise * scales["noise_scale"], scales["length_scale"], noise * scales["noise_w"]
        return [np.array([numbers]), np.array([len(numbers)]), np.array(settings, np.float32)]

    def say(self, eddyc: Path, text: str, wav: Path) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            data = Path(scratch, "data")
            save_data_set(data, self.inputs(text, noise=1), [])
            call(eddyc, "run", self.model, "--data", data, "--output-dir", data)
            samples = load_tensors(data, "output")[0].ravel()
        speech.write_wav(wav, samples, self.config["audio"]["sample_rate"])
