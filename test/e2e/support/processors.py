"""Runs a model on each instruction set that this machine or QEMU has."""

import copy

import pytest

from support import gpu, targets, values
from support.eddyc import attempt, compile_model
from support.models import fed_inputs

BY_ARCHITECTURE = {
    # SSE2, SSSE3, AVX2, AVX-VNNI, and AVX-512 without and with VNNI.
    "x86_64": ["x86-64", "x86-64-v2", "x86-64-v3", "alderlake", "x86-64-v4", "cascadelake"],
    # NEON alone, with sdot, and with i8mm.
    "aarch64": ["cortex-a53", "neoverse-n1", "neoverse-v1"],
}
# Each variant of a portable library: the emulator's processor decides which of them runs.
PORTABLE = {
    "x86_64": ["Nehalem", "Haswell"],
    "aarch64": ["cortex-a53", "neoverse-n1", "max"],
}
ELSEWHERE = {
    **{f"portable-on-{cpu}": targets.NATIVE.on(cpu) for cpu in PORTABLE[targets.HOST]},
    **{f"portable-on-{cpu}": targets.EMULATED.on(cpu) for cpu in PORTABLE[targets.OTHER]},
    **{cpu: targets.EMULATED.with_flags("--cpu", cpu) for cpu in BY_ARCHITECTURE[targets.OTHER]},
    "wasm": targets.WASM,
    "m55": targets.M55,
}
ALL = [*BY_ARCHITECTURE[targets.HOST], "portable", *ELSEWHERE]


def check_on(cpu, model, folder, data_sets, formula, **tolerances):
    """Compiles for `cpu` in any case, and skips the rest where that cannot run."""
    if gpu.SWEEP_MODE:
        pytest.skip("the test is about processors")
    if cpu not in ELSEWHERE:
        library = compile_model(model, folder, "--cpu", cpu)
        data = library.write_inputs(data_sets[0])
        if "this CPU lacks" in attempt("run", library.path, "--data", data).stderr:
            pytest.skip(f"this machine is no {cpu}")
        return library.check(data_sets, formula, threads=2, **tolerances)
    target = ELSEWHERE[cpu]
    sets = [values.typed(data_set, fed_inputs(model)) for data_set in data_sets]
    want = [x for s in sets for x in values.typed(formula(*copy.deepcopy(s)), model.graph.output)]
    got = target.run_all(target.compile(model, folder), sets)
    return values.assert_same(got, want, **tolerances)
