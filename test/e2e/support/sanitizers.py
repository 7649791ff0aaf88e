"""Libraries with a sanitizer in their generated code and their runtime."""

import functools
import os
import platform
import subprocess
from pathlib import Path

RUNTIMES = Path(__file__).resolve().parents[3] / "build/test/sanitizers"
# The sanitizers' own status is 1, which eddyc gives for a bad model.
REPORTED = 86
OPTIONS = f"exitcode={REPORTED}:allocator_may_return_null=1:print_stacktrace=1"


def environment(sanitizer):
    """In it, eddyc compiles for "address" or "thread", or with None as it usually does."""
    plain = {k: v for k, v in os.environ.items() if k not in ("EDDYC_SANITIZE", "LD_PRELOAD")}
    if not sanitizer:
        return plain
    options = dict.fromkeys(["ASAN_OPTIONS", "TSAN_OPTIONS", "UBSAN_OPTIONS"], OPTIONS)
    return plain | options | {"EDDYC_SANITIZE": f"{sanitizer}:{RUNTIMES / sanitizer}.o"}


@functools.cache
def shared_library(sanitizer):
    name = f"libclang_rt.{sanitizer[0]}san-{platform.machine()}.so"
    return subprocess.check_output(["clang-22", f"--print-file-name={name}"], text=True).strip()


def for_eddyc(variables):
    """Adds what eddyc needs to load the libraries that it compiles in this environment."""
    sanitizer = variables.get("EDDYC_SANITIZE", "").partition(":")[0]
    if not sanitizer:
        return variables
    options = {k: v for k, v in environment(sanitizer).items() if k.endswith("SAN_OPTIONS")}
    return {**variables, **options, "LD_PRELOAD": shared_library(sanitizer)}
