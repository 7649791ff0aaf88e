"""Writes the reference pages from the TableGen definitions and from eddyc's own registry."""

import json
import os
import subprocess
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
EDDYC = os.environ.get("EDDYC", ROOT / "build/bin/eddyc")
LLVM = Path("/usr/lib/llvm-22")
NOTICE = "<!-- Written by `tools/dev docs` from {}. Do not edit. -->"

DIALECTS_PREFACE = """\
Four MLIR dialects describe a program: [`nn`](#the-nn-dialect) says what is computed,
[`ctl`](#the-ctl-dialect) in which order, [`kernel`](#the-kernel-dialect) in which loops, and
[`plan`](#the-plan-dialect) who runs when, on which memory.
The first two are also an [input language](mlir-input.md)."""
PASSES_PREFACE = """\
The passes, grouped by stage. `eddy-opt --FLAG FILE.mlir` runs one alone.
A pass's source file and its test in `test/lit/passes` are named after its flag.
[One loop](one-loop.md) follows an example through them all."""
OPERATORS_PREFACE = """\
`eddyc operators` prints these tables. A version is the opset in which an operator changed, and
holds until the next one. Opsets 6 to 27 are read as they are, and older ones through ONNX's version
converter. A model with unsupported operators is refused with a list of them all.

An operator is compiled through an *expansion* of eddyc's own, or through the *function* in its ONNX
schema. Some [limits](limits.md) hold for all of them. [The importer](importer.md) lists the places
where results differ from onnxruntime's.

Of `com.microsoft`, the table has what onnxruntime's quantiser, its optimiser for transformers and
onnxruntime-genai's builder write for the CPU. These are left: BranchwiseRMSNorm, EngramGate,
DecoderMaskedMultiHeadAttention, GatedDeltaNet, HyperConnectionPreMix and PostMix, MoEGroupRouter,
NGramHashMapping, ScaledSiLU, SparseAttention and the Varlen operators."""

Record = dict[str, Any]


class Definitions:
    """The records of one TableGen file and those that it includes."""

    def __init__(self, source: str) -> None:
        command: list[str | Path] = [
            LLVM / "bin/llvm-tblgen",
            "--dump-json",
            "-I",
            ROOT,
            "-I",
            LLVM / "include",
        ]
        self.records: Record = json.loads(subprocess.check_output([*command, ROOT / source]))

    def of_class(self, name: str) -> list[Record]:
        """In the order in which they are written."""

        def place(record: Record) -> tuple[str, int]:
            file, line = record["!locs"][0].rsplit(":", 1)
            return file, int(line)

        return sorted((self.records[key] for key in self.records["!instanceof"][name]), key=place)

    def follow(self, reference: Record) -> Record:
        record: Record = self.records[reference["def"]]
        return record

    def of_dialect(self, name: str, field: str, dialect: str) -> list[Record]:
        return [each for each in self.of_class(name) if self.follow(each[field])["name"] == dialect]


def entry(heading: str, record: Record) -> Iterator[str]:
    yield heading
    yield record["summary"][0].upper() + record["summary"][1:] + "."
    if description := textwrap.dedent(record["description"]).strip():
        yield description


def parts_of(op: Record, definitions: Definitions) -> str:
    """The names of an op's operands, attributes, regions and results, on one line."""
    groups: dict[str, list[str]] = {"Operands": [], "Attributes": [], "Regions": [], "Results": []}
    for field, group in ("arguments", "Operands"), ("regions", "Regions"), ("results", "Results"):
        for reference, name in op[field]["args"]:
            constraint = definitions.follow(reference)
            classes = constraint["!superclasses"]
            is_optional = "Optional" in classes or constraint.get("isOptional")
            mark = (
                "..." if {"Variadic", "VariadicRegion"} & {*classes} else "?" if is_optional else ""
            )
            groups["Attributes" if "Attr" in classes else group].append(f"`{name}{mark}`")
    return " ".join(f"*{group}:* {', '.join(names)}." for group, names in groups.items() if names)


def dialect_blocks(name: str) -> Iterator[str]:
    definitions = Definitions(f"dialects/{name}/Ops.td")
    (dialect,) = (each for each in definitions.of_class("Dialect") if each["name"] == name)
    yield from entry(f"## The {name} dialect", dialect)
    for kind in definitions.of_dialect("TypeDef", "dialect", name):
        yield from entry(f"### `!{name}.{kind['mnemonic']}`", kind)
    for kind in definitions.of_dialect("AttrDef", "dialect", name):
        yield from entry(f"### `#{name}.{kind['mnemonic']}`", kind)
    for op in definitions.of_dialect("Op", "opDialect", name):
        yield from entry(f"### `{name}.{op['opName']}`", op)
        if parts := parts_of(op, definitions):
            yield parts


def pass_blocks() -> Iterator[str]:
    definitions = Definitions("passes/support/Passes.td")
    for record in definitions.of_class("Pass"):
        yield from entry(f"## `--{record['argument']}`", record)
        for option in map(definitions.follow, record["options"]):
            default = option["defaultValue"]
            yield f"*Option* `{option['argument']}`: {option['description']} (default {default})."


def pages() -> dict[Path, str]:
    dialects = ["# Dialects", NOTICE.format("dialects/*/*.td"), DIALECTS_PREFACE]
    for name in "nn", "ctl", "kernel", "plan":
        dialects += dialect_blocks(name)
    passes = ["# Passes", NOTICE.format("passes/support/Passes.td"), PASSES_PREFACE, *pass_blocks()]
    tables = subprocess.check_output([EDDYC, "operators"], text=True).strip()
    operators = [
        "# Operators",
        NOTICE.format("compiler/frontend/onnx/operators"),
        OPERATORS_PREFACE,
        tables,
    ]
    return {
        ROOT / "docs/operators.md": "\n\n".join(operators) + "\n",
        ROOT / "docs/dialects.md": "\n\n".join(dialects) + "\n",
        ROOT / "docs/passes.md": "\n\n".join(passes) + "\n",
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text)
