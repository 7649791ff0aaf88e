"""Compiles and runs models through the eddyc command line."""

import copy
import json
import os
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import onnx

from support import gpu, sanitizers, values
from support.models import fed_inputs
from support.reference import onnxruntime_formula

ROOT = Path(__file__).resolve().parents[3]
EDDYC = os.environ.get("EDDYC", ROOT / "build/bin/eddyc")
# Only there to end a hang.
TIME_LIMIT_S = 300


def attempt(*args, env=os.environ, **options):
    """Runs eddyc and returns the finished process, whatever its status."""
    command = [EDDYC, *map(str, gpu.for_sweep(args))]
    options["env"] = gpu.with_driver(sanitizers.for_eddyc(env))
    return subprocess.run(
        command, capture_output=True, errors="replace", timeout=TIME_LIMIT_S, **options
    )


def eddyc(*args, **options):
    """Runs eddyc, which must succeed, and returns its standard output."""
    done = attempt(*args, **options)
    assert done.returncode == 0, f"eddyc {args[0]}: exit {done.returncode}\n{done.stderr}"
    return done.stdout


def eddyc_error(*args, status=1, **options):
    """Runs eddyc, which must fail with `status`, and returns its message."""
    done = attempt(*args, **options)
    assert done.returncode == status, f"eddyc {args[0]}: exit {done.returncode}\n{done.stderr}"
    return done.stderr


@dataclass(frozen=True)
class Library:
    """A compiled model. Inputs are in graph order and are converted to the declared types."""

    model: onnx.ModelProto
    path: Path

    def stored_bytes(self):
        """In a sweep of the GPU, without the IR that is there for the emulator."""
        if gpu.SWEEP_MODE:
            return json.loads(eddyc("inspect", self.path, "--format", "json"))["weight_bytes"]
        return self.path.stat().st_size

    def write_inputs(self, inputs):
        """Returns a new test data folder."""
        data = Path(tempfile.mkdtemp(prefix="data", dir=self.path.parent))
        values.save_all(data, "input", inputs, fed_inputs(self.model))
        return data

    def run(self, *inputs, threads=1):
        data = self.write_inputs(inputs)
        eddyc("run", self.path, "--data", data, "--output-dir", data, "--threads", threads)
        return values.load_all(data, "output", self.model.graph.output)

    def run_error(self, *inputs):
        """Returns the message of a run that must fail."""
        return eddyc_error("run", self.path, "--data", self.write_inputs(inputs))

    def check(self, data_sets, formula=None, threads=1, rtol=values.RTOL, atol=values.ATOL):
        """Compares the outputs for each tuple of inputs with `formula`'s, or onnxruntime's."""
        formula = formula or onnxruntime_formula(self.model)
        for number, data_set in enumerate(data_sets):
            inputs = values.typed(data_set, fed_inputs(self.model))
            want = values.typed(formula(*copy.deepcopy(inputs)), self.model.graph.output)
            got = self.run(*inputs, threads=threads)
            values.assert_same(got, want, rtol, atol, f"data set {number}, output")


def compile_model(model, folder, *flags):
    """Compiles a ModelProto to `folder`/model.so."""
    source, library = folder / "model.onnx", folder / "model.so"
    source.write_bytes(model.SerializeToString())
    eddyc("compile", source, "-o", library, *flags)
    return Library(model, library)


def text_after(stage, library, *flags):
    """The program that `library`'s model becomes in that stage."""
    return eddyc("compile", library.path.with_suffix(".onnx"), "--emit", stage, *flags)
