"""Times generators beside onnxruntime-genai, llama.cpp and CTranslate2."""

import argparse
import json
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

import onnx

from bench import floor, report
from bench.__main__ import BUILD, EDDYC, positive
from bench.data import ensure_written
from bench.generation import sources
from bench.generation.turn import LLAMA, NEW_TOKENS, Turn
from bench.measure import call

FOLDER = BUILD / "generators"
CACHED_TOKENS = 30, 2000
# By engine. eddyc comes first.
Turns = dict[str, list[Turn]]


def compiled(folder: Path) -> Path:
    call(EDDYC, "compile", folder, "-o", folder.with_suffix(".so"))
    return folder.with_suffix(".so")


def take_turns(models: dict[str, Path], threads: int, prompt: object, rounds: int) -> Turns:
    turns: Turns = {engine: [] for engine in models}
    for _ in range(rounds):
        for engine, model in models.items():
            text = call(
                sys.executable, "-m", "bench.generation.turn", engine, model, threads, prompt
            )
            turns[engine].append(Turn(**json.loads(text)))
    return turns


def time_cells(turns: Turns, seconds: Callable[[Turn], float], digits: int) -> dict[str, str]:
    cells = {}
    for engine, own in turns.items():
        pairs = zip(own, turns["eddyc"], strict=True)
        ratio = median(seconds(theirs) / seconds(ours) for theirs, ours in pairs)
        cells[engine] = f"{1e3 * median(map(seconds, own)):,.{digits}f}"
        cells[engine] += "" if engine == "eddyc" else f" ({ratio:.2f}x)"
    return cells


def memory_cell(turns: Turns) -> dict[str, str]:
    peaks = (f"{max(turn.peak_bytes for turn in own) / 1e6:,.0f}" for own in turns.values())
    return {"Peak MB, in that order": " / ".join(peaks)}


def floor_s(folder: Path, cached: int) -> float:
    """Reading the cache and the weights once. A table that is only looked up in does not count."""
    sizes = json.loads((folder / "genai_config.json").read_text())["model"]["decoder"]
    per_token = (
        2 * 4 * sizes["num_hidden_layers"] * sizes["num_key_value_heads"] * sizes["head_size"]
    )
    graph = onnx.load(folder / "model.onnx").graph
    read = {name for node in graph.node if node.op_type != "Gather" for name in node.input}
    weights = sum(len(tensor.raw_data) for tensor in graph.initializer if tensor.name in read)
    total = weights + per_token * (cached + NEW_TOKENS // 2)
    probe = floor.build_probe(BUILD)
    return float(total / max(float(call(probe, total)) for _ in range(8)))


def decoder_tables(thread_counts: list[int], rounds: int) -> list[str]:
    gguf = ensure_written(FOLDER / "gguf", partial(sources.write_gguf, LLAMA / "llama-quantize"))
    later, first = {}, {}
    for precision, kind in sources.GGUF_TYPES.items():
        folder = ensure_written(FOLDER / precision, partial(sources.write_genai, precision))
        models = {"eddyc": compiled(folder), "onnxruntime-genai": folder}
        models["llama.cpp"] = gguf / f"{kind}.gguf"
        for cached in CACHED_TOKENS:
            for threads in thread_counts:
                label = f"{precision}, {cached:,} tokens, {threads} thread{'s' * (threads > 1)}"
                print(f"timing {label}", file=sys.stderr)
                turns = take_turns(models, threads, cached, rounds)
                best = min(turn.token_s for turn in turns["eddyc"])
                share = f"{floor_s(folder, cached) / best:.0%}" if threads == 1 else ""
                later[label] = time_cells(turns, lambda turn: turn.token_s, 1)
                later[label] |= {"Floor's share": share}
                first[label] = time_cells(turns, lambda turn: turn.first_s, 0) | memory_cell(turns)
    return [
        report.table("SmolLM2-135M: milliseconds for each token after a prompt", later),
        report.table("SmolLM2-135M: milliseconds to the first token", first),
    ]


def whisper_table(thread_counts: list[int], rounds: int) -> str:
    exporter = BUILD / "clients-venv/bin/optimum-cli"
    folder = ensure_written(FOLDER / "whisper", partial(sources.write_whisper, exporter))
    models, rows = {"eddyc": compiled(folder), "CTranslate2": folder / "ctranslate2"}, {}
    for threads in thread_counts:
        turns = take_turns(models, threads, folder / "prompt.npz", rounds)
        counts = " / ".join(str(len(own[0].tokens)) for own in turns.values())
        cells = time_cells(turns, lambda turn: turn.first_s, 0) | memory_cell(turns)
        rows[f"int8, {threads} thread{'s' * (threads > 1)}"] = cells | {"Tokens": counts}
    return report.table("Whisper tiny: milliseconds for 30 seconds of speech", rows)


def main() -> None:
    parser = argparse.ArgumentParser(prog="tools/dev bench --generators", description=__doc__)
    parser.add_argument("--threads", nargs="+", type=positive, default=[1, 2], help="default: 1 2")
    parser.add_argument("--rounds", type=positive, default=3, help="default: 3")
    args = parser.parse_args()
    tables = [*decoder_tables(args.threads, args.rounds), whisper_table(args.threads, args.rounds)]
    print(f"Measured on {report.processor()}.\n", *tables, sep="\n")


if __name__ == "__main__":
    main()
