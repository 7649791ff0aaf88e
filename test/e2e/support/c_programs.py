"""C programs that use a compiled model."""

import subprocess

STRICT_C99 = ["-std=c99", "-pedantic", "-Wall", "-Werror"]


def build_program(sources, library, *flags):
    """Builds next to `library`, and returns the program's path."""
    program = library.with_name(sources[0].stem)
    command = ["clang-22", *STRICT_C99, *flags, "-I", library.parent, *sources, library]
    subprocess.run([*command, "-o", program], check=True)
    return program


# glibc counts the freed blocks in a thread's cache as in use, and that cache fills only slowly.
EXACT_HEAP = {"GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}


def assert_flat(before, after, threads):
    """Compares two lines from programs/footprint.h."""
    # The system brings in pages of code, and counts resident ones, in batches.
    assert after.pop("resident_pages") - before.pop("resident_pages") <= 128
    assert after == before, f"{before} became {after}"
    assert after["threads"] == threads
