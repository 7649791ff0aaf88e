"""Folders that Optimum exports give the tokens of `generate` in transformers."""

import json
import shutil

import numpy as np
import pytest
import torch
import transformers as hub
from optimum.exporters.onnx import main_export

import eddyc

TOKENS = {"vocab_size": 48, "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
HALVES = {
    **TOKENS,
    **{
        f"{half}_{name}": 2
        for half in ("encoder", "decoder")
        for name in ("layers", "attention_heads")
    },
    **{"d_model": 32, "encoder_ffn_dim": 48, "decoder_ffn_dim": 48, "init_std": 0.3},
}
SMALL = {
    "hidden_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "initializer_range": 0.3,
}
WHISPER = {
    "no_timestamps_token_id": 47,
    "is_multilingual": True,
    "lang_to_id": {"<|en|>": 40, "<|de|>": 41, "<|fr|>": 42},
    "task_to_id": {"transcribe": 45, "translate": 46},
    "forced_decoder_ids": [[1, None], [2, 45]],
    "suppress_tokens": [7, 40, 41, 42, 45, 46, 47],
    "begin_suppress_tokens": [2, 9],
}
MODELS = {
    "gpt2": (hub.GPT2LMHeadModel, "text-generation", TOKENS | SMALL),
    "llama": (
        hub.LlamaForCausalLM,
        "text-generation",
        TOKENS | SMALL | {"intermediate_size": 48, "num_key_value_heads": 2},
    ),
    "t5": (
        hub.T5ForConditionalGeneration,
        "text2text-generation",
        TOKENS
        | {"d_model": 32, "d_kv": 8, "d_ff": 48, "num_layers": 2, "num_heads": 4}
        | {"decoder_start_token_id": 0, "tie_word_embeddings": False, "initializer_factor": 0.7},
    ),
    "bart": (hub.BartForConditionalGeneration, "text2text-generation", HALVES),
    "whisper": (
        hub.WhisperForConditionalGeneration,
        "automatic-speech-recognition",
        HALVES | {"decoder_start_token_id": 1, "max_target_positions": 64},
    ),
}
SETTINGS = [
    {},
    {"no_repeat_ngram_size": 2, "length_penalty": 2.0, "early_stopping": True, "min_length": 9},
    {
        "eos_token_id": [2, 5, 11],
        "bad_words_ids": [[4], [13, 13], [20, 21, 22]],
        "forced_bos_token_id": 6,
        "forced_eos_token_id": 2,
        "length_penalty": 0.6,
        "early_stopping": "never",
        "renormalize_logits": True,
    },
]
RUNS = [
    {},
    {"max_new_tokens": 30, "repetition_penalty": 1.4},
    {"max_new_tokens": 25, "num_beams": 3},
    {"max_new_tokens": 12, "num_beams": 5, "min_new_tokens": 4, "repetition_penalty": 1.2},
]


@pytest.fixture(scope="module", params=MODELS)
def exported(request, tmp_path_factory):
    kind, task, sizes = MODELS[request.param]
    torch.manual_seed(0)
    model = kind(kind.config_class(**sizes)).eval()
    if request.param == "whisper":
        model.generation_config = hub.GenerationConfig(
            **{name: sizes[name] for name in sizes if name.endswith("token_id")}, **WHISPER
        )
    source, folder = (tmp_path_factory.mktemp(request.param) for _ in range(2))
    model.save_pretrained(source)
    main_export(str(source), folder, task=f"{task}-with-past", do_validation=False)
    return model, folder


def prompts(model):
    random = np.random.default_rng(0)
    if model.main_input_name == "input_features":
        return random.standard_normal((3, 80, 3000), np.float32)
    return [random.integers(3, 40, length) for length in (1, 4, 7, 300)]


def expected(model, config, prompt, options):
    given = torch.from_numpy(prompt)[None]
    whole = model.generate(given, generation_config=config, return_dict_in_generate=True, **options)
    start = {
        "input_features": 4,
        "input_ids": 1 if model.config.is_encoder_decoder else len(prompt),
    }
    return whole.sequences[0, start[model.main_input_name] :].tolist()


def compare(model, folder):
    generator, config = eddyc.compile(folder), hub.GenerationConfig.from_pretrained(folder)
    for prompt in prompts(model):
        for options in RUNS:
            want = expected(model, config, prompt, options)
            assert list(generator.generate(prompt, **options)) == want, (len(prompt), options)


@pytest.mark.parametrize("settings", SETTINGS, ids=["plain", "ngrams", "forced"])
def test_same_tokens(exported, settings, tmp_path):
    model, folder = exported
    folder = shutil.copytree(folder, tmp_path / "folder")
    file = folder / "generation_config.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | settings))
    compare(model, folder)


def test_separate_decoders(exported, tmp_path):
    model, folder = exported
    if not model.config.is_encoder_decoder:
        pytest.skip("it has one graph")
    compare(
        model, shutil.copytree(folder, tmp_path / "own", ignore=shutil.ignore_patterns("*merged*"))
    )


@pytest.mark.parametrize(
    "options",
    [{"temperature": 1.5}, {"temperature": 0.8, "top_k": 6}, {"temperature": 2.0, "top_p": 0.7}],
)
def test_distribution(exported, options):
    model, folder = exported
    if model.main_input_name != "input_ids":
        pytest.skip("its encoder is too slow for so many runs")
    prompt, runs = prompts(model)[2], 4000
    scores = model.generate(
        torch.from_numpy(prompt)[None],
        **{"do_sample": True, "output_scores": True, "return_dict_in_generate": True},
        **options | {"max_new_tokens": 2},
    ).scores[0]
    want = scores[0].softmax(-1).numpy()
    generator = eddyc.compile(folder)
    feed = {"input_ids": prompt, "max_new_tokens": 2, **options}
    counts = np.bincount(
        [generator.run(None, feed)[0][0] for _ in range(runs)], minlength=want.size
    )
    assert not counts[want == 0].any()
    assert np.all(np.abs(counts - runs * want) <= 4.5 * np.sqrt(runs * want * (1 - want)) + 2)
