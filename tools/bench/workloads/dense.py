"""Networks without control flow."""

import itertools
import math

import torch
import torchvision
import transformers
from torch import Tensor, nn

from bench.workloads.layers import images, linear
from bench.workloads.workload import Case, Workload, run_eager


def image_classifier(name: str) -> Workload:
    model = torchvision.models.get_model(name)
    # With default statistics the activations vanish or explode, so measure real ones.
    for module in model.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.momentum = 1.0
            nn.init.uniform_(module.weight, 0.5, 1.0)
            nn.init.uniform_(module.bias, 0.0, 0.5)
        elif isinstance(module, nn.Linear):
            nn.init.normal_(module.weight, std=1 / math.sqrt(module.in_features))
    run_eager(model.train(), (images(8, 224),))
    case = Case(lambda: (images(1, 224),), lambda out: 0.1 < float(out[0].std()) < 10)
    return Workload(
        model,
        inputs={"image": {}},
        outputs={"logits": {}},
        cases=(case, case),
        exporter="trace",
        required_ops={"Conv"},
    )


class TwoTowers(nn.Module):
    """Scores a user against an item. No layer is worth splitting between threads."""

    WIDTH = 192
    DEPTH = 12

    def __init__(self) -> None:
        super().__init__()
        self.user = self._tower()
        self.item = self._tower()

    def _tower(self) -> nn.Sequential:
        layers = [(linear(self.WIDTH, self.WIDTH), nn.Tanh()) for _ in range(self.DEPTH)]
        return nn.Sequential(*itertools.chain.from_iterable(layers))

    def forward(self, user: Tensor, item: Tensor) -> Tensor:
        return (self.user(user) * self.item(item)).mean(1)


def two_towers() -> Workload:
    case = Case(lambda: (torch.randn(1, TwoTowers.WIDTH), torch.randn(1, TwoTowers.WIDTH)))
    return Workload(
        TwoTowers(),
        inputs={"user": {}, "item": {}},
        outputs={"score": {}},
        cases=(case, case),
        exporter="trace",
        required_ops={"Gemm"},
    )


class SmallBert(nn.Module):
    """The shape of MiniLM-L6, with a small vocabulary."""

    def __init__(self) -> None:
        super().__init__()
        config = transformers.BertConfig(
            vocab_size=2000,
            hidden_size=384,
            num_hidden_layers=6,
            num_attention_heads=12,
            intermediate_size=1536,
            initializer_range=0.05,
        )
        self.bert = transformers.BertModel(config)
        # Zero biases and unit scales would be shared or dropped by the exporter.
        with torch.no_grad():
            for parameter in self.parameters():
                if parameter.dim() == 1:
                    parameter += 0.05 * torch.randn_like(parameter)

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> tuple[Tensor, Tensor]:
        result = self.bert(input_ids=input_ids, attention_mask=attention_mask)
        return result.last_hidden_state, result.pooler_output


def bert_small() -> Workload:
    def case(length: int, used: int) -> Case:
        mask = (torch.arange(length) < used).long().unsqueeze(0)
        return Case(lambda: (torch.randint(2000, (1, length)), mask))

    return Workload(
        SmallBert(),
        inputs={"input_ids": {1: "length"}, "attention_mask": {1: "length"}},
        outputs={"hidden": {1: "length"}, "pooled": {}},
        cases=(case(128, used=128), case(19, used=14)),
        exporter="dynamo",
        required_ops={"MatMul"},
    )
