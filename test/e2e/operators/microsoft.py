"""Models of onnxruntime's own operators."""

import numpy as np
from onnx import TensorProto, helper

from support.models import build, noise


def fused(inputs, lines, types=(), opset=14, **weights):
    """Each line is a node of the domain com.microsoft. An output is float unless `types` has it."""
    named = [
        line if " = " in line.split("<")[0] else f"y{k} = {line}" for k, line in enumerate(lines)
    ]
    nodes = " ".join(line.replace(" = ", " = com.microsoft.", 1) for line in named)
    model = build(f"({inputs}) => () {{ {nodes} }}", opset=opset, **weights)
    model.opset_import.append(helper.make_opsetid("com.microsoft", 1))
    for node in model.graph.node:
        if node.op_type in ("LayerNormalization", "SimplifiedLayerNormalization"):
            node.domain = ""
        for name in filter(None, node.output):
            element = dict(types).get(name, TensorProto.FLOAT)
            model.graph.output.append(helper.make_tensor_value_info(name, element, None))
    return model


def codes(*shape, dtype=np.uint8, seed=0):
    limits = np.iinfo(dtype)
    return np.random.default_rng(seed).integers(limits.min, limits.max + 1, shape).astype(dtype)


def scales(*shape):
    return (noise(*shape, seed=3) / 64).astype(np.float32)


def blocked(
    terms, columns, bits, block, zero_points=None, rows="B, M", bias=False, level=0, extreme=False
):
    blocks = -(-terms // block)
    weights = {"w": codes(columns, blocks, block * bits // 8), "s": scales(columns * blocks)}
    if extreme:
        weights["w"][:2] = [[[255]], [[0]]]
    if zero_points == "packed":
        weights["z"] = codes(columns * -(-blocks * bits // 8), seed=1)
    elif zero_points == "float":
        weights["z"] = noise(columns * blocks) + 2 ** (bits - 1)
    if bias:
        weights["b"] = noise(columns)
    node = f"MatMulNBits <K = {terms}, N = {columns}, bits = {bits}, block_size = {block}"
    node += f", accuracy_level = {level}>"
    operands = f"a, w, s, {'z' if zero_points else ''}{', , b' if bias else ''}".rstrip(", ")
    return fused(f"float[{rows}, {terms}] a", [f"{node} ({operands})"], **weights)
