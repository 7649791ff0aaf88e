"""Maps: their three operators, and their way through the C interface, files and Python."""

import numpy as np
import onnxruntime as ort
import pytest
from onnx import SequenceProto, TensorProto, helper, numpy_helper, parser

import eddyc
from support import gpu, native
from support.c_programs import build_program
from support.eddyc import ROOT, compile_model, eddyc_error
from support.eddyc import eddyc as command_line
from support.installed import output_of
from support.models import noise, ramp
from support.values import assert_same

PIPELINE = """(map(string, float) features, seq(map(int64, float)) earlier)
    => (seq(map(int64, float)) scores, seq(map(int64, float)) earlier) {
    row = ml.DictVectorizer <string_vocabulary = ["a", "b"]> (features)
    scores = ml.ZipMap <classlabels_int64s = [7, 4]> (row)
}"""
EARLIER = [{9: 1.0, 2: 0.5}, {-3: 2.0}]


def build(text):
    imports = '"" : 21, "ai.onnx.ml" : 1'
    text = text.replace("ml.", "ai.onnx.ml.")
    return parser.parse_model(f"<ir_version: 10, opset_import: [{imports}]> g {text}")


def assert_like_onnxruntime(text, *feeds):
    model = build(text)
    ours, theirs = eddyc.compile(model), ort.InferenceSession(model.SerializeToString())
    for ports in "get_inputs", "get_outputs":
        got, want = ([port.type for port in getattr(one, ports)()] for one in (ours, theirs))
        assert got == want
    for feed in feeds:
        assert_same(ours.run(None, feed), theirs.run(None, feed), 0, 0)
    return ours


@pytest.fixture(scope="module")
def pipeline(tmp_path_factory):
    return compile_model(build(PIPELINE), tmp_path_factory.mktemp("pipeline")).path


def test_zip_map_sorts_its_labels_and_keeps_the_last_of_equal_ones():
    model = assert_like_onnxruntime(
        """(float[n, m] x, float[3] v)
        => (seq(map(int64, float)) a, seq(map(string, float)) b, seq(map(int64, float)) c) {
        a = ml.ZipMap <classlabels_int64s = [-1, 4, 9000000000]> (x)
        b = ml.ZipMap <classlabels_strings = ["émeu", "zebra", ""]> (x)
        c = ml.ZipMap <classlabels_int64s = [5, 2, 5]> (v)
    }""",
        *({"x": noise(rows, 3), "v": ramp(3)} for rows in (0, 1, 70)),
    )
    with pytest.raises(eddyc.RunError, match="X has 2 columns, but there are 3 labels"):
        model.run(None, {"x": ramp(1, 2), "v": ramp(3)})


def test_dict_vectorizer_passes_over_unknown_keys():
    assert_like_onnxruntime(
        """(map(string, float) s, map(int64, float) i) => (float[1, 4] a, float[1, 3] b) {
        a = ml.DictVectorizer <string_vocabulary = ["z", "größe", "", "z"]> (s)
        b = ml.DictVectorizer <int64_vocabulary = [8, -2, 0]> (i)
    }""",
        {"s": {"z": 1.5, "new": 7.0, "": -1.0}, "i": {0: 2.0, 5: 1.0, -2: np.nan}},
        {"s": {"größe": 3}, "i": {k: float(k) for k in range(500)}},
    )


@pytest.mark.parametrize(
    ("declared", "given", "want"),
    [
        ("string, int64", {"b": 2**60}, np.int64([[0, 2**60]])),
        ("string, double", {"a": 0.1}, np.float64([[0.1, 0]])),
        ("int64, string", {2: "two", 3: "three"}, np.array([["", "two"]], object)),
    ],
)
def test_other_types_of_value(declared, given, want):
    words = (
        'string_vocabulary = ["a", "b"]' if "string," in declared else "int64_vocabulary = [1, 2]"
    )
    model = eddyc.compile(
        build(
            f"""(map({declared}) x) => ({declared.split()[1]}[1, 2] y, map({declared}) x) {{
            y = ml.DictVectorizer <{words}> (x) }}"""
        )
    )
    assert_same(model.run(None, {"x": given}), [want, given], 0, 0)
    assert_same(model.run(None, {"x": {}}), [np.full_like(want, type(want[0, 0])()), {}])


def casts(value_type):
    return f"""(map(int64, {value_type}) x) => (float[1, n] a, int64[1, n] b, string[1, n] c,
        float[1, 4] d, int64[1, 4] e, string[1, 4] f) {{
        a = ml.CastMap (x)
        b = ml.CastMap <cast_to = "TO_INT64"> (x)
        c = ml.CastMap <cast_to = "TO_STRING"> (x)
        d = ml.CastMap <map_form = "SPARSE", max_map = 4> (x)
        e = ml.CastMap <map_form = "SPARSE", max_map = 4, cast_to = "TO_INT64"> (x)
        f = ml.CastMap <map_form = "SPARSE", max_map = 4, cast_to = "TO_STRING"> (x)
    }}"""


def test_cast_map_of_floats():
    shuffled = np.random.default_rng(0).permutation(100).tolist()
    model = assert_like_onnxruntime(
        casts("float"),
        {"x": {3: -2.75, 0: 1e10, 9: 1e-9}},
        {"x": {key: key / 3 for key in shuffled}},
    )
    assert model.run(["a"], {"x": {}})[0].shape == (1, 0)
    with pytest.raises(eddyc.RunError, match="the key -1 is negative"):
        model.run(None, {"x": {-1: 0.0}})


def test_cast_map_of_strings():
    model = eddyc.compile(build(casts("string")))
    got = model.run(None, {"x": {2: "-1.5", 0: "12"}})
    assert [output.tolist() for output in got] == [
        *([[12, -1.5]], [[12, -1]], [["12", "-1.5"]]),
        *([[12, 0, -1.5, 0]], [[12, 0, -1, 0]], [["12", "0.f", "-1.5", "0.f"]]),
    ]
    with pytest.raises(eddyc.RunError, match="is not a number"):
        model.run(None, {"x": {0: "twelve"}})


def test_maps_enter_and_leave_branches():
    """The If leaves the rank open, so ZipMap is imported in each arm."""
    model = eddyc.compile(
        build(
            """(bool c, map(int64, float) x, float[n, 2] rows) => (seq(map(string, float)) y) {
        scores = If (c) <
            then_branch = t () => (float[2] v) {
                row = ml.DictVectorizer <int64_vocabulary = [1, 2]> (x)
                v = Squeeze (row)
            },
            else_branch = e () => (float[n, 2] m) { m = Neg (rows) }>
        y = ml.ZipMap <classlabels_strings = ["p", "q"]> (scores)
    }"""
        )
    )
    feed = {"x": {2: 5.0}, "rows": [[1, 2], [3, 4]]}
    assert model.run(None, feed | {"c": True}) == [[{"p": 0, "q": 5}]]
    assert model.run(None, feed | {"c": False}) == [[{"p": -1, "q": -2}, {"p": -3, "q": -4}]]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("(map(int64, float) x) => (float[n] y) { y = Neg (x) }", "cannot be map(int64,"),
        ("(map(int64, float) x) => (float[n] x) {}", "its value is map(int64,tensor(float))"),
        ("(map(int8, float) x) => (map(int8, float) x) {}", "from int64 or string"),
        ("(float[1] x) => (float[1, 1] y) { y = ml.CastMap (x) }", "cannot be tensor(float)"),
    ],
)
def test_refused_models(text, words):
    with pytest.raises(eddyc.CompileError) as error:
        eddyc.compile(build(text))
    assert words in str(error.value)


def test_sequences_of_maps_keep_their_own_keys(pipeline):
    earlier = [*EARLIER, {}, {9: 3.0}]
    got = eddyc.load(pipeline).run(None, {"features": {"b": 1}, "earlier": earlier})
    assert got == [[{4: 1, 7: 0}], earlier]


@pytest.mark.parametrize(
    ("features", "earlier", "words"),
    [
        ([{"a": 1.0}], [], "takes a dict for each map, not list"),
        ({1: 1.0}, [], "must be string, but holds int"),
        ({"a": "one"}, [], "must be float32"),
        ({"a": [1.0, 2.0]}, [], "single numbers or strings"),
        ({}, {1: 1.0}, "must be a sequence of maps"),
        ({}, [{1.5: 1.0}], "holds a number that this type lacks"),
    ],
)
def test_unfit_dicts(pipeline, features, earlier, words):
    with pytest.raises(eddyc.InputError, match=words):
        eddyc.load(pipeline).run(None, {"features": features, "earlier": earlier})


def test_from_c_after_a_header_without_maps(pipeline):
    shared, _, _ = (ROOT / "runtime/eddy.h").read_text().partition("#ifndef EDDY_HAS_MAPS")
    pipeline.with_name("before_maps.h").write_text(shared)
    program = build_program([ROOT / "test/e2e/programs/maps.c"], pipeline)
    scores = "4=3 7=5 ;"
    assert output_of(program).splitlines() == [
        *(scores, "", scores, scores),
        *("input 'features' must be a map", scores),
    ]


def test_runs_with_maps_leak_nothing_and_check_their_vectors(pipeline):
    keep = []
    words, ones = np.array(["a", "b"], object), np.ones(2, "f4")
    features = native.lend_map(words, ones, keep)
    earlier = [native.lend_map(np.int64([1, 2]), ones, keep)]
    with native.Context(pipeline) as context:
        for _ in range(4):
            context.run(features, earlier)
        allocations = context.allocations
        for keys, values, message in [
            (words, ones[:1], "has 2 keys, but 1 values"),
            (np.int64([1, 2]), ones, "keys of input 'features' must be string, but are int64"),
            (words, ones[None], "values of input 'features' must be a vector"),
        ]:
            with pytest.raises(native.RunError, match=message):
                context.run(native.lend_map(keys, values, keep), earlier)
        for _ in range(50):
            assert context.run(features, earlier) == [[{4: 1, 7: 1}], [{1: 1, 2: 1}]]
        assert context.allocations == allocations


def test_maps_on_a_gpu(tmp_path):
    gpu.driver()
    library = compile_model(build(PIPELINE), tmp_path, *gpu.flags("host")).path
    got = eddyc.load(library).run(None, {"features": {"a": 2}, "earlier": EARLIER})
    assert got == [[{4: 0, 7: 2}], EARLIER]
    keep = []
    features = native.lend_map(np.array(["a"], object), np.ones(1, "f4"), keep)
    earlier = [native.lend_map(np.arange(count), np.ones(count, "f4"), keep) for count in (3, 1)]
    with native.Context(library, output_device=1) as context:
        maps = (native.Value * 2).from_address(context.run_values(features, earlier)[1].items)
        first, second = (native.Value.from_address(one.items) for one in maps)
        assert (first.device, first.dims[0], second.dims[0]) == (1, 3, 1)
        assert second.data - first.data == 3 * 8


def map_of(entries, dtype=np.float32):
    key_type = TensorProto.STRING if isinstance(next(iter(entries)), bytes) else TensorProto.INT64
    values = numpy_helper.from_list([dtype(value) for value in entries.values()])
    return helper.make_map("", key_type, list(entries), values)


def sequence_of(*maps):
    return helper.make_sequence("", SequenceProto.MAP, maps)


def save_maps(path, maps):
    message = map_of(maps) if isinstance(maps, dict) else sequence_of(*map(map_of, maps))
    path.write_bytes(message.SerializeToString())


def test_the_command_line(pipeline, tmp_path):
    save_maps(tmp_path / "input_0.pb", {b"b": 3, b"a": 0.5})
    save_maps(tmp_path / "input_1.pb", EARLIER)
    assert command_line("run", pipeline, "--data", tmp_path, "--output-dir", tmp_path) == (
        "scores: sequence of 1 {{4: 3, 7: 0.5}}\nearlier: sequence of 2 {{9: 1, 2: 0.5}, {-3: 2}}\n"
    )
    saved = SequenceProto.FromString((tmp_path / "output_1.pb").read_bytes())
    assert numpy_helper.to_list(saved) == EARLIER

    save_maps(tmp_path / "output_0.pb", [{7: 0.50001, 4: 3}])
    assert "ok" in command_line("verify", pipeline, "--data", tmp_path)
    for expected, words in [
        ({7: 0.6, 4: 3}, "item 0: has 0.5 for the key 7, expected 0.6"),
        ({7: 0.5, 5: 3}, "lacks the key 5"),
        ({7: 0.5}, "has the unexpected key 4"),
    ]:
        save_maps(tmp_path / "output_0.pb", [expected])
        assert words in eddyc_error("verify", pipeline, "--data", tmp_path)

    assert "scores: sequence of 1 {{4: 0, 7: 0}}" in command_line("run", pipeline)
    assert command_line("inspect", pipeline).startswith(
        "input  features: map<string, float32>\ninput  earlier: sequence<map<int64, float32>>\n"
    )


@pytest.mark.parametrize(
    ("earlier", "words"),
    [
        (sequence_of(map_of({1: 0.5}, np.float64)), "must be one float32, but is float64[]"),
        (sequence_of(map_of({b"one": 1})), "must be int64, but are string"),
        (numpy_helper.from_list([ramp(1)]), "must hold only maps"),
    ],
    ids=["values", "keys", "items"],
)
def test_unfit_files(pipeline, tmp_path, earlier, words):
    save_maps(tmp_path / "input_0.pb", {b"a": 1})
    (tmp_path / "input_1.pb").write_bytes(earlier.SerializeToString())
    assert words in eddyc_error("run", pipeline, "--data", tmp_path)
