"""Models that break ONNX's rules but run in onnxruntime, and sparse constants."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper, numpy_helper, parser

from support.eddyc import Library, eddyc_error
from support.models import build, noise, ramp, set_external

X = ramp(3)
W = "float[3] w = {1, 2, 3}"
SEVENS = "Constant <value = float[3] {7, 7, 7}> ()"
LOOP = """n = Constant <value = int64 {{2}}> ()  c = Constant <value = bool {{1}}> ()
    y = Loop (n, c, x) <body = step ({}) => (bool more, float[3] t) <float[3] w = {{1, 2, 3}}> {{
        more = Identity (go)  t = Mul (s, w) }}>"""


def model_of(nodes, weights="", inputs="", opsets='"" : 17', ir=8, functions=""):
    return parser.parse_model(f"""<ir_version: {ir}, opset_import: [{opsets}]>
        main (float[3] x {inputs}) => (float[3] y) <{weights}> {{ {nodes} }} {functions}""")


def old(opset, nodes, weights="", **options):
    return model_of(nodes, weights, **{"opsets": f'"" : {opset}', "ir": 3} | options)


SLIPS = {
    "repeated_initializer": model_of("y = Add (x, w)", W + ", float[3] w = {4, 5, 6}"),
    "repeated_listing": model_of("y = Add (x, w)", W, ", float[3] w, float[3] w"),
    "repeated_constant": model_of(
        "w = Constant <value_floats = [1.0, 2.0, 3.0]> ()  a = Add (x, w) "
        f"w = {SEVENS}  y = Mul (a, w)"
    ),
    "constant_over_initializer": model_of(f"w = {SEVENS}  y = Add (x, w)", W),
    "constant_listed_as_input": model_of(f"w = {SEVENS}  y = Add (x, w)", inputs=", float[3] w"),
    "constant_of_a_later_opset": old(9, "w = Constant <value_float = 2.0> ()  y = Add (x, w)"),
    "constant_with_extras": model_of(
        "w = Constant <value = [1.0, 2.0, 4.0], dtype = 1> (x)  y = Add (x, w)"
    ),
    "no_import_of_onnx": model_of("y = Gelu (x)", opsets='"ai.onnx.ml" : 1'),
    "no_import_of_ml": model_of("y = ai.onnx.ml.Binarizer <threshold = 0.5> (x)"),
    "no_import_of_microsoft": model_of("y = com.microsoft.Gelu (x)"),
    "repeated_import": model_of("y = Gelu (x)", opsets='"" : 0, "" : 5, "ai.onnx" : 20'),
    "function_named_like_an_operator": model_of(
        "y = Neg (x)", functions='<domain: "", opset_import: ["" : 17]> Neg (a) => (b) {b = Exp(a)}'
    ),
    "old_opset_unlisted_weight": old(5, "y = Reshape (x, shape)", "int64[1] shape = {3}"),
    "old_opset_first_ir": old(5, "y = Identity (x)", ir=1),
    "old_opset_function": old(
        5,
        "y = local.Same (x)",
        opsets='"" : 5, "local" : 1',
        ir=8,
        functions='<domain: "local", opset_import: ["" : 5]> Same (a) => (b) { b = Identity (a) }',
    ),
    "loop_lists_weight_last": old(8, LOOP.format("int64 i, bool go, float[3] s, float[3] w")),
    "loop_lists_weight_first": old(11, LOOP.format("float[3] w, int64 i, bool go, float[3] s")),
    "branch_lists_weight": old(
        8,
        f"""c = Constant <value = bool {{1}}> ()
        y = If (c) <then_branch = t (float[3] w) => (float[3] a) <{W}> {{ a = Add (x, w) }},
                    else_branch = e () => (float[3] b) {{ b = Neg (x) }}>""",
    ),
    "scan_lists_weight": old(
        8,
        """row = Unsqueeze <axes = [0]> (x)
        rows = Scan ("", row) <num_scan_inputs = 1, body = step (float e, float w) => (float p)
            <float w = {3}> { p = Mul (e, w) }>
        y = Squeeze <axes = [0]> (rows)""",
    ),
}


def run_model(model, folder):
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    fed = onnx.ModelProto(graph={"input": model.graph.input[:1], "output": model.graph.output})
    return Library(fed, folder / "model.onnx").run(X)[0]


def assert_like_onnxruntime(model, folder):
    session = onnxruntime.InferenceSession(model.SerializeToString())
    np.testing.assert_allclose(run_model(model, folder), session.run(None, {"x": X})[0], atol=1e-6)


@pytest.mark.parametrize("name", SLIPS)
def test_slip(name, tmp_path):
    assert_like_onnxruntime(SLIPS[name], tmp_path)


def test_an_old_opset_keeps_a_long_weight(check):
    weight = noise(50, 50)
    model = build("() => (float[50, 50] y) { y = Neg (w) }", opset=5, ir=3, w=weight)
    check(model, [()], lambda: (-weight,))


def test_an_external_length_of_zero_is_none(tmp_path):
    model = build("(float[3] x) => (float[3] y) { y = Add (x, w) }", w=X)
    set_external(model.graph.initializer[0], location="w.data", offset=4, length=0)
    (tmp_path / "w.data").write_bytes(np.float32([9, 1, 2, 3, 9]).tobytes())
    np.testing.assert_array_equal(run_model(model, tmp_path), X + [1, 2, 3])


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (model_of("w = Neg (x)  y = Add (x, w)", W), "the value 'w' is defined twice"),
        (model_of("y = Neg (x)", inputs=", float[3] x"), "the value 'x' is defined twice"),
        (model_of("y = Neg (x)", opsets=""), "imports no opset"),
        (model_of("y = vendor.Neg (x)"), "imports no opset for the domain 'vendor'"),
        (old(5, "y = Reshape (x, shape)"), "nothing defines its input 'shape'"),
    ],
    ids=["node", "input", "no_imports", "unknown_domain", "undefined"],
)
def test_what_onnxruntime_refuses_too(model, message, tmp_path):
    (tmp_path / "model.onnx").write_bytes(model.SerializeToString())
    assert message in eddyc_error("inspect", tmp_path / "model.onnx")


def sparse(values, indices, shape):
    tensors = numpy_helper.from_array(values, "w"), numpy_helper.from_array(indices)
    return helper.make_sparse_tensor(*tensors, shape)


def with_sparse_initializer(tensor):
    model = model_of("y = MatMul (x, w)")
    model.graph.sparse_initializer.append(tensor)
    return model


@pytest.mark.parametrize(
    "indices",
    [np.int64([1, 5, 6]), np.int8([8, 0, 8]), np.int32([[0, 1], [2, 0], [2, 2]]), np.int64([])],
    ids=["positions", "unordered", "coordinates", "none"],
)
def test_a_sparse_initializer(indices, tmp_path):
    tensor = sparse(np.float32([5, 6, 7][: len(indices)]), indices, [3, 3])
    assert_like_onnxruntime(with_sparse_initializer(tensor), tmp_path)


def test_a_long_sparse_constant_through_a_function(check):
    dense = np.maximum(noise(90, 70), 0)
    model = build(
        """() => (float[90, 70] y, float[90, 70] z) { y = Constant ()  z = local.Given () }
        <domain: "local", opset_import: ["" : 18]>
        Given <sparse_value> () => (w) {
            w = Constant <sparse_value: sparse_tensor = @sparse_value> ()
        }"""
    )
    tensor = sparse(dense[dense > 0], np.argwhere(dense), dense.shape)
    for node in model.graph.node:
        node.attribute.append(helper.make_attribute("sparse_value", tensor))
    check(model, [()], lambda: (dense, dense))


@pytest.mark.parametrize(
    ("indices", "shape", "message"),
    [
        (np.int64([0, 9]), [3, 3], "its sparse index 9 is out of range for the size 9"),
        (np.int64([[0, 0], [1, -1]]), [3, 3], "its sparse index -1 is out of range"),
        (np.int64([0]), [3, 3], "have the shape [1], but its values need [2]"),
        (np.float32([0, 1]), [3, 3], "not signed integers"),
        (np.int64([0, 1]), [3, 2**30], "its dense form would exceed 2 GiB"),
    ],
)
def test_an_unsound_sparse_tensor(indices, shape, message, tmp_path):
    model = with_sparse_initializer(sparse(np.float32([5, 6]), indices, shape))
    (tmp_path / "model.onnx").write_bytes(model.SerializeToString())
    error = eddyc_error("inspect", tmp_path / "model.onnx")
    assert "tensor 'w'" in error and message in error
