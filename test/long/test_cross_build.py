"""The commands by which docs/cross-compiling.md builds the example project for AArch64."""

import re

from support.eddyc import ROOT
from support.installed import copy_example, install, on_path, output_of


def test_the_manual_s_commands(tmp_path):
    page = (ROOT / "docs/cross-compiling.md").read_text()
    commands = re.search(r"```sh\n(cmake .*?)```", page, re.DOTALL)[1]
    project = copy_example("project", tmp_path / "project")
    printed = output_of("sh", "-ec", commands, cwd=project, env=on_path(install(tmp_path)))
    assert printed.endswith("642\n")
