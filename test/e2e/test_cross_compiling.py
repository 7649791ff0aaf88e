"""Libraries for the other architecture, under qemu-user."""

import numpy as np
import pytest

from bench import silero
from support import emulated, values
from support.eddyc import ROOT, eddyc
from support.installed import output_of
from support.models import build, ramp
from support.native import RunError
from support.reference import onnxruntime_formula

pytestmark = pytest.mark.xdist_group("emulated")

MIXED = """(uint8[m, 20] a, int64[n] k, int64[n] d, string[n] s, float[m, 20] x)
        => (int32[m, 9] sums, int64[n] quotients, string[n] labels, int8[m, 20] q,
            float16[m, 20] h) {
    sums = MatMulInteger(a, w)
    quotients = Div(k, d)
    digits = Cast<to=8>(quotients)
    labels = StringConcat(s, digits)
    q = QuantizeLinear(x, half_f, offset)
    h = Cast<to=10>(x)
}"""
# One that only the first of the two emulated processors can run.
NEWER, NEWER_PROCESSOR, OLDER_PROCESSOR = {
    "aarch64": ("neoverse-n1", "neoverse-n1", "cortex-a53"),
    "x86_64": ("x86-64-v3", "max", "Nehalem"),
}[emulated.ARCHITECTURE]


def test_silero(tmp_path):
    library = tmp_path / "silero.so"
    eddyc("compile", silero.model_path(), "-o", library, "--target", emulated.TRIPLE, env={})
    silero.write(tmp_path)
    data_sets = sorted(tmp_path.glob("test_data_set_*"))
    assert data_sets
    emulated.verify(library, tmp_path / "model.onnx", data_sets)


def test_integers_quantisation_and_strings(compiled):
    model = build(MIXED, 21, 10, w=(ramp(20, 9) * 30).astype(np.int8), offset=np.int8(3))
    library = compiled(model, "--target", emulated.TRIPLE, "--cpu", NEWER).path
    inputs = [
        (ramp(5, 20) * 30 + 60).astype(np.uint8),
        np.array([7, -(2**62), 0]),
        np.array([-2, 3, 5]),
        np.array(["größe ", "", "n="], object),
        ramp(5, 20) * 33,
    ]
    got = emulated.run(library, inputs, NEWER_PROCESSOR)
    values.assert_same(got, list(onnxruntime_formula(model)(*inputs)))
    with pytest.raises(RunError, match="this CPU lacks"):
        emulated.run(library, inputs, OLDER_PROCESSOR)


def test_static_libraries(tmp_path):
    example = ROOT / "docs/examples/project"
    archives = [tmp_path / "scale.a", tmp_path / "score.a"]
    for archive, flags in zip(archives, (["--bind", "gain=2"], []), strict=True):
        flags += ["--name", archive.stem, "--target", emulated.TRIPLE]
        eddyc("compile", example / f"{archive.stem}.onnxtxt", "-o", archive, *flags)
    sources = [example / "main.c", *archives]
    program = emulated.build_program(sources, tmp_path / "main", "-I", tmp_path)
    assert output_of(*emulated.QEMU, program) == "642\n"
