"""onnxruntime as a second opinion."""

import onnxruntime as ort

from support.models import fed_inputs
from support.values import typed


def onnxruntime_formula(model):
    """Returns a function from the model's inputs to its outputs."""
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    runtime = ort.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
    infos = fed_inputs(model)
    names = [info.name for info in infos]
    return lambda *inputs: runtime.run(None, dict(zip(names, typed(inputs, infos), strict=True)))
