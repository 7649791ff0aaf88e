"""Transcribes up to 30 seconds of 16-bit sound. Usage: python transcribe.py FOLDER FILE.wav"""

import sys
import wave

import numpy as np
from transformers import WhisperProcessor

import eddyc

RATE, LONGEST_S = 16000, 30

folder, path = sys.argv[1:]
with wave.open(path) as file:
    if file.getsampwidth() != 2:
        sys.exit(f"{path}: the samples must have 16 bits")
    frames = np.frombuffer(file.readframes(file.getnframes()), "<i2")
    samples, rate = frames.reshape(-1, file.getnchannels()).mean(1) / 32768, file.getframerate()
if len(samples) > LONGEST_S * rate:
    sys.exit(f"{path}: Whisper hears only {LONGEST_S} seconds at a time")
count = len(samples) * RATE // rate
resampled = np.fft.irfft(np.fft.rfft(samples), count) * RATE / rate

processor = WhisperProcessor.from_pretrained(folder)
features = processor(resampled, sampling_rate=RATE).input_features[0]
tokens = list(eddyc.compile(folder).generate(features))
print(processor.decode(tokens, skip_special_tokens=True).strip())
