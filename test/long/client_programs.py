"""Programs that use libraries which were written for onnxruntime.

Usage: client_programs.py ENGINE PROGRAM RESULT. Each imports its library only when it runs, so that
the engine is in place by then.
"""

import pickle
import sys
from pathlib import Path

import numpy as np

EXPORTS = Path(__file__).resolve().parents[2] / "build/clients"
MINILM = "Xenova/all-MiniLM-L6-v2"
SENTENCES = [
    "The capital of France is Paris.",
    "Compilers turn models into machine code, one kernel at a time.",
    "Hello!",
]


def rapidocr():
    from PIL import Image, ImageDraw, ImageFont
    from rapidocr import RapidOCR

    page = Image.new("RGB", (1000, 240), "white")
    for row, text in enumerate(SENTENCES):
        font = ImageFont.load_default(30)
        ImageDraw.Draw(page).text((20, 25 + 70 * row), text, "black", font)
    reader = RapidOCR()
    upright, turned = reader(page), reader(page.rotate(180))
    return {
        "texts": [*upright.txts, *turned.txts],
        "boxes": np.concatenate([upright.boxes, turned.boxes]),
        "scores": np.array(upright.scores + turned.scores),
    }


def fastembed():
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    TextEmbedding.add_custom_model(MINILM, PoolingType.MEAN, True, ModelSource(hf=MINILM), dim=384)
    model = TextEmbedding(MINILM, cache_dir=str(EXPORTS / "fastembed"))
    return {
        "embeddings": np.array(list(model.embed(SENTENCES + ["A long text. " * 100]))),
        "in_two_processes": np.array(list(model.embed(SENTENCES, batch_size=1, parallel=2))),
    }


def silero_vad():
    import torch
    from silero_vad import get_speech_timestamps, load_silero_vad

    from models.speech import speak

    results = {}
    for opset, rate in [(16, 16000), (16, 8000), (15, 16000)]:
        pause = np.zeros(rate, np.float32)
        parts = [part for text in SENTENCES for part in (pause, speak(text, rate))]
        audio = torch.from_numpy(np.concatenate(parts))
        model = load_silero_vad(onnx=True, opset_version=opset)
        results[f"speech_{opset}_{rate}"] = get_speech_timestamps(audio, model, sampling_rate=rate)
        batch = torch.stack([audio, audio.flip(0)])
        results[f"chances_{opset}_{rate}"] = model.audio_forward(batch, rate).numpy()
    return results


def exported(model_class, name, **options):
    """Exports once, so that both engines get the same files."""
    folder = EXPORTS / name
    if not folder.exists():
        partial = folder.with_name(f"{folder.name}.partial")
        model_class.from_pretrained(name, export=True, **options).save_pretrained(partial)
        partial.rename(folder)
    return model_class.from_pretrained(folder, **options)


def tokens_of(name, texts, **options):
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(name, **options)
    return tokenizer, tokenizer(texts, padding=True, return_tensors="pt")


def with_and_without_binding(model, compute):
    results = {}
    for model.use_io_binding in (False, True):
        results |= {f"{name}_{model.use_io_binding}": value for name, value in compute().items()}
    return results


def generation(model, tokenizer, tokens):
    def generate():
        options = {"max_new_tokens": 10, "pad_token_id": tokenizer.pad_token_id}
        greedy = model.generate(
            **tokens, **options, output_logits=True, return_dict_in_generate=True
        )
        beams = model.generate(**tokens, **options, num_beams=2)
        return {
            "greedy": tokenizer.batch_decode(greedy.sequences, skip_special_tokens=True),
            "beams": tokenizer.batch_decode(beams, skip_special_tokens=True),
            "logits": np.stack([step.numpy() for step in greedy.logits]),
        }

    return with_and_without_binding(model, generate)


def optimum_features():
    from optimum.onnxruntime import ORTModelForFeatureExtraction

    _, tokens = tokens_of(MINILM, SENTENCES)
    options = {"subfolder": "onnx", "file_name": "model.onnx"}
    model = ORTModelForFeatureExtraction.from_pretrained(MINILM, **options)
    return with_and_without_binding(
        model, lambda: {"states": model(**tokens).last_hidden_state.numpy()}
    )


def optimum_classification():
    """The export, which makes sessions of its own, is under test too."""
    from optimum.onnxruntime import ORTModelForSequenceClassification

    name = "cross-encoder/ms-marco-MiniLM-L6-v2"
    _, tokens = tokens_of(name, [("Where is Paris?", text) for text in SENTENCES])
    model = ORTModelForSequenceClassification.from_pretrained(name, export=True)
    return with_and_without_binding(model, lambda: {"logits": model(**tokens).logits.numpy()})


def optimum_causal_lm():
    from optimum.onnxruntime import ORTModelForCausalLM

    name, prompts = "distilbert/distilgpt2", ["The capital of France is", "Once upon"]
    tokenizer, tokens = tokens_of(name, prompts, padding_side="left", pad_token="<|endoftext|>")
    return generation(exported(ORTModelForCausalLM, name), tokenizer, tokens)


def optimum_seq2seq():
    from optimum.onnxruntime import ORTModelForSeq2SeqLM

    name = "google-t5/t5-small"
    prompts = [f"translate English to German: {text}" for text in SENTENCES[::2]]
    return generation(
        exported(ORTModelForSeq2SeqLM, name, use_merged=True), *tokens_of(name, prompts)
    )


# As in a user's program, this is at the top level, where child processes run it too.
if sys.argv[1] == "eddyc":
    import eddyc

    eddyc.install_as_onnxruntime()

if __name__ == "__main__":
    results = globals()[sys.argv[2]]()
    is_native = "onnxruntime_pybind11_state" in Path("/proc/self/maps").read_text()
    assert is_native == (sys.argv[1] == "onnxruntime")
    Path(sys.argv[3]).write_bytes(pickle.dumps(results))
