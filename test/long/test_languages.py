"""Models in Go, Rust and TypeScript."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from generators.test_states import RUNNING_SUM
from support import targets
from support.eddyc import EDDYC
from support.installed import copy_example, edit, output_of
from support.models import build

TYPED = """
import { load, Tensor } from "./model.mjs";
const model = await load({ seed: 1n });
const x: Tensor<"float32"> = { type: "float32", dims: [1, 3], data: new Float32Array(3) };
const at: Tensor<"int64"> = { type: "int64", dims: [1], data: new BigInt64Array(1) };
const y: Float32Array = (await model.run({ x, at })).y.data;
const steps: bigint = model.fork().readState().steps.data[0];
// @ts-expect-error
model.runSync({ x });
// @ts-expect-error
model.runSync({ x, at: x });
// @ts-expect-error
model.runSync({ x, at }).z;
"""


@pytest.mark.parametrize(
    ("file", "numbers"), [("main.go", "2, 4, 6"), ("main.rs", "2.0, 4.0, 6.0")]
)
def test_the_commands_at_the_top(file, numbers, tmp_path):
    copy_example("project", tmp_path / "project")
    source = copy_example("languages", tmp_path / "languages") / file
    commands = "\n".join(re.findall(r"^//(?:\t|!     )(.*)", source.read_text(), re.MULTILINE))
    variables = os.environ | {
        "PATH": f"{Path(EDDYC).parent}:{os.defpath}",
        "GOCACHE": str(tmp_path / "cache"),
        # Debian's bindgen does not understand a later clang.
        "LIBCLANG_PATH": "/usr/lib/llvm-14/lib",
    }
    options = {"cwd": source.parent, "env": variables}
    assert output_of("sh", "-ec", commands, **options) == "642\n"
    edit(source, numbers, numbers.partition(", ")[2])
    done = subprocess.run(["sh", "-ec", commands], capture_output=True, text=True, **options)
    assert done.returncode == 1
    assert "input 'x'" in done.stderr


def test_types_follow_the_model(tmp_path):
    targets.WASM.compile(build(RUNNING_SUM), tmp_path, "--state=next=sum", "--state=more=steps")
    (tmp_path / "main.mts").write_text(TYPED)
    flags = "--strict", "--noEmit", "--target", "es2022", "--module", "nodenext"
    assert output_of("tsc", *flags, "main.mts", cwd=tmp_path) == ""
