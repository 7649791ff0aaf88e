"""Writes a stand-in for a system library, which has its symbols and their versions but no code.

Artifacts are linked against these, so the compiler needs no C library for its target at run time.
"""

import argparse
import subprocess
import tempfile
from pathlib import Path


def public_functions(nm: str, library: Path) -> list[tuple[str, str]]:
    """Returns the name and default version of each."""
    listing = subprocess.check_output([nm, "--dynamic", "--defined-only", library], text=True)
    rows = (line.split() for line in listing.splitlines())
    symbols = (name.partition("@@") for _, kind, name in rows if kind in "TWi")
    return [(name, version) for name, _, version in symbols if version not in ("", "GLIBC_PRIVATE")]


def version_script(functions: list[tuple[str, str]]) -> str:
    versions: dict[str, str] = {}
    for name, version in functions:
        versions[version] = versions.get(version, "") + f" {name};"
    return "".join(f"{version} {{{names} }};\n" for version, names in sorted(versions.items()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for option in ("--clang", "--nm", "--target"):
        parser.add_argument(option, required=True)
    parser.add_argument("library", type=Path)
    parser.add_argument("stub", type=Path)
    args = parser.parse_args()

    functions = public_functions(args.nm, args.library)
    assembly = "".join(f".globl {name}\n.type {name},%function\n{name}:\n" for name, _ in functions)
    with tempfile.NamedTemporaryFile("w") as script:
        script.write(version_script(functions))
        script.flush()
        command = [args.clang, f"--target={args.target}", "-fuse-ld=lld", "-shared", "-nostdlib"]
        command += [f"-Wl,-s,-soname,{args.library.name},--version-script,{script.name}"]
        command += ["-x", "assembler", "-", "-o", args.stub]
        subprocess.run(command, input=assembly, text=True, check=True)


if __name__ == "__main__":
    main()
