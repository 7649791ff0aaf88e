"""`--profile`: what is counted and how it nests, never how long it takes."""

import json
import re
from collections import Counter

import pytest

from support.eddyc import compile_model, eddyc, eddyc_error
from support.models import build, noise
from test_side_by_side import DEPTH, WIDTH, two_towers

MODEL = """(float[n, 64] x, float[64, 64] m, int64 trips) => (float[n, 64] y) {
    y = Loop(trips, yes, x) <body = outer(int64 i, bool go, float[n, 64] v) => (bool on, w) {
        on = Identity(go)
        w = Loop(i, yes, v) <body = inner(int64 j, bool g, float[n, 64] a) => (bool o, b) {
            o = Identity(g)
            b = MatMul(a, m)
        }>
    }>
}"""
ODD_NAME = '"é\\\n' + "é" * 200
MAX_EVENTS = 65_536


def inputs(trips, rows=32):
    return noise(rows, 64), noise(64, 64, seed=1) / 16, trips


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    model = build(MODEL)
    model.graph.node[0].name = ODD_NAME
    return compile_model(model, tmp_path_factory.mktemp("profile"), "--profile")


def tables(text):
    """By title, the rows as (calls, MFLOP, label)."""
    found = {}
    for block in text.split("\n\n")[1:]:
        header, *rows = (line.split(maxsplit=6) for line in block.splitlines())
        found[header[6]] = [(float(row[2]), float(row[3]), row[6]) for row in rows]
    return found


def traced(library, folder, data_set):
    trace = folder / "trace.json"
    text = eddyc("run", library.path, "--data", library.write_inputs(data_set), "--trace", trace)
    return tables(text), json.loads(trace.read_text())


@pytest.mark.parametrize("threads", [1, 2])
def test_results_are_unchanged(library, threads):
    library.check([inputs(0), inputs(4)], threads=threads)


def test_counts_are_means_per_run(library):
    data = library.write_inputs(inputs(5))
    found = tables(eddyc("bench", library.path, "--data", data, "--iterations", 3))
    products = 0 + 1 + 2 + 3 + 4
    mflop = pytest.approx(products * 2 * 32 * 64 * 64 / 1e6, abs=1e-3)
    assert found["mean of 3"] == [(1, mflop, "run")]
    loops = {re.search(r"trips: (\d+)", label)[1]: (n, work) for n, work, label in found["loop"]}
    assert loops == {"5": (1, mflop), str(products): (5, mflop)}
    for title in ("actor", "nodes"):
        assert [row[:2] for row in found[title] if row[1]] == [(products, mflop)]
    assert any("MatMul" in label for _, _, label in found["nodes"])
    assert any('"é\\\\x0a' in label for _, _, label in found["loop"])


def test_the_trace_nests(library, tmp_path):
    _, trace = traced(library, tmp_path, inputs(3))
    events = trace["traceEvents"]
    kinds = Counter(event["cat"] for event in events)
    assert (kinds["run"], kinds["loop"], trace["otherData"]["dropped"]) == (1, 4, 0)
    assert any(ODD_NAME[:10] in event["name"] for event in events)

    def encloses(outer, inner):
        return outer["ts"] <= inner["ts"] <= outer["ts"] + outer["dur"] - inner["dur"] + 1e-6

    products = [event for event in events if event["cat"] == "step" and "MatMul" in event["name"]]
    assert len(products) == 3
    for product in products:
        around = [event["cat"] for event in events if encloses(event, product)]
        assert around == ["run", "loop", "loop", "actor", "step"]


def test_a_long_run_has_a_bounded_trace_and_whole_tables(library, tmp_path):
    found, trace = traced(library, tmp_path, inputs(300, rows=1))
    assert len(trace["traceEvents"]) == MAX_EVENTS
    calls = sum(row[0] for rows in found.values() for row in rows)
    assert trace["otherData"]["dropped"] == calls - MAX_EVENTS
    assert 300 * 299 / 2 in [row[0] for row in found["nodes"]]


def test_json_stays_one_object(library):
    assert json.loads(eddyc("bench", library.path, "--iterations", 1, "--json"))["iterations"] == 1


def test_the_plan_is_unchanged(library):
    source = library.path.with_suffix(".onnx")
    show = ["--format", "json"]
    assert eddyc("inspect", library.path, *show) == eddyc("inspect", source, *show)


def test_without_the_option_nothing_is_left(compiled, tmp_path):
    plain = compiled(build("(float[8] x) => (float[8] y) { y = Relu(x) }")).path
    assert b"profile" not in plain.read_bytes()
    assert "--profile" in eddyc_error("run", plain, "--trace", tmp_path / "trace.json", status=2)
    assert "compiled already" in eddyc_error("run", plain, "--profile", status=2)


@pytest.mark.parametrize("threads", [1, 2])
def test_actors_side_by_side_are_timed_as_one(compiled, threads):
    towers = compiled(two_towers(), "--profile")
    towers.check([(noise(1, WIDTH), noise(1, WIDTH, seed=1))], threads=threads)
    found = tables(eddyc("run", towers.path, "--threads", threads))
    for title in ("actor", "nodes"):
        [(calls, mflop, _)] = [row for row in found[title] if re.match(r"main:\d+\+\d+", row[2])]
        assert calls == 1 and mflop >= 2 * DEPTH * 2 * WIDTH * WIDTH / 1e6


def test_scatters_and_routines(compiled):
    graph = """(float[40] x, int64[3] at) => (float[40] y) {
        k = Constant<value_ints = [3]>()
        top, where = TopK(x, k)
        y = ScatterElements(x, at, top)
    }"""
    model = compiled(build(graph), "--profile")
    model.check([(noise(40), [5, 1, 7])])
    labels = " ".join(label for _, _, label in tables(eddyc("run", model.path))["nodes"])
    assert "TopK" in labels and "ScatterElements" in labels
