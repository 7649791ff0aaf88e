"""C programs that use a compiled model."""

import subprocess

STRICT_C99 = ["-std=c99", "-pedantic", "-Wall", "-Werror"]


def build_program(sources, library, *flags):
    """Builds next to `library`, and returns the program's path."""
    program = library.with_name(sources[0].stem)
    command = ["clang-22", *STRICT_C99, *flags, "-I", library.parent, *sources, library]
    subprocess.run([*command, "-o", program], check=True)
    return program


def assert_flat(before, after, threads):
    """Compares two lines from programs/footprint.h."""
    # The system brings in pages of code, and counts resident ones, in batches.
    assert after.pop("resident_pages") - before.pop("resident_pages") <= 128
    assert after == before
    assert after["threads"] == threads
