"""One library with code for several processors."""

import numpy as np
import pytest

from support import targets
from support.eddyc import EDDYC, eddyc_error
from support.installed import output_of
from support.models import build, noise
from support.native import RunError

X86, ARM = (targets.NATIVE, targets.EMULATED)[:: 1 if targets.HOST == "x86_64" else -1]
PRODUCT = build("(float[n, 90] x) => (float[n, 70] y) { y = MatMul (x, w) }", w=noise(90, 70))


def bits_on(processor, library):
    return X86.on(processor).run(library, [noise(5, 90, seed=1)])[0]


def test_a_library_takes_the_best_code_that_can_run(tmp_path):
    """Only x86-64-v3 fuses a product with its sum, and that shows in the last bits."""
    plain = bits_on("Haswell", X86.compile(PRODUCT, tmp_path, "--cpu", "x86-64-v2"))
    fused = bits_on("Haswell", X86.compile(PRODUCT, tmp_path, "--cpu", "x86-64-v3"))
    assert not np.array_equal(plain, fused)
    for flags in [], ["--cpu", "x86-64-v2,x86-64-v4", "--cpu", "x86-64-v3"]:
        library = X86.compile(PRODUCT, tmp_path, *flags)
        assert np.array_equal(bits_on("Nehalem", library), plain)
        assert np.array_equal(bits_on("Haswell", library), fused)


@pytest.mark.parametrize(
    ("target", "cpu", "processor"),
    [(X86, "portable", "core2duo"), (ARM, "neoverse-n1", "cortex-a53")],
)
def test_a_processor_that_is_too_old(target, cpu, processor, tmp_path):
    library = target.compile(PRODUCT, tmp_path, "--cpu", cpu)
    with pytest.raises(RunError, match="this CPU lacks"):
        target.on(processor).run(library, [noise(5, 90)])


def test_the_weights_are_there_once(tmp_path):
    w = noise(1000, 1000)
    model = build("(float[n, 1000] x) => (float[n, 1000] y) { y = MatMul (x, w) }", w=w)
    assert targets.NATIVE.compile(model, tmp_path).stat().st_size < 1.1 * w.nbytes


def test_another_machine_writes_the_same_bytes(tmp_path):
    library = targets.NATIVE.compile(PRODUCT, tmp_path)
    here = library.read_bytes()
    library.unlink()
    older = {"x86_64": "Nehalem", "aarch64": "cortex-a53"}[targets.HOST]
    launch = targets.NATIVE.on(older).launch
    output_of(*launch, EDDYC, "compile", tmp_path / "model.onnx", "-o", library)
    assert library.read_bytes() == here


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--cpu", "x86-64-v3,m1"], "unknown processor 'm1' for x86_64-linux-gnu"),
        (["--cpu", "x86-64-v3+warp"], "unknown feature 'warp'"),
        (["--cpu", "x86-64+nosse2"], "lacks sse2"),
    ],
)
def test_unfit_processors(flags, words, tmp_path):
    library = X86.compile(PRODUCT, tmp_path)
    command = "compile", tmp_path / "model.onnx", "-o", library, "--target", X86.name
    assert words in eddyc_error(*command, *flags)
