"""One engine's turn, in a process of its own. Usage: ENGINE MODEL THREADS PROMPT

PROMPT is a number of tokens, or the archive with Whisper's inputs. It prints a `Turn` as JSON.
"""

import json
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bench.measure import call, call_with_peak
from bench.worker import peak_resident_bytes

NEW_TOKENS = 48
LLAMA = Path(__file__).resolve().parents[3] / "build/llama/bin"


@dataclass(frozen=True)
class Turn:
    """Seconds to the first token, and for each later one. Whisper has only a total."""

    first_s: float
    token_s: float
    peak_bytes: int
    tokens: list[int]


def time_tokens(generate: Callable[[Any], Iterator[int]], length: int) -> Turn:
    prompt = np.arange(length) % 1000 + 100
    next(generate(prompt[:8]))
    stamps, tokens = [time.perf_counter()], []
    for token in generate(prompt):
        stamps.append(time.perf_counter())
        tokens.append(token)
    first, *later = np.diff(stamps).tolist()
    return Turn(first, float(np.mean(later)), peak_resident_bytes(), tokens)


def time_whole(transcribe: Callable[[], list[int]]) -> Turn:
    transcribe()
    start = time.perf_counter()
    tokens = transcribe()
    return Turn(time.perf_counter() - start, 0, peak_resident_bytes(), tokens)


def with_eddyc(library: str, threads: int, prompt: str) -> Turn:
    import eddyc

    model = eddyc.load(library, threads=threads)
    if not prompt.isdigit():
        heard = np.load(prompt)
        feed = {"input_features": heard["features"], "decoder_input_ids": heard["start"]}
        return time_whole(lambda: model.run(None, feed)[0].tolist())
    lengths = {"min_new_tokens": NEW_TOKENS, "max_new_tokens": NEW_TOKENS}
    stream = model.stream()
    return time_tokens(lambda tokens: stream.generate(tokens, **lengths), int(prompt))


def with_genai(folder: str, threads: int, prompt: str) -> Turn:
    import onnxruntime_genai as genai

    config, options = genai.Config(folder), {"session_options": {"intra_op_num_threads": threads}}
    config.overlay(json.dumps({"model": {"decoder": options}}))
    model = genai.Model(config)

    def generate(tokens: Any) -> Iterator[int]:
        settings, total = genai.GeneratorParams(model), len(tokens) + NEW_TOKENS
        settings.set_search_options(min_length=total, max_length=total, do_sample=False)
        generator = genai.Generator(model, settings)
        generator.append_tokens(tokens.astype(np.int32))
        for _ in range(NEW_TOKENS):
            generator.generate_next_token()
            yield int(generator.get_next_tokens()[0])

    return time_tokens(generate, int(prompt))


def with_llama(file: str, threads: int, prompt: str) -> Turn:
    """Its own benchmark chooses no tokens. Flash attention is faster only for its prompts."""
    command = [LLAMA / "llama-bench", "-m", file, "-t", threads, "-r", 1, "-o", "json"]
    reading = ["-fa", 1, "-p", prompt, "-n", 0, *(["--no-warmup"] if int(prompt) > 512 else [])]
    writing = ["-fa", 0, "-p", 0, "-n", NEW_TOKENS, "-d", prompt]
    first = json.loads(call(*command, *reading))[0]["avg_ns"] / 1e9
    text, peak = call_with_peak(*command, *writing)
    return Turn(first, json.loads(text)[0]["avg_ns"] / 1e9 / NEW_TOKENS, peak, [])


def with_ctranslate2(folder: str, threads: int, prompt: str) -> Turn:
    # It would import PyTorch for its converters.
    sys.modules.update(dict.fromkeys(["torch", "transformers"]))  # type: ignore[arg-type]
    import ctranslate2

    model = ctranslate2.models.Whisper(folder, compute_type="int8", intra_threads=threads)
    heard = np.load(prompt)
    features = ctranslate2.StorageView.from_array(np.ascontiguousarray(heard["features"][None]))
    start = [heard["start"].tolist()]
    return time_whole(lambda: model.generate(features, start, beam_size=1)[0].sequences_ids[0])


ENGINES = {
    "eddyc": with_eddyc,
    "onnxruntime-genai": with_genai,
    "llama.cpp": with_llama,
    "CTranslate2": with_ctranslate2,
}

if __name__ == "__main__":
    engine, model_path, thread_count, given = sys.argv[1:]
    print(json.dumps(asdict(ENGINES[engine](model_path, int(thread_count), given))))
