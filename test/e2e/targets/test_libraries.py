"""What a library does on each target beyond the stored cases, and what a target refuses."""

import numpy as np
import pytest

from bench import silero
from support import targets, values
from support.eddyc import ROOT, eddyc, eddyc_error
from support.installed import output_of
from support.models import build, noise, ramp
from support.native import NODE_FAILED, RunError
from support.reference import onnxruntime_formula

MIXED = """(uint8[m, 20] a, int64[n] k, int64[n] d, string[n] s, float[m, 20] x)
        => (int32[m, 9] sums, int64[n] quotients, string[n] labels, int8[m, 20] q,
            float16[m, 20] h) {
    sums = MatMulInteger(a, w)
    [divide] quotients = Div(k, d)
    digits = Cast<to=8>(quotients)
    labels = StringConcat(s, digits)
    q = QuantizeLinear(x, half_f, offset)
    h = Cast<to=10>(x)
}"""
PRODUCT = "(float[n, 300] x) => (float[n, 500] y) { y = MatMul (x, w) }"
SCORE = ROOT / "docs/examples/project/score.onnxtxt"


def test_integers_strings_and_a_failure(target, tmp_path):
    model = build(MIXED, 21, 10, w=(ramp(20, 9) * 30).astype(np.int8), offset=np.int8(3))
    library = target.compile(model, tmp_path)
    inputs = [
        (ramp(5, 20) * 30 + 60).astype(np.uint8),
        np.array([7, -(2**62), 0]),
        np.array([-2, 3, 5]),
        np.array(["größe ", "", "n="], object),
        ramp(5, 20) * 33,
    ]
    values.assert_same(target.run(library, inputs), list(onnxruntime_formula(model)(*inputs)))
    inputs[2][1] = 0
    with pytest.raises(RunError, match="Div 'divide': integer division by 0") as error:
        target.run(library, inputs)
    assert error.value.status == NODE_FAILED


@pytest.mark.parametrize("name", ["emulated", "musl-static", "m7"])
def test_two_static_libraries_share_a_program(name, tmp_path):
    target = targets.ALL[name]
    archives = [tmp_path / "scale.a", tmp_path / "score.a"]
    for archive, flags in zip(archives, (["--bind", "gain=2"], []), strict=True):
        flags += ["--name", archive.stem, "--target", target.name]
        eddyc("compile", SCORE.with_stem(archive.stem), "-o", archive, *flags)
    program = target.build_program([SCORE.with_name("main.c"), *archives], tmp_path / "main")
    status, printed = target.execute(program)
    if name == "m7":
        assert (status, "arena" in printed) == (1, True), "there is no heap to fall back on"
    else:
        assert (status, printed) == (0, "642\n")


@pytest.mark.parametrize("name", ["musl", "musl-static", "windows"])
def test_threads_and_a_weight_file(name, tmp_path):
    target, w, x = targets.ALL[name], ramp(300, 500), ramp(200, 300)
    weights = tmp_path / "größe.weights"
    library = target.compile(build(PRODUCT, w=w), tmp_path, "--weights", weights)
    assert library.stat().st_size < w.nbytes
    values.assert_same(target.run_all(library, [[x], [x[:1]]]), [x @ w, x[:1] @ w], 0, 0)
    weights.write_bytes(weights.read_bytes()[:-4] + b"oops")
    with pytest.raises(RunError, match=r"größe\.weights.*damaged"):
        target.run(library, [x])
    weights.unlink()
    with pytest.raises(RunError, match=r"größe\.weights.: (No such file|File not found)"):
        target.run(library, [x])


@pytest.mark.parametrize("name", ["windows", "wasm"])
def test_a_custom_operator_is_linked_in(name, tmp_path):
    (tmp_path / "twice.c").write_text("""#include <eddy.h>
        eddy_status twice(const eddy_call *call) {
          for (int i = 0; i < call->inputs[0].dims[0]; ++i)
            ((float *)call->outputs[0].data)[i] = 2 * ((const float *)call->inputs[0].data)[i];
          return EDDY_OK;
        }""")
    compiler = {
        "windows": ["x86_64-w64-mingw32-gcc"],
        "wasm": ["clang-22", "--target=wasm32-wasip1", "-isystem", "/usr/include/wasm32-wasi"],
    }[name]
    output_of(*compiler, "-O1", "-I", ROOT / "runtime", "-c", "twice.c", cwd=tmp_path)
    model = build("(float[n] x) => (float[n] y) { y = local.Twice (x) }")
    flags = "--custom-op", "local.Twice=twice", "--link", tmp_path / "twice.o"
    target = targets.ALL[name]
    got = target.run(target.compile(model, tmp_path, *flags), [ramp(9)])
    values.assert_same(got, [2 * ramp(9)])


@pytest.mark.parametrize(("name", "most"), [("native", 400_000), ("wasm", 200_000)])
def test_silero_has_little_code(name, most, tmp_path):
    library = targets.ALL[name].compile(silero.model_path(), tmp_path)
    described = targets.description(library)
    assert described["target"] == targets.ALL[name].name
    assert library.stat().st_size - described["weight_bytes"] <= most


@pytest.mark.parametrize("name", ["windows", "wasm", "m55", "musl"])
def test_the_bytes_do_not_depend_on_the_folder(name, tmp_path):
    folders = [tmp_path / "one", tmp_path / "another one"]
    for folder in folders:
        folder.mkdir()
        targets.ALL[name].compile(build(PRODUCT, w=noise(300, 500)), folder)
    first, second = ({f.name: f.read_bytes() for f in folder.iterdir()} for folder in folders)
    assert first == second
    assert b".eddyc-" not in b"".join(first.values())


def test_a_dll_knows_its_name(tmp_path):
    """MinGW links with the DLL itself too, and then asks for that name."""
    libraries = [tmp_path / "scale with a very long name.dll", tmp_path / "score.dll"]
    for library, flags in zip(libraries, (["--bind", "gain=2"], []), strict=True):
        flags += ["--name", library.name[:5], "--target", targets.WINDOWS.name]
        eddyc("compile", SCORE.with_stem(library.name[:5]), "-o", library, *flags)
    libraries[0].with_suffix(".h").rename(tmp_path / "scale.h")
    output_of(*targets.WINDOWS.link, "-I.", SCORE.with_name("main.c"), *libraries, cwd=tmp_path)
    assert targets.WINDOWS.output_of(tmp_path / "a.exe") == "642\n"


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        *((name, ["--device", "cuda"]) for name in ("musl", "windows", "wasm", "m7")),
        *((name, ["--profile"]) for name in ("musl", "windows", "wasm", "m55")),
        *((name, ["--weights", "w"]) for name in ("wasm", "m7")),
        *((name, ["--soname", "m.so"]) for name in ("windows", "wasm", "m7")),
        *((name, ["--custom-op", "a.B=b"]) for name in ("windows", "wasm")),
        ("wasm", ["--cpu", "generic", "--cpu", "generic+simd128"]),
        ("m7", ["--cpu", "cortex-m7", "--cpu", "cortex-m4"]),
        *((name, ["-o", "model.so"]) for name in ("windows", "wasm", "m7")),
    ],
)
def test_an_option_that_a_target_cannot_honour(name, flags, tmp_path):
    target = targets.ALL[name]
    output = [] if "-o" in flags else ["-o", f"model{target.suffix}"]
    command = "compile", SCORE, *output, "--target", target.name, *flags
    message = eddyc_error(*command, status=2 if "--soname" in flags else 1, cwd=tmp_path)
    assert flags[0] in message
    assert target.name in message
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["wasm", "m7"])
def test_sizes_past_32_bits(name, tmp_path):
    target = targets.ALL[name]
    text = "(float x, int64[2] size) => (float[n, m] y) { y = Expand (x, size) }"
    library = target.compile(build(text), tmp_path)
    for size in [1 << 15, 1 << 15], [(1 << 32) + 1, 1]:
        with pytest.raises(RunError, match="out of memory"):
            target.run(library, [np.float32(1), np.array(size)])
    flags = "--target", target.name, "--bind", "size=32768,32768"
    message = eddyc_error("compile", tmp_path / "model.onnx", "-o", library, *flags)
    assert f"4294967296 bytes in one piece, but {target.name} has" in message


def test_the_m55_uses_helium(tmp_path):
    library = targets.M55.compile(build(PRODUCT, w=noise(300, 500)), tmp_path)
    code = output_of("llvm-objdump-22", "--disassemble", "--mcpu=cortex-m55", library)
    assert "vfma.f32\tq" in code
