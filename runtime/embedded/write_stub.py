"""Writes a stand-in for a system library, which has its symbols and any versions but no code.

Artifacts are linked against these, so the compiler needs no C library for its target at run time.
"""

import argparse
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

# By the letter that nm prints.
SYMBOL_TYPES = dict.fromkeys("TWi", "function") | dict.fromkeys("BDRV", "object")


class Symbol(NamedTuple):
    name: str
    version: str
    kind: str


def public_symbols(nm: str, library: Path, has_versions: bool) -> list[Symbol]:
    """Returns each in its default version. Custom operators use variables such as stderr."""
    listing = subprocess.check_output([nm, "--dynamic", "--defined-only", library], text=True)
    symbols = []
    for _, letter, text in map(str.split, listing.splitlines()):
        name, _, version = text.partition("@@")
        if letter in SYMBOL_TYPES and bool(version) == has_versions and version != "GLIBC_PRIVATE":
            symbols.append(Symbol(name, version, SYMBOL_TYPES[letter]))
    return symbols


def version_script(symbols: list[Symbol]) -> str:
    versions: dict[str, str] = {}
    for name, version, _ in symbols:
        versions[version] = versions.get(version, "") + f" {name};"
    return "".join(f"{version} {{{names} }};\n" for version, names in sorted(versions.items()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for option in ("--clang", "--nm", "--target"):
        parser.add_argument(option, required=True)
    parser.add_argument("library", type=Path)
    parser.add_argument("stub", type=Path)
    args = parser.parse_args()

    symbols = public_symbols(args.nm, args.library, args.target.endswith("gnu"))
    assembly = "".join(
        f".globl {name}\n.type {name},%{kind}\n{name}:\n" for name, _, kind in symbols
    )
    with tempfile.NamedTemporaryFile("w") as script:
        script.write(version_script(symbols))
        script.flush()
        command = [args.clang, f"--target={args.target}", "-fuse-ld=lld", "-shared", "-nostdlib"]
        command += [f"-Wl,-s,-soname,{args.library.name},--version-script,{script.name}"]
        command += ["-x", "assembler", "-", "-o", args.stub]
        subprocess.run(command, input=assembly, text=True, check=True)


if __name__ == "__main__":
    main()
