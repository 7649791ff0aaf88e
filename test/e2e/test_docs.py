"""Pages of the manual that must follow the code."""

import re

import pytest

import write_docs
from support.eddyc import ROOT, eddyc


def test_reference_is_current():
    for path, text in write_docs.pages().items():
        assert path.read_text() == text, f"{path.name} is stale: run `tools/dev docs`"


def test_every_pass_has_a_lit_test():
    flags = re.findall(r"^## `--(.*)`$", (ROOT / "docs/passes.md").read_text(), re.MULTILINE)
    assert flags
    assert set(flags) <= {path.stem for path in (ROOT / "test/lit/passes").rglob("*.mlir")}


WALK = (ROOT / "docs/one-loop.md").read_text()
LISTINGS = re.findall(r"^## `([\w-]+)`.*?```mlir\n(.*?)```", WALK, re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(("stage", "listing"), LISTINGS, ids=[stage for stage, _ in LISTINGS])
def test_one_loop_shows_what_the_compiler_emits(tmp_path, stage, listing):
    """A listing's `...` stands for any text."""
    model = tmp_path / "loop.onnxtxt"
    model.write_text(re.search(r"```\n(<.*?)```", WALK, re.DOTALL)[1])
    emitted = " ".join(eddyc("compile", model, "--emit", stage).split())
    position = 0
    for piece in listing.split("..."):
        position = emitted.find(" ".join(piece.split()), position)
        assert position >= 0, f"--emit {stage} lacks:\n{piece}"


@pytest.mark.parametrize(
    ("page", "example"), [("build-systems.md", "project"), ("custom-operators.md", "custom")]
)
def test_listings_come_from_the_tested_examples(page, example):
    sources = "".join(path.read_text() for path in (ROOT / "docs/examples" / example).iterdir())
    pattern = r"```(?:c|cmake|make|starlark)\n(.*?)\n```"
    listings = re.findall(pattern, (ROOT / "docs" / page).read_text(), re.DOTALL)
    assert listings
    for listing in listings:
        for paragraph in listing.split("\n\n"):
            assert paragraph in sources
