"""The same workloads in PyTorch and onnxruntime, from arrays on the host to arrays on the host."""

import tempfile
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path

from gpu_kit.library import Array

Engine = Callable[[Sequence[Array]], Sequence[Array]]


def open_pytorch(name: str, device: str, scripted: bool) -> Engine:
    import torch

    from bench.workloads import create
    from bench.workloads.workload import run_eager

    torch.backends.cudnn.allow_tf32 = False
    model = create(name).model.to(device)
    model = torch.jit.script(model) if scripted else model
    # The models make tensors of their own, and TorchScript heeds no other default.
    tensor_type = "torch.cuda.FloatTensor" if device == "cuda" else "torch.FloatTensor"
    warnings.filterwarnings("ignore", "torch.set_default_tensor_type")

    def run(inputs: Sequence[Array]) -> list[Array]:
        torch.set_default_tensor_type(tensor_type)
        try:
            outputs = run_eager(model, tuple(torch.from_numpy(x).to(device) for x in inputs))
        finally:
            torch.set_default_tensor_type("torch.FloatTensor")
        return [output.cpu().numpy() for output in outputs]

    return run


def open_onnxruntime(name: str, device: str, model: Path) -> Engine:
    import onnxruntime

    provider = f"{device.upper()}ExecutionProvider"
    if provider not in onnxruntime.get_available_providers():
        raise ImportError(f"onnxruntime has no {provider}")
    with tempfile.TemporaryDirectory() as folder:
        if not model.exists():
            from bench.workloads.export import ensure_exported

            model = ensure_exported(name, Path(folder)) / model.name
        session = onnxruntime.InferenceSession(model, providers=[provider])
    if provider not in session.get_providers():
        raise ImportError(f"{provider} does not start")
    names = [port.name for port in session.get_inputs()]
    return lambda inputs: session.run(None, dict(zip(names, inputs, strict=True)))
