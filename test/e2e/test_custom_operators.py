"""Operators that the user's own C functions compute."""

import ctypes

import numpy as np
import pytest

from support import values
from support.c_programs import STRICT_C99, build_program
from support.eddyc import ROOT, eddyc, eddyc_error
from support.installed import output_of
from support.models import build, ramp
from support.native import NODE_FAILED, Context, RunError

pytestmark = pytest.mark.xdist_group("custom")

EXAMPLE = ROOT / "docs/examples/custom"
DECAY = [
    *(EXAMPLE / "model.onnxtxt", "--custom-op", "com.example.Scale=scale"),
    *("--custom-op", "com.example.KeepAbove=keep_above:float32[?]"),
]
ONE_NODE = "(float[n] x) => (float[m] y) { [mine] y = local.Op(x) }"


@pytest.fixture(scope="module")
def objects(tmp_path_factory):
    folder = tmp_path_factory.mktemp("operators")
    sources = {"example": EXAMPLE / "operators.c", "test": ROOT / "test/e2e/programs/operators.c"}
    command = [
        "clang-22",
        *STRICT_C99,
        "-D_GNU_SOURCE",
        "-fPIC",
        "-I",
        ROOT,
        "-I",
        ROOT / "runtime",
    ]
    for name, source in sources.items():
        output_of(*command, "-c", source, "-o", folder / f"{name}.o")
    return {name: folder / f"{name}.o" for name in sources}


@pytest.fixture
def bound(compiled, objects):
    """`bound(model, binding...)` binds operators of the domain "local" and gives the library."""

    def compile_with(model, *bindings):
        flags = [f"--custom-op=local.{binding}" for binding in bindings]
        return compiled(model, *flags, "--link", objects["test"], "--link", objects["example"]).path

    return compile_with


def test_sizes_that_change_in_a_loop(objects, tmp_path, schedule_flags):
    library = tmp_path / "model.so"
    eddyc("compile", *DECAY, "--link", objects["example"], "-o", library, *schedule_flags)
    exported = output_of("llvm-nm-22", "--dynamic", "--defined-only", "-j", library).split()
    assert all(name.startswith("model_") for name in exported)
    x = ramp(40) * 9
    with Context(library, threads=2) as context:
        for trips in (0, 1, 3, 9):
            want = x * 0.5**trips
            values.assert_same(context.run(trips, x), [want[want > 1] if trips else x])
        allocations = context.allocations
        for _ in range(20):
            context.run(9, x)
        assert context.allocations <= allocations + 2


def test_the_program_may_define_the_functions(objects, tmp_path):
    for library in (tmp_path / "decay.so", tmp_path / "decay.a"):
        eddyc("compile", *DECAY, "--name", "decay", "-o", library)
        assert (
            output_of(build_program([EXAMPLE / "main.c", objects["example"]], library)) == "5\n2\n"
        )
    assert "eddy_operator keep_above_shapes;" in (tmp_path / "decay.h").read_text()
    assert "undefined symbol" in eddyc_error("run", tmp_path / "decay.so")


def test_a_shared_library_may_define_them(objects, tmp_path):
    shared, depfile = tmp_path / "liboperators.so", tmp_path / "decay.d"
    output_of("clang-22", "-shared", objects["example"], "-o", shared)
    eddyc("compile", *DECAY, "--link", shared, "-o", tmp_path / "decay.so", "--depfile", depfile)
    assert "left: float32" in eddyc("run", tmp_path / "decay.so")
    assert str(shared) in depfile.read_text()


def test_inputs_attributes_strings_and_booleans(bound):
    text = """(float[n] x, string[2] s, int64 k) => (string text, bool known, int64 truth) {
        text, flag = local.Echo<z = 1.5, i = -3, word = "hé", ints = [1, 2], words = ["a", ""],
                                t = float[1, 2] {4, 5}>(x, , s, k)
        known = Equal(text, expected)
        truth = Cast<to = 7>(flag)
    }"""
    attributes = " i 7/0,-3 ints 7/1,1,2 t 1/2,4,5 word 8/0,hé words 8/1,a, z 1/0,1.5"
    expected = np.array(" 1/1,0.5,2 none 8/1,größe, 7/0,9" + attributes, object)
    library = bound(build(text, 19, expected=expected), "Echo=echo:string[],bool[]")
    strings = np.array(["größe", ""], object)
    with Context(library) as context:
        assert context.run(np.float32([0.5, 2]), strings, 9) == [expected, True, 1]
        text, known, _ = context.run(np.float32([]), strings, 0)
        assert (text, known) == (" 1/1 none 8/1,größe, 7/0,0" + attributes, False)


def test_output_shapes(bound):
    text = """(float[n, 3] x, int64 size) => (a, b, c, d, e) {
        a, b, c, d = local.Number(x, size)
        e = MatMul(c, w)
    }"""
    model = build(text, w=ramp(3, 5))
    library = bound(model, "Number=number:in0, float32[], in0[2,in0], in0[?,in0.-1,in0.0,?],in0[1]")
    with Context(library) as context:
        for rows, size in ((4, 2), (0, 7), (1, 0)):
            shapes = [(rows, 3), (), (2, rows, 3), (size, 3, rows, size)]
            want = [np.arange(np.prod(shape), dtype=np.float32).reshape(shape) for shape in shapes]
            values.assert_same(context.run(ramp(rows, 3), size), [*want, want[2] @ ramp(3, 5)])
        for size, words in ((-1, "each size of -1"), (99, "no other"), (2**40, "too large")):
            with pytest.raises(RunError, match=f"Number.*{words}"):
                context.run(ramp(2, 3), size)
        assert context.run(ramp(2, 3), 1)[3].shape == (1, 3, 2, 1)


def test_a_function_runs_only_where_the_model_does(bound):
    """Its input is a constant, which might tempt the compiler to call it or to move it."""
    text = """(bool wanted, int64 trips) => (float[n] y, float[300] z) {
        y = If(wanted) <then_branch = t() => (a) { [guarded] a = local.Tally(w) },
                        else_branch = e() => (b) { b = Neg(w) }>
        z = Loop(trips, yes, w) <body = b(int64 i, bool go, float[300] v) => (on, next) {
            on = Identity(go)
            step = local.Tally<other = 1>(w)
            next = Add(v, step)
        }>
    }"""
    w, calls = ramp(300), ctypes.c_int64()
    library = bound(build(text, w=w), "Tally=tally")
    with Context(library) as context:
        with pytest.raises(RunError, match=r"guarded.*its function returned 42") as failure:
            context.run(True, 0)
        assert failure.value.status == NODE_FAILED
        values.assert_same(context.run(False, 0), [-w, w])
    with Context(library, operator_data=ctypes.addressof(calls)) as context:
        numbers = np.arange(300, dtype=np.float32)
        values.assert_same(context.run(True, 3), [numbers, w + 3 * numbers])
    assert calls.value >= 2


def test_a_binding_replaces_a_function_of_the_model_and_reports_failure(bound):
    function = '<domain: "local", opset_import: ["" : 18]> Op (p) => (q) { q = Neg(p) }'
    with (
        Context(bound(build(ONE_NODE + function), "Op=scale")) as context,
        pytest.raises(RunError, match=r"'mine'.*: it takes a float vector and a float 'factor'"),
    ):
        context.run(ramp(2))


@pytest.mark.parametrize(
    ("binding", "words", "status"),
    [
        ("local.Op", "--custom-op takes", 2),
        ("local.Op=f:", "at the end", 2),
        ("local.Op=f:float[2]", "such as float32", 2),
        ("local.Op=f:float32", "a shape in brackets", 2),
        ("local.Op=f:in0[-1]", "at '-1]'", 2),
        ("local.Op=f:in0[2", "a comma or ]", 2),
        ("local.Op=f*/", "must be a letter", 1),
        ("local.Op=gamma", "the C library has", 1),
        ("local.Op=model_run", "reserved", 1),
        ("local.Op=relu_kernel_1", "reserved", 1),
        ("local.Other=f", "--custom-op binds", 1),
        ("local.Op=f:in1", "input 1 is missing", 1),
        ("local.Op=f:in0[in0.1]", "axis 1", 1),
        ("local.Op=f:int4[2]", "int4", 1),
        ("local.Op=f:complex64[2]", "complex", 1),
        (f"local.Op=f:in0[{2**62},4]", "too large", 1),
        (f"local.Op=f:in0[{'?,' * 16}1]", "rank 17", 1),
        ("local.Op=misspelt", "undefined symbol: misspelt", 1),
    ],
)
def test_bad_bindings(objects, tmp_path, binding, words, status):
    model = tmp_path / "model.onnx"
    model.write_bytes(build(ONE_NODE).SerializeToString())
    flags = ["--custom-op", binding, "--link", objects["test"]]
    assert words in eddyc_error("compile", model, "-o", tmp_path / "m.so", *flags, status=status)


@pytest.mark.parametrize(
    ("nodes", "words"),
    [
        ("y, z = local.Op(x)", "2 outputs, but --custom-op describes 1"),
        ("s = SequenceConstruct(x)  y = local.Op(s)", "must be a tensor"),
        ("y = local.Op<g = b() => (r) { r = Neg(x) }>(x)", "attribute 'g', of type GRAPH"),
    ],
)
def test_nodes_that_cannot_be_bound(tmp_path, nodes, words):
    model = tmp_path / "model.onnx"
    model.write_bytes(build(f"(float[n] x) => (float[n] y) {{ {nodes} }}").SerializeToString())
    assert words in eddyc_error("compile", model, "--emit", "import", "--custom-op", "local.Op=f")
