"""Layers and inputs that several workloads share."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn


def linear(inputs: int, outputs: int, gain: float = 1.0, bias: bool = True) -> nn.Linear:
    """A linear layer that scales the standard deviation of its input by `gain`."""
    layer = nn.Linear(inputs, outputs, bias=bias)
    nn.init.normal_(layer.weight, std=gain / math.sqrt(inputs))
    return layer


def layer_norm(width: int) -> nn.LayerNorm:
    layer = nn.LayerNorm(width)
    nn.init.uniform_(layer.weight, 0.8, 1.2)
    nn.init.normal_(layer.bias, std=0.05)
    return layer


def mlp(width: int, hidden: int) -> nn.Sequential:
    return nn.Sequential(linear(width, hidden), nn.GELU(), linear(hidden, width))


def images(count: int, size: int) -> Tensor:
    """Noise over smooth blobs, so that pooled features differ between images."""
    blobs = F.interpolate(torch.randn(count, 3, 4, 4), size=size, mode="bilinear")
    return blobs + 0.5 * torch.randn(count, 3, size, size)


class LstmCell(nn.Module):
    def __init__(self, inputs: int, hidden: int) -> None:
        super().__init__()
        self.from_input = linear(inputs, 4 * hidden)
        self.from_hidden = linear(hidden, 4 * hidden)

    def forward(self, x: Tensor, h: Tensor, c: Tensor) -> tuple[Tensor, Tensor]:
        i, f, g, o = (self.from_input(x) + self.from_hidden(h)).chunk(4, 1)
        c = torch.sigmoid(f) * c + torch.sigmoid(i) * torch.tanh(g)
        return torch.sigmoid(o) * torch.tanh(c), c


class GruCell(nn.Module):
    def __init__(self, inputs: int, hidden: int) -> None:
        super().__init__()
        self.from_input = linear(inputs, 3 * hidden)
        self.from_hidden = linear(hidden, 3 * hidden)

    def forward(self, x: Tensor, h: Tensor) -> Tensor:
        xr, xz, xn = self.from_input(x).chunk(3, 1)
        hr, hz, hn = self.from_hidden(h).chunk(3, 1)
        z = torch.sigmoid(xz + hz)
        return (1 - z) * torch.tanh(xn + torch.sigmoid(xr + hr) * hn) + z * h
