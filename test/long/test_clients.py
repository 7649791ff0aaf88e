"""Libraries that were written for onnxruntime run unmodified on eddyc, with the same answers."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from support.eddyc import ROOT
from support.values import assert_same

PROGRAMS = Path(__file__).with_name("client_programs.py")


@pytest.fixture
def agreed(tmp_path):
    """`agreed(program)` runs it on both engines, and gives the results that they agree on."""

    def results_on(engine, program):
        variables = os.environ | {"PYTHONPATH": f"{ROOT}/build/python:{ROOT}/tools"}
        command = [sys.executable, PROGRAMS, engine, program, tmp_path / engine]
        subprocess.run(command, env=variables, check=True)
        return pickle.loads((tmp_path / engine).read_bytes())

    def compare(program):
        want, got = results_on("onnxruntime", program), results_on("eddyc", program)
        assert got.keys() == want.keys()
        for name, value in want.items():
            if isinstance(value, np.ndarray):
                assert_same(got[name], value, rtol=1e-3, atol=1e-4, where=name)
            else:
                assert got[name] == value, name
        return got

    return compare


def test_rapidocr(agreed):
    assert agreed("rapidocr")["texts"].count("The capital of France is Paris.") == 2


def test_fastembed(agreed):
    assert agreed("fastembed")["embeddings"].shape == (4, 384)


def test_silero_vad(agreed):
    assert len(agreed("silero_vad")["speech_16_16000"]) >= 3


def test_optimum_feature_extraction(agreed):
    assert agreed("optimum_features")["states_True"].shape[::2] == (3, 384)


def test_optimum_sequence_classification(agreed):
    assert agreed("optimum_classification")["logits_True"].argmax() == 0


def test_optimum_causal_lm(agreed):
    assert agreed("optimum_causal_lm")["greedy_True"][1].startswith("Once upon a time")


def test_optimum_seq2seq(agreed):
    assert "Hauptstadt" in agreed("optimum_seq2seq")["greedy_True"][0]
