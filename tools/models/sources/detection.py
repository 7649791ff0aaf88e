"""torchvision's Faster R-CNN, exported with its resizing, proposals, RoiAlign and NMS.

The weights are seeded random numbers, scaled so that some dozens of boxes are detected.
"""

from pathlib import Path

import torch
import torchvision
from torch import Tensor, nn

from bench.data import load_tensors
from models.sources import record_onnxruntime

FEWEST_DETECTIONS = 10


def scene(height: int, width: int) -> Tensor:
    """Coloured ellipses, with the grain of a photograph."""
    rows, columns = torch.linspace(0, 1, height)[:, None], torch.linspace(0, 1, width)
    image = torch.rand(3, 1, 1) * (rows + columns) / 2
    for _ in range(12):
        y, x, tall, wide = torch.rand(4)
        inside = ((rows - y) / tall) ** 2 + ((columns - x) / wide) ** 2 < 0.1
        image = torch.where(inside, torch.rand(3, 1, 1), image)
    return (image + 0.03 * torch.randn_like(image)).clamp(0, 1)


def calibrate(model: nn.Module, images: list[Tensor]) -> None:
    """Freshly drawn weights let the signal fade, until all boxes have the same score."""
    for module in model.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.momentum = None
    model.backbone.train()(model.transform(images)[0].tensors)
    model.eval()
    for head in model.rpn.head.cls_logits, model.roi_heads.box_predictor.cls_score:
        outputs: list[Tensor] = []
        with head.register_forward_hook(lambda *call, seen=outputs: seen.append(call[-1])):
            model(images[:1])
        head.weight *= 1 / outputs[0].std()


def write(folder: Path) -> None:
    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    model = torchvision.models.detection.fasterrcnn_mobilenet_v3_large_320_fpn(
        weights=None, weights_backbone=None
    ).eval()
    images = [scene(480, 640), scene(500, 333)]
    calibrate(model, images + [scene(480, 640) for _ in range(2)])
    outputs = ["boxes", "labels", "scores"]
    torch.onnx.export(
        model,
        (images[:1],),
        str(folder / "model.onnx"),
        input_names=["image"],
        output_names=outputs,
        dynamic_axes={"image": {1: "height", 2: "width"}} | {o: {0: "detections"} for o in outputs},
        opset_version=17,
        dynamo=False,
    )
    record_onnxruntime(folder, ([image.numpy()] for image in images))
    for data in folder.glob("test_data_set_*"):
        if len(load_tensors(data, "output")[0]) < FEWEST_DETECTIONS:
            raise AssertionError(f"too little is detected in {data.name}")
