"""Models as onnxruntime's optimiser, its quantiser and onnxruntime-genai's builder leave them."""

import json
import shutil
from pathlib import Path

import numpy as np
import onnx
import torch
import transformers
from huggingface_hub import hf_hub_download
from onnxruntime import quantization
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
from onnxruntime.transformers.optimizer import optimize_model

from bench.data import Array
from bench.generation.sources import write_genai
from bench.peers import open_onnxruntime
from models import speech, texts
from models.sources import hub, record_onnxruntime

KOKORO = "onnx-community/Kokoro-82M-v1.0-ONNX"
# With weights of 8 bits, onnxruntime's sums saturate on AVX2, and it is no reference.
UNSATURATED = {"per_channel": True, "reduce_range": True}


def record_minilm(folder: Path) -> None:
    record_onnxruntime(folder, map(hub.tokenised, hub.BATCHES))


def fuse(folder: Path) -> None:
    source = hf_hub_download(hub.MINILM, "onnx/model.onnx")
    optimize_model(source, "bert", 12, 384).save_model_to_file(str(folder / "model.onnx"))


def write_fused(folder: Path) -> None:
    fuse(folder)
    record_minilm(folder)


def write_fused_bytes(folder: Path) -> None:
    fuse(folder)
    file, options = folder / "model.onnx", {"DefaultTensorType": onnx.TensorProto.FLOAT}
    quantization.quantize_dynamic(file, file, extra_options=options, **UNSATURATED)
    record_minilm(folder)


def write_four_bits(folder: Path) -> None:
    source = onnx.load(hf_hub_download(hub.MINILM, "onnx/model.onnx"))
    quantiser = MatMulNBitsQuantizer(source, block_size=32, is_symmetric=False)
    quantiser.process()
    onnx.save(quantiser.model.model, folder / "model.onnx")
    record_minilm(folder)


class Images:
    """Squares of random colours."""

    def __init__(self) -> None:
        squares = np.random.default_rng(0).standard_normal((4, 1, 3, 14, 14), np.float32)
        self.all = squares.repeat(16, -1).repeat(16, -2)
        self.left = iter(self.all)

    def get_next(self) -> dict[str, Array] | None:
        return next(({"image": image} for image in self.left), None)


def write_resnet(folder: Path, form: str = "QDQ") -> None:
    model = transformers.ResNetForImageClassification.from_pretrained("microsoft/resnet-50")
    file, images = folder / "model.onnx", Images()
    example = (torch.from_numpy(images.all[0]),)
    torch.onnx.export(model.eval(), example, file, input_names=["image"], dynamo=False)
    unsigned = {"activation_type": quantization.QuantType.QUInt8}
    kind = quantization.QuantFormat[form]
    quantization.quantize_static(file, file, images, kind, **unsigned, **UNSATURATED)
    record_onnxruntime(folder, [[image] for image in images.all[:2]])


def write_resnet_operators(folder: Path) -> None:
    write_resnet(folder, "QOperator")


def write_kokoro(folder: Path) -> None:
    shutil.copyfile(hf_hub_download(KOKORO, "onnx/model_quantized.onnx"), folder / "model.onnx")
    tokenizer = json.loads(Path(hf_hub_download(KOKORO, "tokenizer.json")).read_bytes())
    vocabulary = tokenizer["model"]["vocab"]
    style = np.random.default_rng(0).standard_normal((1, 256), np.float32) / 10

    def inputs(text: str) -> list[Array]:
        ids = [vocabulary[sound] for sound in speech.phonemes(text, "en-us")]
        return [np.array([[0, *ids, 0]]), style, np.ones(1, np.float32)]

    record_onnxruntime(folder, map(inputs, [texts.SHORT, "Good morning."]))


def write_step(folder: Path, precision: str = "int4") -> None:
    """One token after a sentence, and that sentence."""
    write_genai(precision, folder)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    ids = np.array([tokenizer.encode(texts.SENTENCE)])
    graph = onnx.load(folder / "model.onnx", load_external_data=False).graph
    empty = [np.zeros((1, 3, 0, 64), np.float32)] * (len(graph.input) - 2)
    prompt = [ids[:, :-1], np.ones_like(ids[:, :-1]), *empty]
    _, *caches = open_onnxruntime(folder / "model.onnx", threads=1)(prompt)
    record_onnxruntime(folder, [[ids[:, -1:], np.ones_like(ids), *caches], prompt])


def write_byte_step(folder: Path) -> None:
    write_step(folder, "int8")
