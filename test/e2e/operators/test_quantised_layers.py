"""onnxruntime's operators on weights in blocks and on 8-bit tensors."""

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

from operators.microsoft import blocked, codes, fused, scales
from support import gpu
from support.eddyc import eddyc_error, text_after
from support.models import noise
from support.reference import onnxruntime_formula


@pytest.mark.parametrize(
    ("terms", "columns", "bits", "block", "zero_points"),
    [
        (96, 70, 4, 32, None),
        (96, 33, 4, 32, "packed"),
        (48, 1, 4, 16, "packed"),
        (1280, 130, 4, 256, "packed"),
        (4608, 5, 4, 128, None),
        (128, 40, 8, 64, None),
        (96, 40, 8, 32, "packed"),
        (160, 40, 2, 32, None),
        (160, 40, 2, 32, "packed"),
        (70, 9, 4, 32, "packed"),
        (64, 9, 4, 32, "float"),
    ],
)
def test_products_with_blocks(compiled, terms, columns, bits, block, zero_points):
    library = compiled(blocked(terms, columns, bits, block, zero_points, bias=columns > 9))
    shapes = [(1, 1), (1, 2), (1, 3), (2, 7), (1, 200), (0, 4)]
    for threads in (1, 2):
        library.check([(noise(*shape, terms),) for shape in shapes], threads=threads, atol=2e-4)


@pytest.mark.parametrize(
    ("terms", "bits", "block", "zero_points"),
    [(96, 4, 32, None), (70, 4, 16, "packed"), (6144, 4, 128, "float"), (512, 8, 256, None)],
)
def test_rounded_rows_stay_within_their_accuracy_level(compiled, terms, bits, block, zero_points):
    exact = onnxruntime_formula(blocked(terms, 45, bits, block, zero_points))
    library = compiled(blocked(terms, 45, bits, block, zero_points, level=4))
    weights = np.abs(exact(np.eye(terms)[None])[0][0])
    for rows in (1, 2, 7, 40):
        a = noise(1, rows, terms)
        a[0, 0, :32] = 0
        # Half a step of the row's largest term, were every error to point one way.
        bound = np.abs(a).max(-1, keepdims=True) / 254 * weights.sum(0)
        errors = np.abs(library.run(a, threads=1 + rows % 2)[0] - exact(a)[0])
        assert (errors <= bound).all()
        assert errors.mean() < 2 * bound.mean() / np.sqrt(terms)
    a[0, 1, 5] = np.nan
    assert np.array_equal(np.isnan(library.run(a)[0][0]).all(-1), np.arange(40) == 1)


@pytest.mark.parametrize(("terms", "kind"), [(128, 0), (96, 1), (21, 1)])
def test_products_with_the_codes_of_bitsandbytes(check, terms, kind):
    node = f"MatMulBnb4 <K = {terms}, N = 35, block_size = 64, quant_type = {kind}> (a, w, s)"
    weights = {"w": codes(-(-35 * terms // 2)), "s": noise(-(-35 * terms // 64))}
    model = fused(f"float[M, {terms}] a", [node], **weights)
    check(model, [(noise(rows, terms),) for rows in (1, 8)], atol=1e-4)


def test_a_tied_embedding_is_stored_once(compiled):
    lines = [
        "x = GatherBlockQuantized <bits = 4, block_size = 32> (flat, tokens, s)",
        "MatMulNBits <K = 512, N = 4000, bits = 4, block_size = 32> (x, w, s)",
    ]
    model = fused("int64[M] tokens", lines, w=codes(4000, 16, 16), s=scales(4000, 16))
    model.graph.initializer.append(numpy_helper.from_array(np.array([4000, 256]), "shape"))
    model.graph.node.insert(0, helper.make_node("Reshape", ["w", "shape"], ["flat"]))
    library = compiled(model)
    library.check([([5, 3999, 0],)], atol=1e-4)
    assert library.stored_bytes() < 1.3 * model.ByteSize()


@pytest.mark.parametrize("cpu", ["x86-64", "native"])
@pytest.mark.parametrize("rows", [1, 13])
def test_blocks_keep_their_size(compiled, cpu, rows):
    model = blocked(2048, 1000, 4, 32, "packed", rows)
    library = compiled(model, "--cpu", cpu)
    library.check([(noise(rows, 2048),)], atol=2e-4)
    assert library.stored_bytes() < 1.15 * model.ByteSize()
    if not gpu.SWEEP_MODE:
        assert "block = 32, zero_points = i8" in text_after("kernels", library)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"N": 41}, "B of shape [40, 3, 16] must have 48 elements for each of 41 columns"),
        ({"K": 128}, "must have 64 elements"),
        ({"bits": 3}, "must be 2, 4 or 8"),
        ({"block_size": 24}, "must be a power of two"),
        ({"N": -1}, "'N' cannot be -1"),
    ],
)
def test_blocks_that_do_not_fit_their_attributes(tmp_path, change, message):
    model = blocked(96, 40, 4, 32)
    for attribute in model.graph.node[0].attribute:
        attribute.i = change.get(attribute.name, attribute.i)
    (tmp_path / "model.onnx").write_bytes(model.SerializeToString())
    assert message in eddyc_error("compile", tmp_path / "model.onnx", "-o", tmp_path / "model.so")


@pytest.mark.parametrize("bits", [4, 8])
def test_gathering_rows_of_blocks(compiled, bits):
    node = f"GatherBlockQuantized <bits = {bits}, block_size = 32, quantize_axis = 1>"
    weights = {"w": codes(11, 96 * bits // 8), "s": scales(11, 3)}
    weights["z"] = codes(11, -(-3 * bits // 8), seed=1)
    lines = [f"{node} (w, rows, s)", f"{node} (w, rows, s, z)"]
    library = compiled(fused("int64[M, N] rows", lines, **weights))
    library.check([(np.array([[0, 10, 3], [-1, 3, 7]]),), (np.zeros((0, 2)),)])
    assert "index 11 is out of range" in library.run_error(np.array([[11]]))


def levels(dtype):
    """Scales and zero points with which no result lies near a tie."""
    middle = 128 if dtype == np.uint8 else 0
    named = {"s": 1 / 16, "t": 3 / 64, "u": 37 / 512}
    return {name: np.float32(scale) for name, scale in named.items()} | {
        name: dtype(middle + offset) for name, offset in {"z": 3, "zt": -7, "zu": 10}.items()
    }


@pytest.mark.parametrize(("name", "dtype"), [("uint8", np.uint8), ("int8", np.int8)])
def test_layers_of_bytes(check, name, dtype):
    lines = [
        "QLinearAdd (x, s, z, other, t, zt, u, zu)",
        "QLinearConcat <axis = -1> (u, zu, x, s, z, x, u, zu, x, t, zt)",
        "QLinearWhere (chosen, x, s, z, other, t, zt, u, zu)",
        "QLinearMul (x, s, z, other, t, zt, u, zu)",
        "QLinearSigmoid (x, s, z, t, zt)",
        "QLinearLeakyRelu <alpha = 0.25> (x, s, z, u, zu)",
        "QLinearGlobalAveragePool (x, s, z, u, zu)",
        "QLinearGlobalAveragePool <channels_last = 1> (x, s, z, u, zu)",
        "QLinearAveragePool <kernel_shape = [3, 3], strides = [2, 1]> (x, s, z, u, zu)",
    ]
    types = {f"y{k}": getattr(TensorProto, name.upper()) for k in range(len(lines))}
    model = fused(
        f"{name}[N, 3, 5, 7] x, {name}[7] other",
        lines,
        types,
        chosen=noise(5, 1) > 0,
        **levels(dtype),
    )
    check(model, [(codes(n, 3, 5, 7, dtype=dtype), codes(7, dtype=dtype, seed=1)) for n in (1, 3)])


@pytest.mark.parametrize("opset", [11, 13])
def test_softmax_of_bytes(compiled, opset):
    line = f"QLinearSoftmax <axis = 1, opset = {opset}> (x, s, z, step, none)"
    weights = levels(np.uint8) | {"step": np.float32(1 / 256), "none": np.uint8(0)}
    model = fused("uint8[2, 3, 5] x", [line], {"y0": TensorProto.UINT8}, **weights)
    x = codes(2, 3, 5) // 4
    assert np.array_equal(compiled(model).run(x)[0], onnxruntime_formula(model)(x)[0])


@pytest.mark.parametrize(("dtype", "by_gate"), [(np.int8, True), (np.uint8, False)])
def test_lstm_with_bytes(check, dtype, by_gate):
    line = """y, h, c = DynamicQuantizeLSTM <hidden_size = 8, direction = "bidirectional">
        (x, w, r, b, , start, , p, s, z, t, z)"""
    shape = (2, 32) if by_gate else (2,)
    weights = {"w": codes(2, 12, 32, dtype=dtype) // 2, "r": codes(2, 8, 32, dtype=dtype) // 2}
    weights |= {"s": np.abs(scales(*shape)), "t": np.abs(scales(*shape)) / 2}
    weights |= {"z": np.full(shape, 0 if by_gate else 60, dtype), "b": noise(2, 64)}
    model = fused("float[T, 3, 12] x, float[2, 3, 8] start", [line], p=noise(2, 24), **weights)
    check(model, [(noise(steps, 3, 12), noise(2, 3, 8) / 2) for steps in (1, 4)])


def test_gemm_of_bytes(check):
    lines = [
        "QGemm <transB = 1> (a, s, z, w, by_column, none, c, u, zu)",
        "QGemm <transA = 1, alpha = 0.5> (a, s, z, a, t, zt)",
    ]
    weights = {"w": codes(20, 9, dtype=np.int8) // 2, "none": np.zeros(20, np.int8)}
    weights |= {"by_column": np.full(20, 2**-9, np.float32), "c": np.arange(20, dtype=np.int32)}
    model = fused("uint8[M, 9] a", lines, {"y0": TensorProto.UINT8}, **weights, **levels(np.uint8))
    check(model, [(codes(rows, 9),) for rows in (1, 14)])


def test_conversions_to_wider_integers(check):
    lines = ["q = QuantizeLinear (x, s, wide)", "DequantizeLinear <axis = 0> (q, by_row, zeros)"]
    weights = {"s": np.float32(2**-10), "wide": np.uint16(30_000), "by_row": scales(3)}
    weights["zeros"] = np.array([0, 5, 40_000], np.uint16)
    model = fused("float[3, N] x", lines, {"q": TensorProto.UINT16}, **weights)
    check(model, [(20 * noise(3, 19),)])


def test_channels_last(check):
    operands = "(x, s, z, w, s, none, u, zu"
    lines = [
        f"QLinearConv <channels_last = 1, pads = [1, 0, 1, 0], strides = [1, 2]> {operands}, b)",
        f"QLinearConv <channels_last = 1> {operands})",
        f"QLinearConv {operands})",
        "NhwcMaxPool <kernel_shape = [3, 2], strides = [2, 1], pads = [1, 0, 1, 1]> (x)",
    ]
    weights = {"w": codes(5, 4, 3, 3, dtype=np.int8) // 32, "none": np.int8(0)}
    weights |= {"b": np.arange(5, dtype=np.int32) * 50} | levels(np.uint8)
    types = {f"y{k}": TensorProto.UINT8 for k in range(len(lines))}
    check(fused("uint8[N, 4, 7, 4] x", lines, types, **weights), [(codes(2, 4, 7, 4),)])
