"""C programs that use a compiled model."""

import subprocess

STRICT_C99 = ["-std=c99", "-pedantic", "-Wall", "-Werror"]


def build_program(sources, library):
    """Builds next to `library`, and returns the program's path."""
    program = library.with_name(sources[0].stem)
    command = ["clang-22", *STRICT_C99, "-I", library.parent, *sources, library, "-o", program]
    subprocess.run(command, check=True)
    return program
