"""Compiles for each target, and runs the library there or in an emulator."""

import io
import json
import os
import platform
import re
import struct
import subprocess
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, numpy_helper

from support import values
from support.c_programs import STRICT_C99
from support.eddyc import ROOT, TIME_LIMIT_S, eddyc
from support.models import fed_inputs
from support.native import SEQUENCE, TENSOR, RunError

PROGRAMS = ROOT / "test/e2e/programs"
BOARD = ROOT / "docs/examples/cortex-m"
HOST = platform.machine()
OTHER = "aarch64" if HOST == "x86_64" else "x86_64"
NOTHING = 0
BROKEN = 100
# QEMU's board with an M7 has 16 MiB. Code that needs more runs on the one with an M55.
M7_ARENA_BYTES = 8 << 20
BESIDE = "-Wl,-rpath,$ORIGIN"


@dataclass(frozen=True)
class Target:
    """`link` is a command without its files, and `launch` one without its program."""

    name: str
    suffix: str
    link: tuple = ()
    libraries: tuple = ("-lm",)
    launch: tuple = ()
    flags: tuple = ()

    def with_flags(self, *flags):
        return replace(self, flags=self.flags + flags)

    def on(self, processor):
        """Has qemu-user act as this one."""
        emulator = self.launch or (f"qemu-{HOST}",)
        return replace(self, launch=(*emulator, "-cpu", processor))

    def compile(self, model, folder, *flags):
        """`model` is a path or a ModelProto."""
        if isinstance(model, onnx.ModelProto):
            onnx.save(model, folder / "model.onnx")
            model = folder / "model.onnx"
        library = folder / f"model{self.suffix}"
        eddyc("compile", model, "-o", library, "--target", self.name, *self.flags, *flags)
        return library

    def build_program(self, sources, program, *flags):
        """`sources` may hold libraries. The program's folder has their headers."""
        program = program.with_suffix(".exe")
        files = [file.with_suffix(".lib") if file.suffix == ".dll" else file for file in sources]
        command = [*self.link, "-I", program.parent, *flags, *files, *self.libraries, "-o", program]
        subprocess.run(command, check=True)
        return program

    def execute(self, program, *arguments):
        """Returns the exit status and all that it printed."""
        # Wine leaves a server behind for some seconds, which would hold a pipe open.
        with tempfile.TemporaryFile() as printed:
            status = subprocess.call(
                [*self.launch, program, *arguments],
                cwd=program.parent,
                stdin=subprocess.DEVNULL,
                stdout=printed,
                stderr=printed,
                timeout=TIME_LIMIT_S,
            )
            printed.seek(0)
            return status, printed.read().decode().replace("\r\n", "\n")

    def output_of(self, program, *arguments):
        status, printed = self.execute(program, *arguments)
        assert status == 0, f"exit {status}\n{printed}"
        return printed

    def run_all(self, library, data_sets):
        """Gives the outputs of all runs in one list, or raises `RunError`."""
        folder = library.parent
        request = b"".join(words(0) + b"".join(map(encode, inputs)) for inputs in data_sets)
        needed = stated(library, "arena_bytes", 4 * len(request)) if self.name == M7.name else 0
        if needed > M7_ARENA_BYTES:
            return M55.run_all(library, data_sets)
        program = folder / "run.exe"
        if self.link:
            self.build_program([PROGRAMS / "run_library.c", library], program)
        else:
            program.write_bytes((PROGRAMS / "run_module.mjs").read_bytes())
            program = program.rename(folder / "run.mjs")
        (folder / "request").write_bytes(request)
        (folder / "message").unlink(missing_ok=True)
        status, printed = self.execute(program)
        assert 0 <= status < BROKEN, f"exit {status}\n{printed}"
        if status:
            assert (folder / "message").exists(), printed
            raise RunError(status, (folder / "message").read_text())
        reply = (folder / "reply").read_bytes()
        stream, outputs = io.BytesIO(reply), []
        while stream.tell() < len(reply):
            outputs.append(decode(stream))
        return outputs

    def run(self, library, inputs):
        return self.run_all(library, [inputs])

    def verify(self, case, folder, rtol, atol):
        """Compiles `case`/model.onnx, and compares its outputs with those of its test data sets."""
        model = onnx.load(case / "model.onnx", load_external_data=False)
        data_sets = sorted(case.glob("test_data_set_*"))
        assert data_sets
        inputs = [load_inputs(data, fed_inputs(model)) for data in data_sets]
        want = [
            x for data in data_sets for x in values.load_all(data, "output", model.graph.output)
        ]
        got = self.run_all(self.compile(case / "model.onnx", folder), inputs)
        values.assert_same(got, want, rtol, atol)


def stated(library, figure, default=None):
    """One of the constants in a library's header."""
    found = re.search(rf"_{figure} (?:= )?(\d+)", library.with_suffix(".h").read_text())
    return int(found[1]) if found else default


def description(library):
    return json.loads(eddyc("inspect", library, "--format", "json"))


def load_inputs(folder, infos):
    """Tensors go by their names, where they have them."""
    given = values.load_all(folder, "input", infos)
    if not all(info.type.HasField("tensor_type") for info in infos):
        return given
    names = [onnx.load_tensor(folder / f"input_{k}.pb").name for k in range(len(infos))]
    by_name = dict(zip(names, given, strict=True))
    return [by_name.get(info.name, value) for info, value in zip(infos, given, strict=True)]


def by_clang(name, suffix, include, lib, *flags, launch=()):
    """Links by hand, as there is no libgcc for the other architecture."""
    link = (
        "clang-22",
        f"--target={name}",
        *STRICT_C99,
        "-fuse-ld=lld",
        "-nostdlib",
        "-nostdlibinc",
    )
    link += (
        "-isystem",
        include,
        *flags,
        "-L",
        lib,
        lib / "Scrt1.o",
        lib / "crti.o",
        lib / "crtn.o",
    )
    return Target(name, suffix, link, ("-lm", "-lc"), launch)


def cortex_m(name, core, board, flash, ram_end):
    link = ("arm-none-eabi-gcc", f"-mcpu={core}", "-mfloat-abi=hard", "-O1", BOARD / "start.c")
    link += ("--specs=rdimon.specs", "-nostartfiles", f"-T{BOARD / 'boards.ld'}")
    link += (f"-Wl,--gc-sections,--fatal-warnings,--no-warn-rwx-segments,--defsym=flash={flash}",)
    link += (f"-Wl,--defsym=stack_top={ram_end}",)
    launch = ("qemu-system-arm", "-M", board, "-display", "none", "-semihosting", "-kernel")
    return Target(name, ".a", link, launch=launch)


def musl_of_other_architecture():
    """tools/dev unpacks it there. A static program would need that architecture's libgcc."""
    root, name = ROOT / "build/musl", f"{OTHER}-linux-musl"
    flags = (f"-L{root}/lib/{name}", f"-Wl,--dynamic-linker=/lib/{name}/libc.so", BESIDE)
    places = (root / "usr/include" / name, root / "usr/lib" / name)
    return by_clang(name, ".so", *places, *flags, launch=(f"qemu-{OTHER}", "-L", root))


NATIVE = Target(f"{HOST}-linux-gnu", ".so", ("clang-22", *STRICT_C99))
# From Debian's libc6-dev-arm64-cross or libc6-dev-amd64-cross.
LIBC = Path(f"/usr/{OTHER}-linux-gnu")
EMULATED = by_clang(
    LIBC.name, ".so", LIBC / "include", LIBC / "lib", launch=(f"qemu-{OTHER}", "-L", LIBC)
)
MUSL = Target(f"{HOST}-linux-musl", ".so", ("musl-gcc", *STRICT_C99, BESIDE))
MUSL_STATIC = replace(MUSL, suffix=".a", link=(*MUSL.link, "-static"))
WINE = ("env", f"WINEPREFIX={ROOT / 'build/cache/wine'}", "WINEDEBUG=-all", "wine")
WINDOWS = Target("x86_64-windows", ".dll", ("x86_64-w64-mingw32-gcc", *STRICT_C99), (), WINE)
WASM = Target("wasm32", ".wasm", launch=("node",))
M7 = cortex_m("thumbv7em-none-eabihf", "cortex-m7", "mps2-an500", "0x400", "0x61000000")
M55 = cortex_m(
    "thumbv8.1m.main-none-eabihf", "cortex-m55", "mps3-an547", "0x28000000", "0x70000000"
)

ALL = {
    "native": NATIVE,
    "emulated": EMULATED,
    "musl": MUSL,
    "musl-static": MUSL_STATIC,
    "musl-emulated": musl_of_other_architecture(),
    "windows": WINDOWS,
    "wasm": WASM,
    "m7": M7,
    "m55": M55,
}
# Those whose tools `tools/dev test` installs.
USUAL = [name for name in ALL if name != "musl-emulated"]


def chosen():
    """The one that the environment has the operator tests use, if any."""
    name, _, cpu = os.environ.get("EDDY_TARGET", "").partition(":")
    return name and ALL[name].with_flags(*(["--cpu", cpu] if cpu else []))


def words(*numbers):
    return struct.pack(f"<{len(numbers)}q", *numbers)


def encode(value):
    """In the form that programs/run_library.c describes."""
    if value is None:
        return words(NOTHING)
    if isinstance(value, list):
        return words(SEQUENCE, len(value)) + b"".join(map(encode, value))
    tensor = numpy_helper.from_array(np.asarray(value))
    pieces = tensor.string_data if tensor.data_type == TensorProto.STRING else [tensor.raw_data]
    head = words(TENSOR, tensor.data_type, len(tensor.dims), *tensor.dims)
    return head + b"".join(words(len(piece)) + piece for piece in pieces)


def decode(stream):
    def word():
        return struct.unpack("<q", stream.read(8))[0]

    kind = word()
    if kind != TENSOR:
        return None if kind == NOTHING else [decode(stream) for _ in range(word())]
    tensor = TensorProto(data_type=word(), dims=[word() for _ in range(word())])
    if tensor.data_type == TensorProto.STRING:
        tensor.string_data.extend(stream.read(word()) for _ in range(int(np.prod(tensor.dims))))
    else:
        tensor.raw_data = stream.read(word())
    return numpy_helper.to_array(tensor)
