"""Each kind of folder gives the tokens that transformers would, and a wrong one a clear error."""

import json

import numpy as np
import onnx
import pytest
from onnxruntime.transformers.float16 import convert_float_to_float16

import eddyc
from generators import tiny
from generators.reference import Reference
from generators.tiny import prompt, write_folder
from support import eddyc as program
from support import gpu
from support.models import noise

RUNS = [
    {},
    {"max_new_tokens": 40, "min_new_tokens": 30, "repetition_penalty": 1.5},
    {"max_new_tokens": 15, "num_beams": 3},
    {"max_new_tokens": 1, "num_beams": 2},
    {"max_new_tokens": 6, "num_beams": 30, "min_new_tokens": 3, "repetition_penalty": 1.2},
]


def cases(kind, lengths=(1, 5, 300)):
    """The inputs of a run, and the arguments of its reference."""
    if kind == "whisper":
        for features in noise(2, tiny.BINS, 9):
            language = 18 + int(tiny.logits_after([1], features)[18:21].argmax())
            yield {"input_features": features}, ([1, language, 21, 23], features)
        yield {"input_features": features, "decoder_input_ids": [5, 6]}, ([5, 6], features)
    elif kind in ("merged", "separate"):
        for source in map(prompt, lengths):
            yield {"input_ids": source}, ([1], source)
        for start in ([7, 8], [1, 7, 8]):
            yield {"input_ids": source, "decoder_input_ids": start}, ([1, 7, 8], source)
    else:
        for tokens in map(prompt, lengths):
            yield {"input_ids": tokens}, (tokens.tolist(),)


def compare(model, all_cases, runs=RUNS, **settings):
    for feed, arguments in all_cases:
        for options in runs:
            want = Reference(*arguments, **settings | options).tokens()
            assert model.run(None, feed | options)[0].tolist() == want, options


@pytest.mark.parametrize("kind", tiny.KINDS)
def test_tokens(library_of, kind):
    for threads in (1, 3):
        compare(eddyc.load(library_of(kind), threads=threads), cases(kind))


@pytest.mark.parametrize(("kind", "mode"), [("genai", "graph"), ("whisper", "host")])
def test_on_a_gpu(tmp_path, kind, mode):
    gpu.driver()
    folder = write_folder(tmp_path, kind)
    model = eddyc.compile(folder, device="cuda", gpu_control=mode, embed_ir=True)
    runs = [{"max_new_tokens": 5, "repetition_penalty": 1.5}, {"max_new_tokens": 4, "num_beams": 2}]
    compare(model, cases(kind, [3]), runs)
    if kind == "genai":
        stream = model.stream()
        first = list(stream.generate([3, 4], max_new_tokens=3, temperature=1, top_k=1))
        later = list(stream.generate([5], max_new_tokens=3, resume=True))
        assert first == Reference([3, 4], max_new_tokens=3).tokens()
        assert later == Reference([3, 4, *first, 5], max_new_tokens=3).tokens()


@pytest.mark.parametrize(
    ("kind", "file"), [("genai", "model.onnx"), ("decoder", "onnx/model.onnx")]
)
def test_half_floats(tmp_path, kind, file):
    path = write_folder(tmp_path, kind) / file
    onnx.save(convert_float_to_float16(onnx.load(path), op_block_list=[]), path)
    model = eddyc.compile(tmp_path)
    assert model.stream().get_states()[-1].type == "tensor(float16)"
    compare(model, cases(kind, [5]), [{"max_new_tokens": 6}, {"max_new_tokens": 4, "num_beams": 2}])


def test_the_folders_settings(tmp_path):
    settings = {
        "max_new_tokens": 12,
        "min_new_tokens": 2,
        "repetition_penalty": 1.1,
        "length_penalty": 2.0,
        "early_stopping": True,
        "no_repeat_ngram_size": 2,
        "suppress_tokens": [0, 9],
        "begin_suppress_tokens": list(range(10, 20)),
        "bad_words_ids": [[4], *([a, b] for a in range(5, 15) for b in range(12, 20))],
        "forced_eos_token_id": 2,
    }
    model = eddyc.compile(write_folder(tmp_path, "decoder", **settings))
    compare(model, cases("decoder", [1, 2, 9]), [{}, {"num_beams": 4}], **settings)


def test_lengths_that_count_the_prompt(tmp_path):
    folder = write_folder(tmp_path, "genai", max_length=10, min_length=10)
    model = eddyc.compile(folder, bind={"num_beams": 1})
    assert "num_beams" not in [port.name for port in model.get_inputs()]
    compare(model, cases("genai", [4]), [{}], max_new_tokens=6, min_new_tokens=6)
    with pytest.raises(eddyc.Error, match="10 tokens, but the folder's max_length is 10"):
        model.run(None, {"input_ids": prompt(10)})


def test_a_set_language(tmp_path):
    folder = write_folder(tmp_path, "whisper", language="de", task="translate")
    features = noise(tiny.BINS, 9)
    case = {"input_features": features}, ([1, 19, 22, 23], features)
    compare(eddyc.compile(folder, bind={"num_beams": 1}), [case], [{}])


@pytest.mark.parametrize(
    "options",
    [{"temperature": 3}, {"temperature": 2, "top_k": 4}, {"temperature": 4, "top_p": 0.6}],
    ids=str,
)
def test_distribution(chat, options):
    runs, scores = 5000, tiny.logits_after([3, 4]) / options["temperature"]
    order = np.argsort(-scores)[: options.get("top_k")]
    shares = np.exp(scores[order]) / np.exp(scores[order]).sum()
    kept = order[np.cumsum(shares) - shares < options.get("top_p", 1)]
    want = np.zeros(tiny.VOCABULARY)
    want[kept] = np.exp(scores[kept]) / np.exp(scores[kept]).sum()
    assert len(kept) >= 3

    feed = {"input_ids": [3, 4], "max_new_tokens": 1, **options}
    counts = np.bincount([chat.run(None, feed)[0][0] for _ in range(runs)], minlength=want.size)
    assert not counts[want == 0].any()
    assert np.all(np.abs(counts - runs * want) <= 4 * np.sqrt(runs * want) + 1)


@pytest.mark.parametrize("beams", [1, 3])
def test_sampling_follows_the_seed(chat, beams):
    def sample(source, **options):
        return list(
            source.generate([3], temperature=3, min_new_tokens=20, num_beams=beams, **options)
        )

    stream = chat.stream(seed=1)
    first = sample(stream)
    assert first == sample(chat, seed=1)
    assert first not in (sample(stream), sample(chat, seed=2))
    stream.reset()
    assert sample(stream) == first


def test_only_the_last_positions_logits_are_computed(tmp_path):
    text = program.eddyc("compile", write_folder(tmp_path, "decoder"), "--emit", "import")
    assert f"x1x{tiny.VOCABULARY}xf32" in text
    assert f"x?x{tiny.VOCABULARY}xf32" not in text


def test_variants_and_the_depfile(tmp_path):
    folder = write_folder(tmp_path / "f", "decoder")
    model = folder / "onnx/model_q4.onnx"
    (folder / "onnx/model.onnx").rename(model)
    onnx.save(onnx.load(model), model, save_as_external_data=True, location="w.bin")
    settings = folder / "generation_config.json"
    settings.write_text(settings.read_text().replace(",", ",\r\n"), "utf-8-sig")
    flags = ["-o", folder / "lm.so", "--depfile", tmp_path / "lm.d", "--bind", "num_beams=1"]

    error = program.eddyc_error("compile", folder, *flags)
    assert "no model.onnx or decoder_model_merged.onnx; --variant" in error
    assert "onnx/model_q4.onnx" in error
    program.eddyc("compile", folder, *flags, "--variant", "q4")
    compare(eddyc.load(folder / "lm.so"), cases("decoder", [3]), [{}])
    listed = (tmp_path / "lm.d").read_text().split()
    for file in (model, settings, folder / "config.json", folder / "onnx/w.bin"):
        assert str(file) in listed
    assert str(folder) not in listed


def test_the_compile_cache_sees_a_changed_setting(tmp_path):
    for count in (3, 3, 5):
        folder = write_folder(tmp_path, "no cache", max_new_tokens=count, min_new_tokens=count)
        assert len(list(eddyc.compile(folder, bind={"num_beams": 1}).generate([3]))) == count


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"typical_p": 0.5}, "generation_config.json: 'typical_p' is 0.5, which is not supported"),
        ({"num_beam_groups": 2}, "'num_beam_groups' is 2"),
        ({"return_timestamps": True}, "'return_timestamps' is true"),
        ({"top_k": "many"}, "'top_k' is of the wrong type"),
        ({"max_length": -1}, "'max_length' is negative"),
        ({"language": "klingon"}, "'language' must be one of <|de|> <|en|> <|fr|>"),
        ({"decoder_start_token_id": 99}, "the token 99 is not among the model's 24"),
    ],
)
def test_settings_that_are_refused(tmp_path, settings, message):
    folder = write_folder(tmp_path, "whisper", **settings)
    assert message in program.eddyc_error("run", folder, "--bind", "num_beams=1")


def test_files_that_are_missing_or_damaged(tmp_path):
    def error():
        return program.eddyc_error("inspect", tmp_path)

    assert "a folder needs a genai_config.json" in error()
    write_folder(tmp_path, "separate")
    (tmp_path / "encoder_model.onnx").write_text("nonsense")
    assert "encoder_model.onnx: " in error()
    (tmp_path / "decoder_model.onnx").unlink()
    assert "it has no decoder_model.onnx" in error()
    (tmp_path / "config.json").write_text(json.dumps({}), "utf-16")
    assert "config.json is not JSON in UTF-8" in error()


def test_an_input_that_nothing_gives(tmp_path):
    folder, model = write_folder(tmp_path, "genai"), tiny.grouped()
    model.graph.input.append(onnx.helper.make_tensor_value_info("mood", 1, [1]))
    onnx.save(model, folder / "model.onnx")
    assert "input 'mood': a generator has nothing to give it" in program.eddyc_error(
        "inspect", folder
    )
