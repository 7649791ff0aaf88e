"""Models that are published as ONNX files."""

import shutil
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from bench.data import Array
from models import texts
from models.sources import record_onnxruntime
from models.voice import Voice

MINILM = "Xenova/all-MiniLM-L6-v2"
BATCHES = [texts.PARAGRAPH], [texts.SENTENCE, texts.SHORT]
VOICES = "rhasspy/piper-voices"
VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"


def tokenised(sentences: list[str]) -> list[Array]:
    tokenizer = Tokenizer.from_file(hf_hub_download(MINILM, "tokenizer.json"))
    tokenizer.enable_padding()
    batch = tokenizer.encode_batch(sentences)
    fields = "ids", "attention_mask", "type_ids"
    return [np.array([getattr(item, field) for item in batch], np.int64) for field in fields]


def write_minilm(folder: Path, file: str = "onnx/model.onnx") -> None:
    shutil.copyfile(hf_hub_download(MINILM, file), folder / "model.onnx")
    record_onnxruntime(folder, map(tokenised, BATCHES))


def write_minilm_quantised(folder: Path) -> None:
    write_minilm(folder, "onnx/model_quantized.onnx")


def write_piper(folder: Path) -> None:
    shutil.copyfile(hf_hub_download(VOICES, VOICE), folder / "model.onnx")
    shutil.copyfile(hf_hub_download(VOICES, f"{VOICE}.json"), folder / "config.json")
    voice = Voice(folder)
    record_onnxruntime(folder, (voice.inputs(t, noise=0) for t in (texts.SENTENCE, texts.SHORT)))
