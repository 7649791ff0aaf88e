"""Names stay text in messages, descriptions, pictures and traces, whatever they hold."""

import json
from xml.etree import ElementTree

import pytest

from support.eddyc import compile_model, eddyc, eddyc_error
from support.models import build, ramp

# Each name, and how it is shown where only visible characters may stand.
NAMES = {
    '"*/ <b>&amp;\\N]': '"*/ <b>&amp;\\N]',
    "{0} {{ %s %n": "{0} {{ %s %n",
    "é名\n\x1b[2J": "é名\\x0a\\x1b[2J",
    "\uffff\x9b\u202e": "\\u{ffff}\\u{9b}\\u{202e}",
}
LONG = "é" * 20_000


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    """Each name is that of a dimension, an output and a node, which fails at its own index."""
    names = [*NAMES, LONG]
    count = range(len(names))
    model = build(f"""(float[N, 20] x, {", ".join(f"int64[2] at{n}" for n in count)})
        => ({", ".join(f"float[2, 20] y{n}" for n in count)}) {{
        {" ".join(f"y{n} = Gather (x, at{n})" for n in count)}
    }}""")
    for node, output, name in zip(model.graph.node, model.graph.output, names, strict=True):
        node.name = node.output[0] = output.name = name
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "".join(names)
    return compile_model(model, tmp_path_factory.mktemp("names"), "--profile")


def inputs(failing=None):
    return ramp(3, 20), *([0, 3 if n == failing else 1] for n in range(len(NAMES) + 1))


def test_json_has_the_names_themselves(library):
    plan = json.loads(eddyc("inspect", library.path, "--format", "json"))
    assert [port["name"] for port in plan["outputs"]] == [*NAMES, LONG]
    nodes = {node for actor in plan["functions"][0]["actors"] for node in actor["nodes"]}
    assert nodes >= {f"Gather '{name}'" for name in NAMES}


def test_text_and_pictures_spell_out_the_invisible(library):
    text = eddyc("inspect", library.path).split("\n")
    picture = ElementTree.fromstring(eddyc("inspect", library.path, "--format", "svg"))
    expected = {f"output {shown}: float32[2, 20]" for shown in NAMES.values()}
    assert expected <= set(text) and expected <= set(picture.itertext())


def test_the_trace(library, tmp_path):
    data, trace = library.write_inputs(inputs()), tmp_path / "trace.json"
    printed = eddyc("run", library.path, "--data", data, "--trace", trace)
    events = " ".join(event["name"] for event in json.loads(trace.read_bytes())["traceEvents"])
    for name, shown in NAMES.items():
        assert f"Gather '{name}'" in events and f"Gather '{shown}'" in printed


def test_run_time_errors(library):
    for failing, shown in enumerate([*NAMES.values(), "éé"]):
        message = library.run_error(*inputs(failing)).replace("\n", "\\x0a")
        assert f"{shown}': index 3 is out of range for size 3" in message


def test_a_name_that_is_not_utf8_or_holds_a_nul(tmp_path):
    model = build("(float[2] x) => (float[2] y) { [abcd] y = Transpose <perm = [1]> (x) }")
    (tmp_path / "model.onnx").write_bytes(model.SerializeToString().replace(b"abcd", b"a\xff\0d"))
    assert "'a\\xff\\x00d': [1] is not a perm" in eddyc_error("inspect", tmp_path / "model.onnx")


def test_a_fault_that_quotes_braces(compiled):
    model = build("""(bool c, float[2] x) => (float[2] y) {
        y = If (c) <then_branch = t () => (t) { t = Einsum <equation = "{7}{{"> (x) },
                    else_branch = e () => (e) { e = Neg (x) }>
    }""")
    assert "the term '{7}{{' does not suit" in compiled(model).run_error(True, ramp(2))
