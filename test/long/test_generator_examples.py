"""The commands of docs/generators.md and its Python examples, on trained models."""

import os
import subprocess
import sys

from optimum.exporters.onnx import main_export

from support.eddyc import ROOT


def run_example(name, *arguments, **options):
    command = [sys.executable, ROOT / "docs/examples/generators" / name, *arguments]
    variables = os.environ | {"PYTHONPATH": f"{ROOT}/build/python"}
    return subprocess.check_output(command, env=variables, text=True, **options)


def test_a_chat_remembers(tmp_path):
    main_export("HuggingFaceTB/SmolLM2-135M-Instruct", tmp_path, do_validation=False)
    turns = "My dog is called Biscuit. Say hello to him.\nWhat is my dog called?\n"
    assert "Biscuit" in run_example("chat.py", tmp_path, input=turns).splitlines()[-1]


def test_whisper_transcribes_a_wav_file(tmp_path):
    main_export("openai/whisper-tiny", tmp_path, do_validation=False)
    words = "On Monday the wind came from the west."
    subprocess.run(["espeak-ng", "-w", tmp_path / "speech.wav", words], check=True)
    heard = run_example("transcribe.py", tmp_path, tmp_path / "speech.wav")
    assert "wind came from the west" in heard.lower()
