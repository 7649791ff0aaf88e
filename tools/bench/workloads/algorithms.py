"""Iterative algorithms whose steps are small."""

import torch
from torch import Tensor, nn

from bench.workloads.workload import Case, Tensors, Workload


class ConjugateGradient(nn.Module):
    def forward(self, a: Tensor, b: Tensor, tolerance: Tensor) -> tuple[Tensor, Tensor]:
        x = torch.zeros_like(b)
        residual, direction = b, b
        squared = torch.dot(b, b)
        limit = tolerance * torch.sqrt(squared)
        iterations = 0
        while iterations < 500 and bool(torch.sqrt(squared) > limit):
            product = torch.mv(a, direction)
            alpha = squared / torch.dot(direction, product)
            x = x + alpha * direction
            residual = residual - alpha * product
            previous, squared = squared, torch.dot(residual, residual)
            direction = residual + (squared / previous) * direction
            iterations += 1
        return x, torch.tensor(iterations)


def cg_solver() -> Workload:
    def system(n: int, condition: float) -> Tensors:
        basis = torch.linalg.qr(torch.randn(n, n)).Q
        a = (basis * torch.linspace(1.0, condition, n)) @ basis.T
        a = (a + a.T) / 2
        return a, a @ torch.randn(n), torch.tensor(1e-5)

    return Workload(
        ConjugateGradient(),
        inputs={"a": {0: "n", 1: "n"}, "b": {0: "n"}, "tolerance": {}},
        outputs={"solution": {0: "n"}, "iterations": {}},
        cases=(Case(lambda: system(128, 100.0)), Case(lambda: system(37, 5.0))),
        margin=0.08,
    )


class NmsLoop(nn.Module):
    def forward(self, boxes: Tensor, scores: Tensor) -> tuple[Tensor, Tensor]:
        areas = (boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1])
        order = scores.argsort(descending=True)
        keep = torch.zeros(0, dtype=torch.long)
        while order.numel() > 0:
            best, rest = order[:1], order[1:]
            keep = torch.cat([keep, best])
            low = torch.maximum(boxes[best, :2], boxes[rest, :2])
            high = torch.minimum(boxes[best, 2:], boxes[rest, 2:])
            sides = (high - low).clamp(min=0.0)
            overlap = sides[:, 0] * sides[:, 1]
            order = rest[overlap / (areas[best] + areas[rest] - overlap) <= 0.5]
        return keep, boxes[keep]


def nms_loop() -> Workload:
    def detections(count: int, objects: int) -> Tensors:
        owner = torch.randint(objects, (count,))
        centres = torch.rand(objects, 2)[owner] + 0.015 * torch.randn(count, 2)
        sizes = (0.1 + 0.2 * torch.rand(objects, 2))[owner] * (0.8 + 0.4 * torch.rand(count, 2))
        boxes = torch.cat([centres - sizes / 2, centres + sizes / 2], 1)
        return boxes, (torch.randperm(count) + 1) / count

    return Workload(
        NmsLoop(),
        inputs={"boxes": {0: "count"}, "scores": {0: "count"}},
        outputs={"indices": {0: "kept"}, "kept_boxes": {0: "kept"}},
        cases=(Case(lambda: detections(300, 60)), Case(lambda: detections(17, 4))),
        required_ops={"Loop", "NonZero"},
    )


class Collatz(nn.Module):
    """Total steps and highest value over the Collatz orbits of first..last."""

    def forward(self, first: Tensor, last: Tensor) -> tuple[Tensor, Tensor]:
        steps = 0
        peak = 0
        for offset in range(int(last) - int(first) + 1):
            n = int(first) + offset
            while n != 1:
                if n % 2 == 0:
                    n = n // 2
                else:
                    n = 3 * n + 1
                    if n > peak:
                        peak = n
                steps += 1
        return torch.tensor(steps), torch.tensor(peak)


def scalar_loop() -> Workload:
    def case(first: int, last: int) -> Case:
        return Case(lambda: (torch.tensor(first), torch.tensor(last)))

    return Workload(
        Collatz(),
        inputs={"first": {}, "last": {}},
        outputs={"total_steps": {}, "highest": {}},
        cases=(case(1, 150), case(159487, 159487)),  # The second orbit exceeds 32 bits.
        required_ops={"Loop", "If"},
    )
