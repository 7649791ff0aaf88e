"""Silero VAD, from its Python package, and something for it to listen to."""

import shutil
from importlib import metadata
from pathlib import Path

import numpy as np

from bench.data import Array, save_data_set
from bench.peers import open_onnxruntime

# By sample rate: the samples in one call, of which the first ninth repeats the previous call's end.
WINDOW = {16000: 576, 8000: 288}
STATE_SHAPE = (2, 1, 128)
# The first three resonances of a few vowels, in hertz.
VOWELS = np.array([(730, 1090, 2440), (270, 2290, 3010), (530, 1840, 2480), (570, 840, 2410)])


def model_path() -> Path:
    """Found without importing the package, which would import PyTorch."""
    package = metadata.distribution("silero-vad")
    return Path(str(package.locate_file("silero_vad/data/silero_vad.onnx")))


def speech(seconds: float, rate: int) -> Array:
    """Syllables of gliding vowels, between two stretches of faint noise; within [-1, 1]."""
    time = np.arange(int(seconds * rate)) / rate
    pitch = 120 + 25 * np.sin(2 * np.pi * 1.3 * time)
    phase = 2 * np.pi * np.cumsum(pitch) / rate
    syllable = 4 * time
    vowels = np.arange(len(VOWELS))
    formants = [np.interp(syllable, vowels, hertz, period=len(VOWELS)) for hertz in VOWELS.T]
    voice = np.zeros_like(time)
    for harmonic in range(1, 27):
        gain = sum(1 / (1 + ((harmonic * pitch - formant) / 90) ** 2) for formant in formants)
        voice += (gain + 0.1) * np.sin(harmonic * phase) / np.sqrt(harmonic)
    voice *= np.abs(np.cos(np.pi * syllable)) * (np.abs(time / seconds - 0.5) < 0.3)
    noise = 0.002 * np.random.default_rng(0).standard_normal(time.size)
    return np.asarray(0.5 * voice / np.abs(voice).max() + noise, np.float32)


def write(directory: Path) -> None:
    """The expected outputs are onnxruntime's."""
    model = Path(shutil.copy(model_path(), directory / "model.onnx"))
    run = open_onnxruntime(model, threads=1)
    for index, (rate, window) in enumerate(WINDOW.items()):
        audio = speech(2, rate)[None, rate : rate + window]
        inputs = [audio, np.zeros(STATE_SHAPE, np.float32), np.array(rate)]
        save_data_set(directory / f"test_data_set_{index}", inputs, run(inputs))
