"""Kokoro's quantised file, piece by piece. As a whole it turns a last bit into another sound."""

import numpy as np
import onnx
import onnxruntime
from huggingface_hub import hf_hub_download

import eddyc

# They round their input, or take the phase of what may be zero.
SENSITIVE = "DynamicQuantizeLinear DynamicQuantizeMatMul DynamicQuantizeLSTM Round CumSum STFT Atan"
HELLO_WORLD = [0, 50, 83, 54, 156, 57, 135, 16, 65, 156, 87, 158, 54, 46, 4, 0]


def test_each_piece_agrees_on_onnxruntimes_inputs():
    file = hf_hub_download("onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model_quantized.onnx")
    model = onnx.load(file)
    graph = model.graph
    cuts = {node.input[0] for node in graph.node if node.op_type in SENSITIVE.split()}
    cuts |= {node.output[0] for node in graph.node if node.op_type == "STFT"}
    cuts = sorted(cuts - {port.name for port in graph.input})
    style = np.random.default_rng(0).standard_normal((1, 256), np.float32) / 10
    feed = {"input_ids": np.array([HELLO_WORLD]), "style": style, "speed": np.ones(1, np.float32)}
    graph.output.extend(onnx.ValueInfoProto(name=name) for name in cuts)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    want = onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feed)

    for name, value in zip(cuts, want[1:], strict=True):
        element = onnx.helper.np_dtype_to_tensor_dtype(value.dtype)
        graph.input.append(
            onnx.helper.make_tensor_value_info(f"{name} given", element, value.shape)
        )
        feed[f"{name} given"] = value
    for node in graph.node:
        node.input[:] = [f"{name} given" if name in cuts else name for name in node.input]
    got = eddyc.compile(model).run(None, feed)

    assert len(cuts) > 100
    for port, ours, theirs in zip(graph.output, got, want, strict=True):
        finite = np.isfinite(theirs)
        assert np.array_equal(np.isfinite(ours), finite), port.name
        error = np.linalg.norm(ours[finite] - theirs[finite])
        assert error <= 1e-3 * np.linalg.norm(theirs[finite]), port.name
