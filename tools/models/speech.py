"""Phonemes and speech from espeak-ng, and WAV files."""

import io
import re
import subprocess
import wave
from pathlib import Path

import numpy as np

from bench.data import Array

FULL_SCALE = 32767


def espeak(text: str, *flags: str) -> bytes:
    return subprocess.check_output(["espeak-ng", "--stdin", *flags], input=text.encode())


def phonemes(text: str, voice: str) -> str:
    """espeak-ng drops the punctuation, from which a voice takes its pauses."""
    clauses = re.findall(r"(.+?)([,.;:!?]+(?=\s|$)|$)", " ".join(text.split()))
    return " ".join(
        " ".join(espeak(words, "-q", "--ipa", "-v", voice).decode().split()) + marks
        for words, marks in clauses
    )


def speak(text: str, rate: int) -> Array:
    """Returns `rate` samples a second, between -1 and 1."""
    with wave.open(io.BytesIO(espeak(text, "--stdout", "-v", "en-us", "-s", "150"))) as sound:
        samples = np.frombuffer(sound.readframes(sound.getnframes()), np.int16) / FULL_SCALE
        count = len(samples) * rate // sound.getframerate()
    resampled = np.fft.irfft(np.fft.rfft(samples), count) * (count / len(samples))
    return np.asarray(resampled, np.float32)


def write_wav(path: Path, samples: Array, rate: int) -> None:
    with wave.open(str(path), "wb") as sound:
        sound.setparams((1, 2, rate, 0, "NONE", ""))
        sound.writeframes((samples.clip(-1, 1) * FULL_SCALE).astype("<i2").tobytes())
