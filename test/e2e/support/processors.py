"""Runs a model on each instruction set that this machine or QEMU has."""

import copy
import platform

import pytest

from support import emulated, gpu, values
from support.eddyc import attempt, compile_model
from support.models import fed_inputs

BY_ARCHITECTURE = {
    # SSE2, SSSE3, AVX2, AVX-VNNI, and AVX-512 without and with VNNI.
    "x86_64": ["x86-64", "x86-64-v2", "x86-64-v3", "alderlake", "x86-64-v4", "cascadelake"],
    # NEON alone, with sdot, and with i8mm.
    "aarch64": ["cortex-a53", "neoverse-n1", "neoverse-v1"],
}
ALL = [cpu for cpus in BY_ARCHITECTURE.values() for cpu in cpus]


def check_on(cpu, model, folder, data_sets, formula, **tolerances):
    """Compiles for `cpu` in any case, and skips the rest where that cannot run."""
    if gpu.SWEEP_MODE:
        pytest.skip("the test is about processors")
    is_native = cpu in BY_ARCHITECTURE[platform.machine()]
    target = [] if is_native else ["--target", emulated.TRIPLE]
    library = compile_model(model, folder, "--cpu", cpu, *target)
    if is_native:
        data = library.write_inputs(data_sets[0])
        if "this CPU lacks" in attempt("run", library.path, "--data", data).stderr:
            pytest.skip(f"this machine is no {cpu}")
        return library.check(data_sets, formula, threads=2, **tolerances)
    for data_set in data_sets:
        inputs = values.typed(data_set, fed_inputs(model))
        want = values.typed(formula(*copy.deepcopy(inputs)), model.graph.output)
        values.assert_same(emulated.run(library.path, inputs), want, **tolerances)
    return None
