"""Models that are deep, long or huge: compiled below the limits, and refused past them."""

import os
import resource

import numpy as np
import pytest
from onnx import helper

from support.eddyc import Library, eddyc, eddyc_error
from support.models import build, ramp

HEADER = '<ir_version: 8, opset_import: ["" : 18, "local" : 1]>\n'
MAX_NESTING = 512


def cap():
    """A compile that runs away is killed, well before it could exhaust the machine."""
    resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
    # A sanitizer maps terabytes of shadow memory.
    if "EDDYC_SANITIZE" not in os.environ:
        resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))


def saved(model, folder):
    """Writes a ModelProto, or the text of a model."""
    path = folder / ("model.onnxtxt" if isinstance(model, str) else "model.onnx")
    path.write_bytes(model.encode() if isinstance(model, str) else model.SerializeToString())
    return path


def compile_capped(source, signature=None):
    """`signature` stands in for a model that Python's protobuf is too shallow to hold."""
    library = source.with_suffix(".so")
    eddyc("compile", source, "-o", library, preexec_fn=cap)
    return Library(signature, library)


def refusal(source):
    message = eddyc_error("compile", source, "-o", source.with_suffix(".so"), preexec_fn=cap)
    assert str(source) in message and len(message) < 2000
    return message


CHAIN_SIGNATURE = "(int64 k, float[N] x) => (float[N] y0)"


def else_if_chain(length):
    """Arm n multiplies by n, and the last else negates."""
    arms = "".join(
        f"""n{n} = Constant <value_int = {n}> ()  c{n} = Equal (k, n{n})
            y{n} = If (c{n}) <
                then_branch = t () => (t{n}) {{ f{n} = CastLike (n{n}, x)  t{n} = Mul (x, f{n}) }},
                else_branch = e () => (y{n + 1}) {{
        """
        for n in range(length)
    )
    return f"{HEADER} main {CHAIN_SIGNATURE} {{ {arms} y{length} = Neg (x) {'}>' * length} }}"


def field(number, content):
    """A protobuf field that holds a message or a string."""
    size, length = len(content), b""
    while size >= 0x80:
        length += bytes([size & 0x7F | 0x80])
        size >>= 7
    return bytes([number << 3 | 2]) + length + bytes([size]) + content


def binary_else_if_chain(length, folder):
    """The same as a .onnx file. Python's protobuf cannot nest so deep, but its messages append."""
    graph = build(f"() => (y{length}) {{ y{length} = Neg (x) }}").graph.SerializeToString()
    for n in reversed(range(length)):
        level = build(f"""{f"() => (y{n})" if n else CHAIN_SIGNATURE} {{
            n{n} = Constant <value_int = {n}> ()  c{n} = Equal (k, n{n})
            y{n} = If (c{n}) <
                then_branch = t () => (t{n}) {{ f{n} = CastLike (n{n}, x)  t{n} = Mul (x, f{n}) }},
                else_branch = e () => () {{}}>
        }}""")
        node = level.graph.node.pop()
        otherwise = node.attribute.pop().SerializeToString() + field(6, graph)
        graph = level.graph.SerializeToString()
        graph += field(1, node.SerializeToString() + field(5, otherwise))
    level.ClearField("graph")
    (folder / "model.onnx").write_bytes(level.SerializeToString() + field(7, graph))
    return folder / "model.onnx"


def test_an_else_if_chain_of_200(tmp_path):
    binary = binary_else_if_chain(200, tmp_path)
    text = saved(else_if_chain(200), tmp_path)
    assert eddyc("compile", text, "--emit", "import") == eddyc(
        "compile", binary, "--emit", "import"
    )
    library = compile_capped(binary, build(CHAIN_SIGNATURE + "{}"))
    data = [(k, ramp(5)) for k in (0, 77, 199, 200)]
    library.check(data, lambda k, x: [x * np.float32(k) if k < 200 else -x])


def test_nesting_up_to_the_limit_is_imported(tmp_path):
    source = binary_else_if_chain(MAX_NESTING - 1, tmp_path)
    program = eddyc("compile", source, "--emit", "cull-branches", preexec_fn=cap)
    assert program.count("ctl.case") == MAX_NESTING - 1


@pytest.mark.parametrize("length", [MAX_NESTING + 1, 2 * MAX_NESTING])
def test_nesting_past_the_limit(tmp_path, length):
    assert "512" in refusal(binary_else_if_chain(length, tmp_path))
    assert "512" in refusal(saved(else_if_chain(length), tmp_path))


def test_brackets_count_only_outside_comments_and_strings(tmp_path):
    smileys = f"# {':(' * 2000}\n"
    model = f'{HEADER} main (float x) => (float y) {{ ["{"(" * 2000}"] y = Neg (x) }}'
    assert "negf" in eddyc("compile", saved(smileys + model, tmp_path), "--emit", "import")
    deep = f"# {')' * 100_000}\n{HEADER} main ({'seq(' * 100_000}"
    assert "line 3, column" in refusal(saved(deep, tmp_path))


@pytest.mark.parametrize("opening", ['"a.b"() ({', "tuple<", "["])
def test_deep_mlir(tmp_path, opening):
    start = "" if "{" in opening else "#deep = "
    (tmp_path / "deep.mlir").write_text(start + opening * 100_000)
    assert "brackets nest more than" in refusal(tmp_path / "deep.mlir")


def test_a_long_chain_of_mlir_calls(tmp_path):
    signature = "(%x: f32) -> f32"
    text = "".join(
        f"""func.func @{f"f{n}" if n else "main"}{signature} {{
            %y = ctl.call @f{n + 1}(%x) : (f32) -> f32  return %y : f32 }}\n"""
        for n in range(600)
    )
    (tmp_path / "long.mlir").write_text(text + f"func.func @f600{signature} {{ return %x : f32 }}")
    assert "long.mlir:1026: regions and calls nest more than 512" in eddyc_error(
        "inspect", tmp_path / "long.mlir"
    )


def test_a_long_condition_needs_no_deep_stack(tmp_path):
    count = 4000
    terms = "".join(
        f"n{n} = Constant <value_int = {n}> () e{n} = Less (n{n}, k) c{n + 1} = And (c{n}, e{n})\n"
        for n in range(count)
    )
    model = build(f"""(int64 k, bool c0, float[8] x) => (y) {{ {terms}
        y = If (c{count}) <then_branch = t () => (t) {{ t = Exp (x) }},
                           else_branch = e () => (e) {{ e = Neg (x) }}>
    }}""")

    def small_stack():
        resource.setrlimit(resource.RLIMIT_STACK, (512 << 10, 512 << 10))

    arguments = "compile", saved(model, tmp_path), "--emit", "cull-branches"
    assert "ctl.case" in eddyc(*arguments, preexec_fn=small_stack)


def test_a_classifier_with_too_many_contests(tmp_path):
    classes = 1000
    model = build("(float[N, 1] x) => (label, scores) {}")
    model.opset_import.add(domain="ai.onnx.ml", version=1)
    attributes = {
        "classlabels_ints": range(classes),
        "vectors_per_class": [1] * classes,
        "support_vectors": [0.0] * classes,
        "coefficients": [0.0] * (classes * (classes - 1)),
        "rho": [0.0] * (classes * (classes - 1) // 2),
    }
    node = model.graph.node.add(op_type="SVMClassifier", domain="ai.onnx.ml")
    node.input.append("x")
    node.output.extend(["label", "scores"])
    node.attribute.extend(helper.make_attribute(*entry) for entry in attributes.items())
    assert "499500 pairs of classes times its 1000 vectors" in refusal(saved(model, tmp_path))


def nested_loops(depth):
    """The innermost body appends the input, so the carried shape widens at every level."""
    body = f"w{depth} = Concat <axis = 0> (v{depth}, v0)"
    for n in reversed(range(depth)):
        body = f"""w{n} = Loop (trips, "", v{n})
            <body = b (i{n}, c{n}, v{n + 1}) => (c{n}, w{n + 1}) {{ {body} }}>"""
    return f"(int64 trips, float[2] v0) => (float[N] w0) {{ {body} }}"


def test_loops_nested_12_deep(tmp_path):
    model = build(nested_loops(12))
    data = [(trips, ramp(2)) for trips in (0, 1, 2)]
    library = compile_capped(saved(model, tmp_path), model)
    library.check(data, lambda trips, x: [np.tile(x, 1 + trips**12)])


def functions(count, calls):
    """Each function calls the one before it several times."""
    text = f"(float[4] x) => (float[4] y) {{ y = local.F{count} (x) }}"
    for n in range(count + 1):
        callee = f"local.F{n - 1}" if n else "Neg"
        body = "".join(f"v{call + 1} = {callee} (v{call})\n" for call in range(calls))
        text += f"""<domain: "local", opset_import: ["" : 18, "local" : 1]>
            F{n} (v0) => (v{calls}) {{ {body} }}"""
    return build(text)


def test_functions_that_double_the_model(tmp_path):
    message = refusal(saved(functions(60, calls=2), tmp_path))
    assert "more than 1000000 nodes" in message and "F60" in message


def test_a_long_chain_of_calls(tmp_path):
    assert "nest more than 512 deep" in refusal(saved(functions(5000, calls=1), tmp_path))


def ranks_in_nested_loops(depth):
    """Every level drops the axes that are 1 at run time, and has a loop for each outcome."""
    body = f"s{depth} = Neg (p{depth})"
    for n in reversed(range(depth)):
        body = f"""count{n} = Cast <to = 7> (p{n})  shape{n} = Mul (count{n}, sizes)
            full{n} = ConstantOfShape (shape{n})  x{n} = Squeeze (full{n})
            s{n} = Loop (trips, "", p{n}) <body = b (i{n}, c{n}, q{n}) => (c{n}, s{n + 1}) {{
                sum{n} = ReduceSum <keepdims = 0> (x{n})  p{n + 1} = Add (q{n}, sum{n})
                {body}
            }}>"""
    return build(f"(int64 trips, int64[3] sizes, float p0) => (float s0) {{ {body} }}")


def test_versions_that_multiply(tmp_path):
    assert "versions of the model's nodes" in refusal(saved(ranks_in_nested_loops(12), tmp_path))


def test_a_terabyte_of_one_value_is_not_folded(tmp_path):
    model = build(
        """(int64 at, bool whole) => (float element, float[N] all) {
            big = ConstantOfShape <value = float[1] {3}> (terabyte)
            element = Gather (big, at)
            all = If (whole) <then_branch = t () => (t) { t = Identity (big) },
                              else_branch = e () => (e) { e = Slice (big, vec0, vec2) }>
        }""",
        terabyte=[2**38],
    )
    library = compile_capped(saved(model, tmp_path), model)
    assert library.path.stat().st_size < 1 << 20
    data = library.write_inputs([2**38 - 1, True])
    assert "out of memory" in eddyc_error("run", library.path, "--data", data, preexec_fn=cap)


def test_a_weight_that_is_doubled_to_terabytes_is_not_folded(tmp_path):
    doublings = "".join(f"w{n + 1} = Concat <axis = 0> (w{n}, w{n})\n" for n in range(32))
    model = build(
        f"""(float[100] x) => (float[100] y) {{
            {doublings}
            negated = Neg (w32)
            peak = ReduceMax (negated)
            wide = Mul (w0, peak)
            y = Add (x, wide)
        }}""",
        w0=ramp(100),
    )
    assert compile_capped(saved(model, tmp_path)).path.stat().st_size < 20 << 20


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ("y = ConstantOfShape (long)", "has 1000000 elements; the limit is 32"),
        ("y = ConstantOfShape (seventeen)", "rank 17; the limit is 16"),
        ("y = ConstantOfShape (vast)", "negative or too large"),
        (f'y = RegexFullMatch <pattern = "a{"*(?i)" * 100_000}"> (text)', "a repetition of"),
    ],
    ids=["list", "rank", "size", "pattern"],
)
def test_operands_past_the_limits(tmp_path, nodes, message):
    text = f"(int64[1000000] long, int64[17] seventeen, string text) => (y) {{ [n] {nodes} }}"
    assert message in refusal(saved(build(text, opset=20, vast=[2**30, 2**30]), tmp_path))
