"""`eddyc inspect` in each format."""

import json
from xml.etree import ElementTree

import pytest

from support.eddyc import compile_model, eddyc, eddyc_error
from support.models import build

MODEL = """(float[8] x, int64 trips, bool squash) => (float[8] y) {
    y = Loop(trips, yes, x) <body = body(int64 i, bool go, float[8] v) => (bool on, float[8] w) {
        on = Identity(go)
        w = If(squash) <
            then_branch = a() => (float[8] t) { t = Softmax(v) },
            else_branch = b() => (float[8] e) { s = Softmax(v) e = Add(v, s) }>
    }>
}"""
ODD_NAME = '<b>"é\\N&\n]'
PRINTED_NAME = ODD_NAME.replace("\n", "\\x0a")


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    model = build(MODEL)
    model.graph.node[0].name = ODD_NAME
    model.graph.output[0].name = model.graph.node[0].output[0] = ODD_NAME
    return compile_model(model, tmp_path_factory.mktemp("inspect")).path


@pytest.mark.parametrize("form", ["text", "json", "dot"])
def test_a_library_shows_what_its_model_does(library, form):
    source = library.with_suffix(".onnx")
    assert eddyc("inspect", library, "--format", form) == eddyc("inspect", source, "--format", form)


def test_json(library):
    plan = json.loads(eddyc("inspect", library, "--format", "json"))
    assert plan["outputs"] == [{"name": ODD_NAME, "type": "float32[8]"}]
    symbols = library.read_bytes()
    kernels = []
    for function in plan["functions"]:
        ids = {actor["id"] for actor in function["actors"]}
        assert {arrow[end] for arrow in function["arrows"] for end in ("from", "to")} <= ids
        kernels += [name for actor in function["actors"] for name in actor["kernels"]]
    assert kernels and all(name.encode() + b"\0" in symbols for name in kernels)


def test_text(library):
    text = eddyc("inspect", library)
    assert text.startswith("input  x: float32[8]\n")
    assert f"output {PRINTED_NAME}: float32[8]\n" in text
    assert all(word in text for word in ("entrance", "switch", "kernel", "exit", "Softmax"))
    assert "culled" not in text


def test_culled_branches_are_listed(tmp_path):
    source = tmp_path / "decided.mlir"
    source.write_text("""func.func @main(%x: f32, %y: f32) -> f32 {
        %yes = arith.constant true
        %z = ctl.case %yes : i1 -> f32 { ctl.yield %x : f32 }, { ctl.yield %y : f32 } loc("pick")
        return %z : f32
    }""")
    assert "\nculled branches\n  pick: " in eddyc("inspect", source)


def test_svg_keeps_names_as_text(library):
    picture = ElementTree.fromstring(eddyc("inspect", library, "--format", "svg"))
    assert f"output {PRINTED_NAME}: float32[8]" in list(picture.itertext())


def test_svg_without_graphviz(library, tmp_path):
    assert "graphviz" in eddyc_error("inspect", library, "--format", "svg", env={"PATH": tmp_path})
