"""How programs find a shared library, with the command lines that the manual gives."""

import re
import shlex
import shutil

import numpy as np
import pytest

from support.eddyc import ROOT, compile_model, eddyc, eddyc_error
from support.installed import output_of
from support.models import build
from support.native import Context

SCORE = ROOT / "docs/examples/project/score.onnxtxt"
MAIN = """
    #include "vad.h"
    #include <stdio.h>
    int main(void) {
      const float numbers[] = {1, 2, 3};
      const int64_t dims[] = {3};
      eddy_value x = eddy_tensor(EDDY_FLOAT32, 1, dims, numbers), y;
      vad_context *context;
      if (vad_create(NULL, &context) || vad_run(context, &x, &y))
        return puts(vad_message(context));
      printf("%g", *(const float *)y.data);
      vad_destroy(context);
    }"""
LAYOUTS = re.findall(
    r"\| `(-o .*--soname .*)` \| `(cc .*)` \|", (ROOT / "docs/build-systems.md").read_text()
)


def link(folder, line, *flags):
    """Compiles with `flags`, and then builds `folder`/a.out with the shell's `line`."""
    (folder / "lib").mkdir(parents=True)
    (folder / "main.c").write_text(MAIN)
    eddyc("compile", SCORE, "--name", "vad", *flags, cwd=folder)
    next(folder.glob("**/*.h")).rename(folder / "vad.h")
    output_of("sh", "-c", f'cc() {{ clang-22 "$@"; }}; {line}', cwd=folder)


def test_the_program_of_the_readme_runs_from_any_folder(tmp_path):
    [line] = re.findall(r"^cc .*", (ROOT / "README.md").read_text(), re.MULTILINE)
    built = tmp_path / "built"
    link(built, line, "-o", "vad.so", "--weights", "vad.weights")
    assert "soname: [$ORIGIN/vad.so]" in output_of("llvm-readelf-22", "-d", built / "vad.so")
    assert output_of("./a.out", cwd=built) == "321"
    moved = shutil.move(built, tmp_path / "moved")
    (tmp_path / "link").symlink_to(moved / "a.out")
    assert output_of(moved / "a.out", cwd="/") == output_of(tmp_path / "link", cwd="/") == "321"


@pytest.mark.parametrize("row", range(2))
def test_the_library_may_be_in_another_folder(tmp_path, row):
    flags, line = LAYOUTS[row]
    link(tmp_path, line, *shlex.split(flags))
    assert output_of(tmp_path / "a.out", cwd="/") == "321"


@pytest.mark.parametrize("flags", [[], ["--soname", "model.so"]])
def test_libraries_of_one_name_share_a_process(tmp_path, flags):
    for operator, want in ("Neg", -4), ("Sqrt", 2):
        (tmp_path / operator).mkdir()
        model = build(f"(float x) => (float y) {{ y = {operator} (x) }}")
        with Context(compile_model(model, tmp_path / operator, *flags).path) as context:
            assert context.run(np.float32(4)) == [want]


def test_only_a_shared_library_has_a_soname():
    assert "shared library" in eddyc_error("compile", SCORE, "-o", "m.a", "--soname", "m", status=2)
