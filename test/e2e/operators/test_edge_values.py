"""Every operator beside onnxruntime, on edge values, empty tensors, odd attributes and old opsets.

Where the two are meant to differ, test_differences.py has the case.
"""

import re

import pytest

from operators.edges import elementwise, layers, machine_learning, moves, reductions
from support.eddyc import eddyc

BATCHES = {
    f"{family.__name__.split('.')[-1]}: {name}": batch
    for family in (elementwise, layers, machine_learning, moves, reductions)
    for name, batch in family.BATCHES.items()
}
EXCUSES = {
    "Bernoulli Multinomial RandomNormal RandomNormalLike RandomUniform RandomUniformLike": (
        "the specification fixes no generator"
    ),
    "Adagrad Adam Momentum FlexAttention GivenTensorFill": "onnxruntime has no kernel for it",
    "MatMulNBits GatherBlockQuantized QGemm QLinearAdd QLinearMul QLinearSigmoid QLinearLeakyRelu"
    " QLinearAveragePool QLinearGlobalAveragePool QLinearConcat QLinearSoftmax QLinearWhere"
    " MatMulBnb4 DynamicQuantizeLSTM NhwcMaxPool": "the tests of quantised layers compare it",
    "BeamSearch GreedySearch Sampling WhisperBeamSearch": "the tests of generators compare it",
    "MoE QMoE": "the tests of experts compare it",
    "Tokenizer GatedAdd GatedRMSNorm LinearAttentionGate TransposeMatMul": (
        "the tests of onnxruntime's operators compare it"
    ),
    "EmbedLayerNormalization QEmbedLayerNormalization GroupQueryAttention MultiHeadAttention"
    " QAttention MRotaryEmbedding": "the tests of fused attention compare it",
    "CastMap DictVectorizer ZipMap": "the tests of maps compare it with onnxruntime",
}


@pytest.mark.parametrize("name", BATCHES)
def test_agrees_with_onnxruntime(name, tmp_path):
    differences = list(BATCHES[name].differences(tmp_path))
    assert not differences, "\n".join(differences)


def test_every_operator_is_compared_or_excused():
    supported = set()
    for section in eddyc("operators").split("## ")[1:]:
        domain = section.split()[0]
        supported |= {(domain, name) for name in re.findall(r"^\| (\w+) \| \d", section, re.M)}
    compared = {
        (node.domain or "ai.onnx", node.op_type)
        for batch in BATCHES.values()
        for node in batch.model().graph.node
    }
    excused = set(" ".join(EXCUSES).split())
    # These have the names of standard operators, and are compared in the same files.
    twins = "Attention RotaryEmbedding QuantizeLinear DequantizeLinear"
    twins += " LinearAttention CausalConvWithState QLinearConv"
    supported -= {("com.microsoft", name) for name in twins.split()}
    assert compared <= supported
    assert not {name for _, name in compared} & excused
    assert not {name for _, name in supported - compared} - excused
