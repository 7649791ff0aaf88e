"""Writes the models in each engine's format."""

import sys
import tempfile
from pathlib import Path

import numpy as np

from bench.measure import call
from models import speech, texts

SMOL, WHISPER = "HuggingFaceTB/SmolLM2-135M-Instruct", "openai/whisper-tiny"
GGUF_TYPES = {"int4": "Q4_0", "int8": "Q8_0"}


def write_genai(precision: str, folder: Path) -> None:
    with tempfile.TemporaryDirectory() as cache:
        builder = [sys.executable, "-m", "onnxruntime_genai.models.builder", "-e", "cpu"]
        places = ["-m", SMOL, "-o", folder, "-c", cache]
        call(*builder, *places, "-p", precision, "--extra_options", "hf_token=false")


def write_gguf(quantiser: Path, folder: Path) -> None:
    """Without a vocabulary, which llama-bench does not need."""
    import gguf
    import transformers

    model = transformers.AutoModelForCausalLM.from_pretrained(SMOL).float()
    config, whole = model.config, folder / "F32.gguf"
    writer = gguf.GGUFWriter(whole, "llama")
    writer.add_tokenizer_model("none")
    writer.add_vocab_size(config.vocab_size)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_freq_base(config.rope_parameters["rope_theta"])
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    for name, parameter in model.named_parameters():
        weight = parameter.detach().numpy()
        # llama.cpp rotates neighbouring features, where transformers pairs a head's two halves.
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            halves = weight.reshape(-1, 2, config.head_dim // 2, config.hidden_size)
            weight = halves.swapaxes(1, 2).reshape(weight.shape)
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), weight)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    for kind in GGUF_TYPES.values():
        call(quantiser, "--pure", whole, folder / f"{kind}.gguf", kind)
    whole.unlink()


def write_whisper(exporter: Path, folder: Path) -> None:
    """eddyc's encoder stays in floats: with one scale for a whole activation, it gives nonsense."""
    import ctranslate2
    import transformers
    from onnxruntime.quantization import quantize_dynamic

    call(exporter, "export", "onnx", "--model", WHISPER, folder)
    decoder = folder / "decoder_model_merged.onnx"
    options = {"per_channel": True, "reduce_range": True, "extra_options": {"EnableSubgraph": True}}
    quantize_dynamic(decoder, decoder, ["MatMul", "Gather"], **options)
    converter = ctranslate2.converters.TransformersConverter(WHISPER)
    converter.convert(str(folder / "ctranslate2"), quantization="int8")
    processor = transformers.WhisperProcessor.from_pretrained(
        WHISPER, language="en", task="transcribe"
    )
    rate = processor.feature_extractor.sampling_rate
    features = processor(speech.speak(texts.PARAGRAPH, rate), sampling_rate=rate).input_features[0]
    np.savez(folder / "prompt", features=features, start=processor.tokenizer.prefix_tokens)
