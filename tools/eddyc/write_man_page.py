"""Writes the man page from eddyc's own help, so that the two cannot differ.

Usage: write_man_page.py EDDYC OUT.1
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

OPENING = r""".nh
.ad l
.SH NAME
eddyc \- compile ONNX models to native libraries
.SH SYNOPSIS
.B eddyc
.I SUBCOMMAND
.RI [ OPTIONS ]
.I MODEL
.SH DESCRIPTION
eddyc compiles an ONNX model, loops and branches included, into one small native library with a C
header. Nothing is interpreted at run time, and no system compiler is used."""

CLOSING = r""".SH EXIT STATUS
.TP
.B 0
Success.
.TP
.B 1
A bad model or input file, a failed run, or a mismatch.
.TP
.B 2
A bad command line.
.SH ENVIRONMENT
.TP
.B NO_COLOR
If it is not empty, nothing is coloured.
.TP
.B TERM
If it is
.BR dumb ,
there is neither colour nor progress.
.TP
.B TMPDIR
Where temporary files go.
.SH SEE ALSO
The manual in
.IR /usr/share/doc/eddyc ."""


def escaped(text: str) -> str:
    return r"\&" + text.replace("\\", r"\e").replace("-", r"\-").replace("'", r"\(aq")


def entries(lines: str) -> list[tuple[str, str]]:
    """Each term, and the description that stands beside or under it."""
    return re.findall(r"^  (\S.*?)(?: {2,}|\n {3,})(\S.*)$", lines, re.MULTILINE)


def groups(help_text: str) -> dict[str, str]:
    """The indented lines under each heading."""
    return dict(re.findall(r"^(\w[\w ]*):\n((?:  .*\n?)+)", help_text, re.MULTILINE))


def tagged(lines: str) -> Iterator[str]:
    for term, description in entries(lines):
        yield from (".TP", f"\\fB{escaped(term)}\\fR", escaped(description))


def subcommand(name: str, summary: str, help_text: str) -> Iterator[str]:
    yield from (f".SH EDDYC {name.upper()}", escaped(summary) + ".")
    for heading, lines in groups(help_text).items():
        if heading != "Positionals":
            yield f".SS {heading}"
        if heading in ("Examples", "Targets"):
            yield from (".EX", *(escaped(line.strip()) for line in lines.splitlines()), ".EE")
        else:
            yield from tagged(lines)


def page(program: str) -> Iterator[str]:
    def ask(*arguments: str) -> str:
        return subprocess.check_output([program, *arguments], text=True)

    overview = groups(ask("--help"))
    yield f'.TH EDDYC 1 "" "{ask("--version").strip()}" "User Commands"'
    yield from (OPENING, ".SH OPTIONS", *tagged(overview["Options"]))
    for name, summary in entries(overview["Subcommands"]):
        yield from subcommand(name, summary, ask(name, "--help"))
    yield CLOSING


if __name__ == "__main__":
    Path(sys.argv[2]).write_text("\n".join(page(sys.argv[1])) + "\n")
