"""Streaming, resuming, bad prompts and memory, from Python, C and the command line."""

import itertools
import json
import subprocess
import sys

import numpy as np
import pytest

import eddyc
from generators import tiny
from generators.reference import Reference
from generators.tiny import CONTEXT, prompt
from support import eddyc as program
from support import native
from support.c_programs import build_program
from support.installed import output_of

LONG = {"min_new_tokens": 12, "max_new_tokens": 12}


@pytest.mark.parametrize("kind", ["genai", "decoder", "merged decoder", "no cache"])
def test_resuming(library_of, kind):
    stream, history = eddyc.load(library_of(kind)).stream(), []
    turns = [(4, {}), (1, {"num_beams": 2}), (0, {}), (270, {"max_new_tokens": 0}), (2, {})]
    for length, options in turns:
        history += prompt(length).tolist()
        want = Reference(history, **LONG | options).tokens()
        assert list(stream.generate(prompt(length), resume=True, **LONG | options)) == want
        history += want
    assert stream.state["sequence"].tolist() == history
    assert list(stream.generate([5], **LONG)) == Reference([5], **LONG).tokens()


def test_resuming_does_not_read_the_history_again(chat):
    stream = chat.stream()
    list(stream.generate(prompt(9), **LONG))
    twin = stream.fork()
    twin.state = {"sequence": np.r_[prompt(9, seed=1), stream.state["sequence"][9:]]}
    assert list(twin.generate([4], resume=True)) == list(stream.generate([4], resume=True))
    twin.state = {"cached": 3}
    with pytest.raises(eddyc.RunError, match="disagree on how many tokens are cached"):
        list(twin.generate([4], resume=True))


@pytest.mark.parametrize("beams", [1, 2])
def test_an_iterator_stops_the_run(chat, beams):
    want = Reference([3, 4], num_beams=beams, **LONG).tokens()
    stream = chat.stream()
    tokens = stream.generate([3, 4], num_beams=beams, **LONG)
    assert list(itertools.islice(tokens, 5)) == want[:5]
    assert stream.state["sequence"].tolist() == [3, 4, *want[:5]]
    assert list(tokens) == []
    rest = Reference([3, 4, *want[:5]], **LONG).tokens()
    assert list(stream.generate([], resume=True, **LONG)) == rest


def test_an_unfinished_iterator_lets_the_program_end(library_of):
    code = "import eddyc, sys; tokens = eddyc.load(sys.argv[1]).generate([3]); next(tokens)"
    path = str(program.ROOT / "build/python")
    done = subprocess.run(
        [sys.executable, "-c", code, library_of("genai")], env={"PYTHONPATH": path}, timeout=60
    )
    assert done.returncode == 0


@pytest.mark.parametrize(
    ("feed", "message"),
    [
        ({"input_ids": [], "resume": False}, "the prompt is empty"),
        ({"input_ids": [3, 24]}, "the token 24 is not among the model's 24"),
        ({"input_ids": [-1]}, "the token -1 is not"),
        ({"input_ids": prompt(CONTEXT - 14)}, f"{CONTEXT} tokens, which leave no room"),
        ({"max_new_tokens": -1}, "max_new_tokens cannot be -1"),
        ({"num_beams": 0}, "num_beams is 0, but must lie between 1 and 1024"),
        ({"temperature": np.nan}, "temperature must be zero or a positive number"),
        ({"top_p": 1.5}, "top_p must lie between 0 and 1"),
        ({"repetition_penalty": 0}, "repetition_penalty must be a positive number"),
    ],
)
def test_a_bad_run_loses_nothing(chat, feed, message):
    stream = chat.stream()
    history = [3, 4, *stream.generate([3, 4], **LONG)]
    with pytest.raises(eddyc.RunError, match=message):
        stream.run(None, {"input_ids": [5], "resume": True} | feed)
    assert list(stream.generate([5], resume=True)) == Reference([*history, 5]).tokens()


def test_a_run_that_fails_halfway_loses_nothing(library_of):
    stream = eddyc.load(library_of("genai"), iteration_limit=20).stream()
    history = [3, *stream.generate([3], **LONG)]
    with pytest.raises(eddyc.RunError, match="limit of 20 iterations"):
        list(stream.generate([9], resume=True, min_new_tokens=50, max_new_tokens=50))
    assert (
        list(stream.generate([5], resume=True, **LONG)) == Reference([*history, 5], **LONG).tokens()
    )


def test_cancelling_at_the_last_token_loses_nothing(chat):
    stream = chat.stream()
    tokens = stream.generate([3], max_new_tokens=1)
    next(tokens)
    chat.cancel()
    with pytest.raises(eddyc.RunError, match="cancelled"):
        next(tokens)
    assert stream.state["sequence"].size == 0


def test_generation_ends_with_the_context(chat):
    assert len(list(chat.generate(prompt(CONTEXT - 3), **LONG))) == 3


def test_an_encoder_refuses_bad_prompts(library_of):
    model = eddyc.load(library_of("merged"))
    for tokens, message in [([], "empty"), ([-2], "token -2"), (prompt(601), "context is 600")]:
        with pytest.raises(eddyc.RunError, match=message):
            list(model.generate(tokens))


@pytest.mark.parametrize("kind", ["genai", "decoder"])
def test_nothing_is_allocated_for_a_token(library_of, kind):
    absent = native.Value(kind=3)
    with native.Context(library_of(kind)) as context:
        for _ in range(4):
            before = context.allocations
            tokens = context.run(prompt(5), np.int64(400), np.int64(400), *[absent] * 6)[0]
        assert (len(tokens), context.allocations - before) == (400, 0)


def test_the_c_example(tmp_path):
    folder = tiny.write_folder(tmp_path, "decoder", min_new_tokens=40)
    program.eddyc("compile", folder, "-o", tmp_path / "lm.so", "--name", "lm")
    chat = build_program([program.ROOT / "docs/examples/generators/chat.c"], tmp_path / "lm.so")
    lines = output_of(chat, "7", input="3 4\n99\n5\n").splitlines()
    first = Reference([3, 4], max_new_tokens=7, min_new_tokens=7).tokens()
    second = Reference([3, 4, *first, 5], max_new_tokens=7, min_new_tokens=7).tokens()
    assert [list(map(int, line.split())) for line in (lines[0], lines[2])] == [first, second]
    assert "the token 99 is not among" in lines[1]


def test_the_command_line(library_of, tmp_path):
    library = library_of("genai")
    np.savez(tmp_path / "a", input_ids=[3, 4], **LONG)
    np.savez(tmp_path / "b", input_ids=[5], resume=True)
    program.eddyc(
        "run", library, "--data", *sorted(tmp_path.glob("*.npz")), "--output-dir", tmp_path
    )
    first, second = (np.load(tmp_path / f"step_{k}/output_0.npy").tolist() for k in range(2))
    assert first == Reference([3, 4], **LONG).tokens()
    assert second == Reference([3, 4, *first, 5]).tokens()

    assert (
        json.loads(program.eddyc("bench", library, "--json", "--iterations", 2))["iterations"] == 2
    )
    plan = program.eddyc("inspect", library)
    for text in ("state  past_key_values.0.key: float32[1, 2, cached, 8]", "the generation loop"):
        assert text in plan
