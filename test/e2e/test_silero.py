"""Silero VAD, unedited, from C: the program in docs/examples, and a count of allocations."""

import json
import os
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest

from bench import silero
from bench.peers import open_onnxruntime
from support.c_programs import assert_flat, build_program
from support.eddyc import ROOT, eddyc

PCM, FLOAT, MU_LAW, EXTENSIBLE = 1, 3, 7, 0xFFFE
GUID_TAIL = bytes.fromhex("000000001000800000aa00389b71")

# One worker runs them all, so the model is compiled once.
pytestmark = pytest.mark.xdist_group("silero")


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    path = tmp_path_factory.mktemp("silero") / "silero.so"
    eddyc("compile", silero.model_path(), "--name", "silero", "-o", path)
    return path


@pytest.fixture(scope="module")
def vad(tmp_path_factory):
    example, library = ROOT / "docs/examples/silero", tmp_path_factory.mktemp("vad") / "silero.so"
    state = ["--state", "stateN=state", "--shape", "state=2x1x128"]
    eddyc("compile", silero.model_path(), "--name", "silero", "-o", library, *state)
    program = build_program([example / "vad.c", example / "wav.c"], library)
    return lambda *args, **options: subprocess.run([program, *args], capture_output=True, **options)


def onnxruntime_probabilities(audio, rate):
    run = open_onnxruntime(silero.model_path(), threads=1)
    window = silero.WINDOW[rate]
    overlap, chunk = window // 9, window * 8 // 9
    padded = np.pad(audio, (overlap, -len(audio) % chunk)).astype(np.float32)
    state, probabilities = np.zeros(silero.STATE_SHAPE, np.float32), []
    for start in range(0, len(audio), chunk):
        probability, state = run([padded[None, start : start + window], state, np.array(rate)])
        probabilities.append(probability.item())
    return probabilities


def assert_matches_onnxruntime(done, audio, rate=16000):
    assert done.returncode == 0, done.stderr
    times, probabilities = np.loadtxt(done.stdout.splitlines()).T
    np.testing.assert_allclose(times, 0.032 * np.arange(len(times)), atol=1e-6)
    np.testing.assert_allclose(probabilities, onnxruntime_probabilities(audio, rate), 1e-3, 1e-4)
    return probabilities


def chunk(tag, content, size=None):
    size = len(content) if size is None else size
    return tag + struct.pack("<I", size) + content + bytes(len(content) % 2)


def riff(*chunks, size=None):
    return chunk(b"RIFF", b"WAVE" + b"".join(chunks), size)


def format_chunk(encoding=PCM, channels=1, rate=16000, bits=16, extensible=False):
    frame = channels * bits // 8
    tag = EXTENSIBLE if extensible else encoding
    plain = struct.pack("<HHIIHH", tag, channels, rate, rate * frame, frame, bits)
    extension = struct.pack("<HHIH", 22, bits, 0, encoding) + GUID_TAIL
    return chunk(b"fmt ", plain + extension * extensible)


def speech(rate=16000):
    """Multiples of 1/128, which every encoding holds exactly."""
    return np.round(silero.speech(1.5, rate) * 128) / 128


def pcm(audio, bits=16):
    if bits == 8:
        return (audio * 128 + 128).astype(np.uint8).tobytes()
    words = (audio * 2**31).astype("<i4").reshape(-1, 1)
    return words.view(np.uint8)[:, 4 - bits // 8 :].tobytes()


AUDIO = speech()
FORMAT, DATA = format_chunk(), chunk(b"data", pcm(AUDIO))
TAGS = chunk(b"LIST", b"INFO" + chunk(b"INAM", b"my data " * 200))

SAME_AUDIO = {
    "extra_chunks": riff(chunk(b"JUNK", b"odd"), FORMAT, TAGS, DATA, TAGS),
    "long_format_chunk": riff(chunk(b"fmt ", FORMAT[8:] + bytes(34)), DATA),
    "extensible_24_bit": riff(
        format_chunk(bits=24, extensible=True), chunk(b"data", pcm(AUDIO, 24))
    ),
    "8_bit": riff(format_chunk(bits=8), chunk(b"data", pcm(AUDIO, 8))),
    "32_bit": riff(format_chunk(bits=32), chunk(b"data", pcm(AUDIO, 32))),
    "float": riff(format_chunk(FLOAT, bits=32), chunk(b"data", AUDIO.astype("<f4").tobytes())),
    "extensible_double": riff(
        format_chunk(FLOAT, bits=64, extensible=True), chunk(b"data", AUDIO.astype("<f8").tobytes())
    ),
    "stereo": riff(
        format_chunk(channels=2), chunk(b"data", pcm(np.stack([AUDIO * 1.5, AUDIO * 0.5], 1)))
    ),
    **{
        f"streamed_{size:x}": riff(FORMAT, chunk(b"data", pcm(AUDIO), size), size=size)
        for size in (0, 0x7FFFF000, 0xFFFFFFFF)
    },
}

REFUSED = {
    "empty": b"",
    "not a RIFF WAV file": b"ID3\x04" + bytes(100),
    "44100 Hz": riff(format_chunk(rate=44100), DATA),
    "compressed": riff(format_chunk(MU_LAW, bits=8), DATA),
    "no channels": riff(format_chunk(channels=0), DATA),
    "8 to 32 bits": riff(format_chunk(bits=64), DATA),
    "no format chunk": riff(DATA),
    "format chunk is too short": riff(chunk(b"fmt ", bytes(6)), DATA),
    "ends before any audio": riff(FORMAT, TAGS, DATA)[:100],
    "cut short": riff(FORMAT, DATA)[:-1001],
}


@pytest.mark.parametrize("rate", [8000, 16000])
def test_example_finds_the_speech(vad, rate, tmp_path):
    audio = np.round(silero.speech(3, rate) * 2**15) / 2**15
    path = tmp_path / "grüß dich.WAV"
    path.write_bytes(riff(format_chunk(rate=rate), chunk(b"data", pcm(audio))))
    probabilities = assert_matches_onnxruntime(vad(path), audio, rate)
    assert probabilities[10] < 0.1 and np.median(probabilities[30:60]) > 0.7


@pytest.mark.parametrize("name", SAME_AUDIO)
def test_example_reads_each_kind_of_file(vad, name):
    assert_matches_onnxruntime(vad("-", input=SAME_AUDIO[name]), AUDIO)


def test_example_takes_no_tags_for_audio(vad):
    done = vad("-", input=riff(FORMAT, chunk(b"data", b""), TAGS))
    assert (done.returncode, done.stdout) == (0, b"")


@pytest.mark.parametrize("cause", REFUSED)
def test_example_names_what_is_wrong(vad, cause):
    done = vad("-", input=REFUSED[cause])
    assert done.returncode == 1
    assert cause in done.stderr.decode()


def test_example_names_what_it_cannot_read(vad, tmp_path):
    assert b"absent.wav: No such file" in vad(tmp_path / "absent.wav").stderr
    assert b"Is a directory" in vad(tmp_path).stderr


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("allocator", ["default", "custom"])
def test_warmed_up_runs_allocate_nothing(library, allocator, threads):
    program = build_program([Path(__file__).parent / "programs/count_allocations.c"], library)
    runs = int(os.environ.get("SILERO_RUNS", 500))
    lines = subprocess.check_output([program, str(threads), allocator, str(runs)]).splitlines()
    before, after, calls = map(json.loads, lines)
    assert_flat(before, after, threads)
    assert calls["warm_up"][allocator] > 0, "the counter sees nothing"
    assert calls["later"] == {"default": 0, "custom": 0}
    assert calls["leaked_bytes"] == 0
