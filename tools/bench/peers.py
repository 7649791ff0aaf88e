"""The engines that eddyc is compared with. Each imports its package only when it is used."""

import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from bench.data import Array

Run = Callable[[Sequence[Array]], Sequence[Array]]


def open_onnxruntime(model: Path, threads: int) -> Run:
    import onnxruntime as ort

    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4
    runtime = ort.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    names = [value.name for value in runtime.get_inputs()]
    return lambda inputs: runtime.run(None, dict(zip(names, inputs, strict=True)))


def open_openvino(model: Path, threads: int) -> Run:
    import openvino

    settings = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": threads,
        "INFERENCE_PRECISION_HINT": "f32",  # The default is bf16 where the CPU has it.
    }
    request = openvino.Core().compile_model(model, "CPU", settings).create_infer_request()
    return lambda inputs: request.infer(inputs, share_inputs=True, share_outputs=True).to_tuple()


def compile_iree(model: Path, module: Path) -> None:
    from iree.compiler import tools

    imported = module.with_suffix(".mlir")
    importer = [sys.executable, "-m", "iree.compiler.tools.import_onnx"]
    subprocess.run([*importer, model, "-o", imported], check=True)
    flags = ["--iree-llvmcpu-target-cpu=host", "--iree-opt-level=O3"]
    tools.compile_file(
        str(imported), target_backends=["llvm-cpu"], extra_args=flags, output_file=str(module)
    )


def open_iree(module: Path, threads: int) -> Run:
    from iree import runtime

    runtime.flags.parse_flags(f"--task_topology_group_count={threads}")
    driver = "local-sync" if threads == 1 else "local-task"
    loaded = runtime.load_vm_flatbuffer_file(str(module), driver=driver)
    function = loaded[loaded.vm_module.function_names[0].removesuffix("$async")]

    def run(inputs: Sequence[Array]) -> list[Array]:
        results = function(*inputs)
        return [np.asarray(x) for x in (results if isinstance(results, tuple) else [results])]

    return run


OPENERS = {"onnxruntime": open_onnxruntime, "openvino": open_openvino, "iree": open_iree}
PACKAGES = {"onnxruntime": "onnxruntime", "openvino": "openvino", "iree": "iree.runtime"}
# The peers that compile ahead of time, and open what they compiled.
COMPILERS = {"iree": compile_iree}
