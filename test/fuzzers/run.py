"""Runs libFuzzer programs side by side. Their corpora, logs and findings stay in the folder."""

import argparse
import hashlib
import subprocess
import sys
from pathlib import Path

import seeds

from support import sanitizers
from support.eddyc import ROOT

LONGEST_INPUT = {"importer": 6000, "data": 6000, "text": 2000}
FLAGS = "-fork=1 -ignore_crashes=1 -ignore_timeouts=1 -ignore_ooms=1 -timeout=90 -len_control=0"


def start(name, arguments):
    folder = arguments.folder / name
    for part in "corpus", "findings":
        (folder / part).mkdir(parents=True, exist_ok=True)
    if not any((folder / "corpus").iterdir()):
        for seed in getattr(seeds, name)():
            (folder / "corpus" / hashlib.sha1(seed).hexdigest()).write_bytes(seed)
    command = [arguments.programs / f"fuzz-{name}", "corpus", "-artifact_prefix=findings/"]
    command += [f"-max_total_time={60 * arguments.minutes}", f"-max_len={LONGEST_INPUT[name]}"]
    with (folder / "log").open("w") as log:
        variables = sanitizers.environment("address")
        return subprocess.Popen([*command, *FLAGS.split()], cwd=folder, stderr=log, env=variables)


def report(folder):
    """Returns whether the fuzzer has run and found nothing."""
    lines = (folder / "log").read_text(errors="replace").splitlines()
    totals = [line for line in lines if "oom/timeout/crash" in line]
    findings = sorted(folder.glob("findings/[!s]*"))  # A slow input is no fault.
    print(f"{folder.name}: {totals[-1] if totals else 'did not start'}", *findings, sep="\n  ")
    return bool(totals) and not findings


def main():
    options = argparse.ArgumentParser(prog="tools/dev libfuzzer", description=__doc__)
    options.add_argument("--only", nargs="+", choices=LONGEST_INPUT, default=list(LONGEST_INPUT))
    options.add_argument("--minutes", type=int, default=20)
    options.add_argument("--folder", type=Path, default=ROOT / "build/libfuzzer")
    options.set_defaults(programs=ROOT / "build/sanitize/bin")
    arguments = options.parse_args()
    for process in [start(name, arguments) for name in arguments.only]:
        process.wait()
    clean = [report(arguments.folder / name) for name in arguments.only]
    return 0 if all(clean) else 1


if __name__ == "__main__":
    sys.exit(main())
