import functools

import pytest

import eddyc
from generators.tiny import write_folder


@pytest.fixture(scope="session")
def library_of(tmp_path_factory):
    """`library_of(kind)` gives the path of that folder's library."""

    @functools.cache
    def compile_once(kind):
        folder = write_folder(tmp_path_factory.mktemp("folder"), kind)
        eddyc.compile(folder, folder / "model.so")
        return folder / "model.so"

    return compile_once


@pytest.fixture
def chat(library_of):
    return eddyc.load(library_of("genai"))
