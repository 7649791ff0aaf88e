"""Models of the transformers package, exported with their greedy decoding loop.

The package's own modules are traced for one step, and the loop around that step is scripted. The
expected tokens are those of `generate`.
"""

from pathlib import Path
from typing import Any

import torch
import transformers
from torch import Tensor, nn

from bench.data import save_data_set
from models import speech, texts

Tensors = tuple[Tensor, ...]


def as_cache(tensors: Tensors) -> Any:
    """From the keys and values of each layer in turn."""
    cache = transformers.DynamicCache()
    for index, (keys, values) in enumerate(zip(tensors[::2], tensors[1::2], strict=True)):
        cache.update(keys, values, index)
        # `update` has joined them to an empty tensor, which need not be exported.
        cache.layers[index].keys, cache.layers[index].values = keys, values
    return cache


def contents(cache: Any) -> Tensors:
    return tuple(tensor for layer in cache.layers for tensor in (layer.keys, layer.values))


def empty_cache(layers: int, heads: int, width: int) -> Tensors:
    return tuple(torch.zeros(1, heads, 0, width // heads) for _ in range(2 * layers))


class Gpt2(nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def start(self, unused: Tensor) -> tuple[Tensors, Tensors]:
        config = self.model.config
        # There is no encoder to remember, but a script cannot pass an empty tuple.
        return empty_cache(config.n_layer, config.n_head, config.n_embd), (unused,)

    def step(
        self, fresh: Tensor, positions: Tensor, mask: Tensor, past: Tensors, memory: Tensors
    ) -> tuple[Tensor, Tensors]:
        cache = as_cache(past)
        hidden = self.model.transformer(
            fresh, past_key_values=cache, position_ids=positions, attention_mask=mask
        ).last_hidden_state
        return self.model.lm_head(hidden[:, -1]), contents(cache)


class Whisper(nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model
        settings = model.generation_config
        self.penalty, self.first_penalty = torch.zeros(2, model.config.vocab_size)
        self.penalty[settings.suppress_tokens] = -torch.inf
        self.first_penalty[settings.suppress_tokens + settings.begin_suppress_tokens] = -torch.inf

    def start(self, features: Tensor) -> tuple[Tensors, Tensors]:
        config = self.model.config
        heads, width = config.decoder_attention_heads, config.d_model
        encoded = self.model.model.encoder(features).last_hidden_state
        memory = tuple(
            projection(encoded).view(1, -1, heads, width // heads).transpose(1, 2)
            for layer in self.model.model.decoder.layers
            for projection in (layer.encoder_attn.k_proj, layer.encoder_attn.v_proj)
        )
        return empty_cache(config.decoder_layers, heads, width), memory

    def step(
        self, fresh: Tensor, positions: Tensor, mask: Tensor, past: Tensors, memory: Tensors
    ) -> tuple[Tensor, Tensors]:
        cache = transformers.EncoderDecoderCache(as_cache(past), as_cache(memory))
        hidden = self.model.model.decoder(
            fresh,
            attention_mask=mask,
            encoder_hidden_states=memory[0],  # Any tensor makes it attend to the cached memory.
            past_key_values=cache,
            position_ids=positions,
        ).last_hidden_state
        penalty = torch.where(positions[0, 0] == 0, self.first_penalty, self.penalty)
        return self.model.proj_out(hidden[:, -1]) + penalty, contents(cache.self_attention_cache)


class Greedy(nn.Module):
    """Returns the new tokens. The first trip reads the whole prompt, and later ones one token."""

    def __init__(self, decoder: Any, end_token: int) -> None:
        super().__init__()
        self.decoder = decoder
        self.end_token = end_token

    def forward(self, fresh: Tensor, max_new_tokens: Tensor, features: Tensor) -> Tensor:
        past, memory = self.decoder.start(features)
        tokens = torch.zeros(1, 0, dtype=torch.long)
        # Counted, as the exporter labels tensors with their first shape, which onnxruntime trusts.
        cached, made = 0, 0
        goes_on = bool(max_new_tokens > 0)
        while goes_on:
            positions = torch.arange(cached, cached + fresh.size(1)).unsqueeze(0)
            cached += fresh.size(1)
            mask = (torch.arange(cached) > positions.view(1, 1, -1, 1)).float() * -1e30
            logits, past = self.decoder.step(fresh, positions, mask, past, memory)
            fresh = logits.argmax(1, keepdim=True)
            tokens = torch.cat([tokens, fresh], 1)
            made += 1
            goes_on = bool((fresh[0, 0] != self.end_token) & (max_new_tokens > made))
        return tokens


def export(decoder: Gpt2 | Whisper, prompt: Tensor, features: Tensor | None, path: Path) -> None:
    decoder.requires_grad_(False)
    names = ["input_ids", "max_new_tokens"] + ([] if features is None else ["input_features"])
    features = torch.zeros(1) if features is None else features
    length = prompt.size(1)
    positions, mask = torch.arange(length)[None], torch.zeros(1, 1, length, length)
    examples = {"start": features, "step": (prompt, positions, mask, *decoder.start(features))}
    traced = torch.jit.trace_module(decoder, examples, check_trace=False)
    torch.onnx.export(
        torch.jit.script(Greedy(traced, decoder.model.config.eos_token_id).eval()),
        (prompt, torch.tensor(1), features),
        str(path),
        input_names=names,
        output_names=["tokens"],
        dynamic_axes={"input_ids": {1: "prompt_length"}, "tokens": {1: "new_tokens"}},
        opset_version=17,
        dynamo=False,
    )


def record(folder: Path, index: int, inputs: Tensors, tokens: Tensor) -> None:
    """`tokens` start with the prompt, which is the first input."""
    new = tokens[:, inputs[0].size(1) :]
    save_data_set(folder / f"test_data_set_{index}", [x.numpy() for x in inputs], [new.numpy()])


def write_distilgpt2(folder: Path) -> None:
    name = "distilbert/distilgpt2"
    model = transformers.GPT2LMHeadModel.from_pretrained(name, attn_implementation="eager")
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    for index, (text, limit) in enumerate([(texts.SENTENCE, 32), (texts.PARAGRAPH, 12)]):
        prompt = torch.tensor([tokenizer.encode(text)])
        tokens = model.generate(prompt, max_new_tokens=limit, do_sample=False)
        record(folder, index, (prompt, torch.tensor(limit)), tokens)
    export(Gpt2(model), prompt, None, folder / "model.onnx")


def write_whisper(folder: Path) -> None:
    name, limit = "openai/whisper-tiny", 100
    model = transformers.WhisperForConditionalGeneration.from_pretrained(
        name, attn_implementation="eager"
    )
    processor = transformers.WhisperProcessor.from_pretrained(
        name, language="en", task="transcribe"
    )
    prompt = torch.tensor([processor.tokenizer.prefix_tokens])
    rate = processor.feature_extractor.sampling_rate
    for index, text in enumerate([texts.SENTENCE, texts.PARAGRAPH]):
        sound = speech.speak(text, rate)
        features = processor(sound, sampling_rate=rate, return_tensors="pt").input_features
        tokens = model.generate(
            features,
            max_new_tokens=limit,
            language="en",
            task="transcribe",
            return_dict_in_generate=True,
        ).sequences
        record(folder, index, (prompt, torch.tensor(limit), features), tokens)
    export(Whisper(model), prompt, features, folder / "model.onnx")
