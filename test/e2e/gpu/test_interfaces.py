"""GPU libraries from Python, linked statically, and with custom operators."""

import numpy as np
import pytest

import eddyc
from gpu import models
from support import gpu, values
from support.c_programs import build_program
from support.eddyc import ROOT
from support.eddyc import eddyc as command_line
from support.installed import output_of
from support.models import build
from support.reference import onnxruntime_formula


def test_from_python(monkeypatch):
    model, inputs = models.lstm_loop(), models.lstm_inputs(3)
    monkeypatch.setenv("EMULATED_CUDA_VERSION", "12020")
    with pytest.warns(UserWarning, match="the GPU runs in the host mode"):
        session = eddyc.compile(model, device="cuda", gpu_control="graph", embed_ir=True)
    feed = {port.name: value for port, value in zip(session.get_inputs(), inputs, strict=True)}
    values.assert_same(session.run(None, feed), onnxruntime_formula(model)(*inputs))
    with pytest.raises(eddyc.LoadError, match="there is no GPU 3"):
        eddyc.compile(model, device="cuda", gpu=3)


def test_tensors_stay_on_the_device_through_dlpack():
    model = build(
        "(float[N] x) => (float[N] y, string[N] s) { y = Add (x, x) s = Cast <to = 8> (y) }"
    )
    on_device = eddyc.compile(model, device="cuda", embed_ir=True, output_device="cuda")
    kept = [np.float32([1, 2, 3])]
    for _ in range(4):
        y, text = on_device.run(None, {"x": kept[-1]})
        kept.append(y)
    assert (y.__dlpack_device__(), text.tolist()) == ((2, 0), ["16", "32", "48"])
    del on_device
    to_host = eddyc.compile(model, device="cuda", embed_ir=True)
    assert [to_host.run(["y"], {"x": x})[0][0] for x in kept] == [2, 4, 8, 16, 32]
    with pytest.raises(eddyc.LoadError, match="output_device"):
        eddyc.compile(model, output_device="cuda")
    with pytest.raises(ValueError, match="'cpu' or 'cuda'"):
        eddyc.compile(model, output_device=1)


def test_a_static_library_calls_custom_operators_in_a_loop(mode, tmp_path):
    example, library = ROOT / "docs/examples/custom", tmp_path / "decay.a"
    command_line(
        *("compile", example / "model.onnxtxt", "-o", library, "--name", "decay"),
        *("--custom-op", "com.example.Scale=scale"),
        *("--custom-op", "com.example.KeepAbove=keep_above:float32[?]"),
        *gpu.flags(mode),
    )
    sources = [example / "main.c", example / "operators.c"]
    program = build_program(sources, library, "-I", ROOT / "runtime")
    assert output_of(program, env=gpu.with_driver({})) == "5\n2\n"
