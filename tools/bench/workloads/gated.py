"""Networks that choose which of their layers to run."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from bench.workloads.layers import images, layer_norm, linear, mlp
from bench.workloads.workload import Case, Workload


def conv_norm(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, 3, stride, padding=1, bias=False)
    nn.init.kaiming_normal_(conv.weight)
    norm = nn.BatchNorm2d(outputs)
    nn.init.uniform_(norm.weight, 0.5, 1.0)
    nn.init.normal_(norm.bias, std=0.1)
    return nn.Sequential(conv, norm)


class GatedBlock(nn.Module):
    """A residual block that runs only when its gate opens."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.gate = linear(channels, 1, gain=2.0)
        self.body = nn.Sequential(
            conv_norm(channels, channels), nn.ReLU(), conv_norm(channels, channels)
        )

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        is_open = torch.sigmoid(self.gate(F.adaptive_avg_pool2d(x, 1).flatten(1))) > 0.5
        if bool(is_open):
            x = torch.relu(x + self.body(x))
        return x, is_open


class SkipStage(nn.Module):
    def __init__(self, inputs: int, channels: int, stride: int) -> None:
        super().__init__()
        self.entry = conv_norm(inputs, channels, stride)
        self.blocks = nn.ModuleList(GatedBlock(channels) for _ in range(4))

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        x = torch.relu(self.entry(x))
        gates: list[Tensor] = []
        for block in self.blocks:
            x, is_open = block(x)
            gates.append(is_open)
        return x, torch.cat(gates, 1)


class SkipNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stage0 = SkipStage(3, 16, 1)
        self.stage1 = SkipStage(16, 32, 2)
        self.stage2 = SkipStage(32, 64, 2)
        self.head = linear(64, 10)

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        x, gates0 = self.stage0(image)
        x, gates1 = self.stage1(x)
        x, gates2 = self.stage2(x)
        logits = self.head(F.adaptive_avg_pool2d(x, 1).flatten(1))
        return logits, torch.cat([gates0, gates1, gates2], 1)


def skipnet() -> Workload:
    def case(open_gates: range) -> Case:
        return Case(
            lambda: (images(1, 32) + torch.randn(1, 3, 1, 1),),
            lambda out: int(out[1].sum()) in open_gates,
        )

    return Workload(
        SkipNet(),
        inputs={"image": {}},
        outputs={"logits": {}, "gates": {}},
        cases=(case(range(7, 9)), case(range(1, 6))),
        required_ops={"If"},
    )


class MoeRoute(nn.Module):
    """Sends each token to one of eight experts and writes its row of the result in place."""

    def __init__(self) -> None:
        super().__init__()
        self.router = linear(128, 8)
        self.experts = nn.ModuleList(mlp(128, 256) for _ in range(8))

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        weights = torch.softmax(self.router(x), 1)
        choices = weights.argmax(1)
        result = torch.zeros_like(x)
        for t in range(x.size(0)):
            token = x[t]
            choice = int(choices[t])
            if choice == 0:
                y = self.experts[0](token)
            elif choice == 1:
                y = self.experts[1](token)
            elif choice == 2:
                y = self.experts[2](token)
            elif choice == 3:
                y = self.experts[3](token)
            elif choice == 4:
                y = self.experts[4](token)
            elif choice == 5:
                y = self.experts[5](token)
            elif choice == 6:
                y = self.experts[6](token)
            else:
                y = self.experts[7](token)
            result[t] = token + weights[t, choice] * y
        return result, choices


def moe_route() -> Workload:
    return Workload(
        MoeRoute(),
        inputs={"x": {0: "tokens"}},
        outputs={"y": {0: "tokens"}, "experts": {0: "tokens"}},
        cases=(
            Case(lambda: (torch.randn(64, 128),), lambda out: len(out[1].unique()) == 8),
            Case(lambda: (torch.randn(5, 128),)),
        ),
        required_ops={"Loop", "If"},
    )


class ExitLayer(nn.Module):
    """A post-norm encoder layer (width 256, four heads) with its own classifier."""

    def __init__(self, sharpness: float) -> None:
        super().__init__()
        self.qkv = linear(256, 3 * 256)
        self.project = linear(256, 256)
        self.attention_norm = layer_norm(256)
        self.mlp = mlp(256, 1024)
        self.mlp_norm = layer_norm(256)
        self.classify = linear(256, 10, gain=sharpness)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        batch, length = x.size(0), x.size(1)
        qkv = self.qkv(x).view(batch, length, 3, 4, 64).permute(2, 0, 3, 1, 4)
        attention = torch.softmax(qkv[0] @ qkv[1].transpose(2, 3) / 8.0, 3)
        context = (attention @ qkv[2]).transpose(1, 2).reshape(batch, length, 256)
        x = self.attention_norm(x + self.project(context))
        x = self.mlp_norm(x + self.mlp(x))
        return x, torch.softmax(self.classify(x[:, 0]), 1)


class EarlyExit(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.ModuleList(ExitLayer(1.0 + 0.5 * depth) for depth in range(6))

    def forward(self, x: Tensor, threshold: Tensor) -> tuple[Tensor, Tensor]:
        probabilities = torch.zeros(1, 10)
        depth = torch.zeros((), dtype=torch.long)
        for layer in self.layers:
            if bool(probabilities.max() < threshold):
                x, probabilities = layer(x)
                depth = depth + 1
        return probabilities, depth


def early_exit() -> Workload:
    def case(length: int, threshold: float, depth: int) -> Case:
        return Case(
            lambda: (torch.randn(1, length, 256), torch.tensor(threshold)),
            lambda out: int(out[1]) == depth,
        )

    return Workload(
        EarlyExit(),
        inputs={"x": {1: "length"}, "threshold": {}},
        outputs={"probabilities": {}, "layers_run": {}},
        cases=(case(32, 0.7, depth=3), case(9, 0.95, depth=6)),
        required_ops={"If"},
    )


class CondCascade(nn.Module):
    """Two stages, each choosing a wide or a narrow network with torch.cond."""

    def __init__(self) -> None:
        super().__init__()
        self.gates = nn.ModuleList(linear(256, 1, gain=4.0) for _ in range(2))
        self.wide = nn.ModuleList(mlp(256, 1024) for _ in range(2))
        self.narrow = nn.ModuleList(mlp(256, 64) for _ in range(2))

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        decisions = []
        for gate, wide, narrow in zip(self.gates, self.wide, self.narrow, strict=True):
            is_hard = torch.sigmoid(gate(x).mean()) > 0.5
            if torch.compiler.is_exporting():
                x = x + torch.cond(is_hard, wide.forward, narrow.forward, (x,))
            else:  # Eager torch.cond invokes torch.compile; the reference stays plain Python.
                x = x + (wide(x) if is_hard else narrow(x))
            decisions.append(is_hard)
        return x, torch.stack(decisions)


def cond_dynamo() -> Workload:
    def case(length: int, path: list[bool]) -> Case:
        return Case(lambda: (torch.randn(1, length, 256),), lambda out: out[1].tolist() == path)

    return Workload(
        CondCascade(),
        inputs={"x": {1: "length"}},
        outputs={"y": {1: "length"}, "took_wide": {}},
        cases=(case(16, [True, False]), case(5, [False, True])),
        exporter="dynamo",
        required_ops={"If"},
        external_data=True,
    )
