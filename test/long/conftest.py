"""Tests that `tools/dev test` runs only when an option asks for them."""

import runpy

import pytest

from support.eddyc import ROOT


@pytest.fixture(autouse=True)
def own_compile_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("EDDYC_CACHE_DIR", str(tmp_path_factory.mktemp("compile_cache")))


@pytest.fixture(scope="session")
def decode():
    """`decode(prompt)` gives the example decoder's text, by NumPy."""
    reference = runpy.run_path(ROOT / "examples/decoder/reference.py")
    return lambda prompt: reference["decode"](prompt, max_steps=16)[0]
