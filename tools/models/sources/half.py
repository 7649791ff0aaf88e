"""Models of the transformers package, turned into fp16 by onnxruntime's own converter."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
import transformers
from onnxruntime.transformers.float16 import convert_float_to_float16
from torch import Tensor, nn

from bench.data import Array
from bench.peers import open_onnxruntime
from models import texts
from models.sources import record_onnxruntime

OPSET = 14
NEW_TOKENS = 32


class FirstOutput(nn.Module):
    def __init__(self, model: Any, **options: bool) -> None:
        super().__init__()
        self.model, self.options = model, options

    def forward(self, input_ids: Tensor) -> Tensor:
        mask = torch.ones_like(input_ids)
        first: Tensor = self.model(input_ids, attention_mask=mask, **self.options)[0]
        return first


def export_halved(module: FirstOutput, ids: Array, path: Path) -> None:
    torch.onnx.export(
        module.eval().requires_grad_(False),
        (torch.from_numpy(ids),),
        str(path),
        input_names=["input_ids"],
        output_names=["output"],
        dynamic_axes={"input_ids": {1: "length"}, "output": {1: "length"}},
        opset_version=OPSET,
        dynamo=False,
    )
    onnx.save(convert_float_to_float16(onnx.load(path), keep_io_types=True), path)


def tokenised(name: str, text: str) -> Array:
    return np.array([transformers.AutoTokenizer.from_pretrained(name).encode(text)], np.int64)


def write_decoder(folder: Path, name: str) -> None:
    """The first input is a prompt and onnxruntime's greedy answer, whose every step is checked."""
    model = transformers.AutoModelForCausalLM.from_pretrained(
        name, attn_implementation="eager", dtype=torch.float32
    )
    ids = tokenised(name, "The capital of France is")
    export_halved(FirstOutput(model, use_cache=False), ids, folder / "model.onnx")
    run = open_onnxruntime(folder / "model.onnx", threads=1)
    for _ in range(NEW_TOKENS):
        ids = np.append(ids, run([ids])[0][:, -1:].argmax(-1), axis=1)
    record_onnxruntime(folder, [[ids], [tokenised(name, texts.SENTENCE)]])


def write_smollm2(folder: Path) -> None:
    write_decoder(folder, "HuggingFaceTB/SmolLM2-135M-Instruct")


def write_distilgpt2(folder: Path) -> None:
    write_decoder(folder, "distilbert/distilgpt2")


def write_t5_encoder(folder: Path) -> None:
    name = "google-t5/t5-small"
    long, short = (tokenised(name, text) for text in (texts.PARAGRAPH, texts.SHORT))
    model = transformers.T5EncoderModel.from_pretrained(name, attn_implementation="eager")
    export_halved(FirstOutput(model), short, folder / "model.onnx")
    record_onnxruntime(folder, [[long], [short]])
