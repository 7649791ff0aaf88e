"""`eddyc inspect` lists the branches that the importer has decided, and only those."""

import json

import pytest

from support.eddyc import eddyc
from support.models import build

CHOICE = """(float[2] x, bool c) => (y) {
    y = If(c) <then_branch = a() => (t) { t = Softmax(x) }, else_branch = b() => (e) { e = %s }>
}"""
# The carried vector is as long as at the start, or it grows.
LOOP = """(float[1] x, int64 trips) => (y) {
    y = Loop(trips, yes, x) <body = body(int64 i, bool go, v) => (bool on, w) {
        on = Identity(go)
        length = Size(v)
        short = Less(length, two)
        u = If(short) <then_branch = a() => (t) { t = Softmax(v) },
                       else_branch = b() => (e) { e = Neg(v) }>
        w = %s
    }>
}"""


@pytest.mark.parametrize(
    ("text", "flags", "reasons"),
    [
        (CHOICE % "Neg(x)", [], []),
        (CHOICE % "Neg(x)", ["--bind", "c=1"], ["its condition is always true"]),
        (CHOICE % "Neg(x)", ["--bind", "c=0"], ["its condition is always false"]),
        (CHOICE % "Reshape(x, vec1)", [], ["its else_branch always fails"]),
        (LOOP % "Neg(u)", [], ["its condition is always true"]),
        (LOOP % "Concat<axis = 0>(u, x)", [], []),
    ],
    ids=["open", "true", "false", "failing", "every_trip", "first_trip_only"],
)
def test_reasons(tmp_path, text, flags, reasons):
    source = tmp_path / "model.onnx"
    source.write_bytes(build(text).SerializeToString())
    culled = json.loads(eddyc("inspect", source, "--format", "json", *flags))["culled"]
    assert [entry["reason"] for entry in culled] == reasons
    assert all(entry["node"].startswith("If ") for entry in culled)
