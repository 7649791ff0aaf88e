"""Models of onnxruntime's own operators."""

from onnx import TensorProto, helper

from support.models import build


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
