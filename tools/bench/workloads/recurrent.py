"""Recurrent cells in a loop over time."""

import math

import torch
from torch import Tensor, nn

from bench.workloads.layers import LstmCell
from bench.workloads.workload import Case, Workload


class LstmLoop(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.cell = LstmCell(128, 256)

    def forward(self, x: Tensor, h: Tensor, c: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        states: list[Tensor] = []
        for t in range(x.size(0)):
            h, c = self.cell(x[t], h, c)
            states.append(h)
        return torch.stack(states), h, c


def lstm_loop() -> Workload:
    def case(steps: int) -> Case:
        return Case(lambda: (torch.randn(steps, 1, 128), torch.rand(1, 256), torch.rand(1, 256)))

    return Workload(
        LstmLoop(),
        inputs={"x": {0: "steps"}, "h0": {}, "c0": {}},
        outputs={"y": {0: "steps"}, "h_last": {}, "c_last": {}},
        cases=(case(64), case(7)),
    )


class NasCellLoop(nn.Module):
    """The recurrent cell of Zoph and Le (2017): eight gates joined in a tree."""

    def __init__(self) -> None:
        super().__init__()
        self.from_input = nn.Parameter(torch.randn(8, 128, 128) / math.sqrt(128))
        self.from_hidden = nn.Parameter(torch.randn(8, 128, 128) / math.sqrt(128))

    def forward(self, x: Tensor, h: Tensor, c: Tensor) -> tuple[Tensor, Tensor]:
        w, u = self.from_input, self.from_hidden
        for t in range(x.size(0)):
            xt = x[t]
            g0 = torch.sigmoid(xt @ w[0] + h @ u[0])
            g1 = torch.relu(xt @ w[1] + h @ u[1])
            g2 = torch.sigmoid(xt @ w[2] + h @ u[2])
            g3 = torch.relu((xt @ w[3]) * (h @ u[3]))
            g4 = torch.tanh(xt @ w[4] + h @ u[4])
            g5 = torch.sigmoid(xt @ w[5] + h @ u[5])
            g6 = torch.tanh(xt @ w[6] + h @ u[6])
            g7 = torch.sigmoid(xt @ w[7] + h @ u[7])
            c = torch.tanh(torch.tanh(g0 * g1) + c) * torch.tanh(g2 + g3)
            h = torch.tanh(c * torch.tanh(torch.tanh(g4 * g5) + torch.sigmoid(g6 + g7)))
        return h, c


def nas_cell_loop() -> Workload:
    def case(steps: int) -> Case:
        return Case(lambda: (torch.randn(steps, 1, 128), torch.rand(1, 128), torch.rand(1, 128)))

    return Workload(
        NasCellLoop(),
        inputs={"x": {0: "steps"}, "h0": {}, "c0": {}},
        outputs={"h_last": {}, "c_last": {}},
        cases=(case(100), case(1)),
    )
