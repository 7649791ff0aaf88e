"""Libraries and their headers, as a C programmer meets them."""

import platform
import re
import subprocess
from pathlib import Path

import pytest

from support.c_programs import STRICT_C99, build_program
from support.eddyc import ROOT, TIME_LIMIT_S, eddyc, eddyc_error
from support.models import build

COUNTER = """(int64 trips, int64[n] x) => (int64[n] y) {
    [count] y = Loop(trips, yes, x) <
        body = b(int64 i, bool go, int64[n] v) => (bool on, int64[n] w) {
            on = Identity(go)
            w = Add(v, one)
        }>
}"""
PICKER = "(int64[n] x, int64 index) => (int64 y) { [choose] y = Gather(x, index) }"
NEGATE = "(float[2, 3] x) => (float[2, 3] y) { y = Neg(x) }"
ODD_NAMES = [
    "int",
    "a.b",
    "a/b",
    "a_b_2",
    "*/ x /*",
    'q"\\',
    "line\nbreak",
    "??/",
    "größe",
    "0",
    "%s{}",
    "class",
    "NULL",
    "context",
    "a??)\r\\",
    "名前",
    "\u202e",
]


def output_of(*command):
    return subprocess.check_output(command, text=True, timeout=TIME_LIMIT_S)


def test_two_models_in_one_program(tmp_path):
    libraries = [tmp_path / "counter.so", tmp_path / "picker.so"]
    for library, text in zip(libraries, (COUNTER, PICKER), strict=True):
        source = library.with_suffix(".onnx")
        source.write_bytes(build(text).SerializeToString())
        eddyc("compile", source, "-o", library, "--name", library.stem)
    program = build_program(
        [Path(__file__).parent / "programs/two_models.c", libraries[0]], libraries[1]
    )
    assert re.fullmatch(
        r"version 1: x\[n\], of 2 inputs\n"
        r"picked 4520\n"
        r"status 6: .*count.*1000 iterations\n"
        r"status 3: .*choose.*\n"
        r"picked 4531\n"
        r"status 8\n"
        r"counted to 12\n",
        output_of(program),
    )


def test_strings_and_packed_elements(compiled):
    text = """(string[n] s, int4[m] k) => (string[n] doubled, int4[m] reversed) {
        doubled = StringConcat(s, s)
        wide = Cast<to=3>(k)
        back = Slice(wide, vec_neg1, vec_min, vec0, vec_neg1)
        reversed = Cast<to=22>(back)
    }"""
    source = Path(__file__).parent / "programs/strings_and_nibbles.c"
    assert output_of(build_program([source], compiled(build(text, 21)).path)).splitlines() == [
        "recovered",
        "'abab' '' 'cc' 87 01",
        "status 2: input 's' has a string of 1 bytes at position 1, but a null pointer to them",
        "'abababab' '' 'cccc' 81 07",
        "0 bytes held",
    ]


def test_the_manual_s_example(compiled, tmp_path):
    source = tmp_path / "main.c"
    source.write_text(re.search(r"```c\n(.*?)```", (ROOT / "docs/c-api.md").read_text(), re.S)[1])
    assert output_of(build_program([source], compiled(build(NEGATE)).path)) == "-1\n"


@pytest.mark.parametrize("language", [["-xc", *STRICT_C99], ["-xc++", "-std=c++11", "-Werror"]])
def test_odd_names_stay_text_in_the_header(compiled, language):
    names = [f"x{k}" for k in range(len(ODD_NAMES))]
    inputs = ", ".join(f"float[n] {name}" for name in names)
    model = build(f"({inputs}) => ({inputs}) {{}}")
    for k, name in enumerate(ODD_NAMES):
        for port in (model.graph.input[k], model.graph.output[k]):
            port.name = port.type.tensor_type.shape.dim[0].dim_param = name
    header = compiled(model).path.with_suffix(".h")
    output_of(
        "clang-22", *language, "-Wextra", "-Wconversion", "-Wno-unused", "-fsyntax-only", header
    )
    assert len(set(re.findall(r"eddy_value \*(\w+) /\*", header.read_text("ascii")))) == 2 * len(
        ODD_NAMES
    )


def test_a_library_needs_only_libc_and_exports_only_its_own_names(compiled):
    library = compiled(
        build("(double[n] x) => (double[n] y) { y = Exp(x) }"), "--name", "grow"
    ).path
    needed = re.findall(r"NEEDED.*\[(.*)\]", output_of("llvm-readelf-22", "--dynamic", library))
    assert sorted(needed) == ["libc.so.6", "libm.so.6"]
    for line in output_of("llvm-nm-22", "--dynamic", library).splitlines():
        assert re.search(r" T grow_\w+$| U \w+@GLIBC_", line)
    sections = output_of("llvm-readelf-22", "--sections", library)
    assert not re.search(r" \.(data|bss|tbss) ", sections), "a library has no mutable globals"
    assert not re.search("top_k|rt_intern|rt_string", output_of("llvm-nm-22", library))


def test_the_other_architecture(compiled):
    other = "aarch64" if platform.machine() == "x86_64" else "x86_64"
    library = compiled(build(COUNTER), "--target", f"{other}-linux-gnu").path
    machine = re.search(r"Machine: +(.*)", output_of("llvm-readelf-22", "-h", library))[1]
    assert other in machine.lower().replace("-", "_")
    assert "entrance" in eddyc("inspect", library)
    assert "another architecture" in eddyc_error("run", library)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="names x86 processors")
def test_a_cpu_without_the_features_gets_an_error(compiled):
    absent = "skylake-avx512" if " xop " in Path("/proc/cpuinfo").read_text() else "bdver2"
    assert "this CPU lacks" in eddyc_error("run", compiled(build(NEGATE), "--cpu", absent).path)
