"""eddyc as installed, and the example projects that use it."""

import os
import shutil
import subprocess

from support.eddyc import ROOT, TIME_LIMIT_S


def output_of(*command, **options):
    """Runs a command, which must succeed, and returns all that it printed."""
    done = subprocess.run(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        timeout=TIME_LIMIT_S,
        **options,
    )
    assert done.returncode == 0, f"{command}: exit {done.returncode}\n{done.stdout}"
    return done.stdout


def install(folder):
    """Returns the prefix, which is moved after installing, as a package's may be."""
    output_of("cmake", "--install", ROOT / "build", "--prefix", folder / "staged")
    return (folder / "staged").rename(folder / "prefix")


def on_path(prefix):
    return {**os.environ, "PATH": f"{prefix / 'bin'}:{os.environ['PATH']}", "CC": "clang-22"}


def copy_example(name, folder):
    return shutil.copytree(ROOT / "docs/examples" / name, folder)


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))
