"""The benchmark's models. Each is written as `model.onnx` and two test data sets.

`test_data_set_0` has the size that is timed; `test_data_set_1` takes another path or size.
"""

import zlib
from collections.abc import Callable
from functools import partial

import torch

from bench.workloads import algorithms, decoders, dense, gated, recurrent
from bench.workloads.workload import Workload

FACTORIES: dict[str, Callable[[], Workload]] = {
    "lstm_loop": recurrent.lstm_loop,
    "nas_cell_loop": recurrent.nas_cell_loop,
    "seq2seq_greedy": decoders.seq2seq_greedy,
    "gpt_decode": decoders.gpt_decode,
    "beam_search": decoders.beam_search,
    "moe_route": gated.moe_route,
    "skipnet": gated.skipnet,
    "early_exit": gated.early_exit,
    "cond_dynamo": gated.cond_dynamo,
    "cg_solver": algorithms.cg_solver,
    "nms_loop": algorithms.nms_loop,
    "scalar_loop": algorithms.scalar_loop,
    "two_towers": dense.two_towers,
    "bert_small": dense.bert_small,
    "mobilenet_v2": partial(dense.image_classifier, "mobilenet_v2"),
    "resnet18": partial(dense.image_classifier, "resnet18"),
}


def create(name: str) -> Workload:
    """Its weights, and the inputs that are drawn next, come from the seed that its name gives."""
    torch.manual_seed(zlib.crc32(name.encode()))
    workload = FACTORIES[name]()
    workload.model.eval()
    return workload
