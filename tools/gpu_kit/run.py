"""Checks each technique beside its plain way, and then times models beside the installed peers."""

import argparse
import json
import subprocess
import sys
import tarfile
import tempfile
import textwrap
import time
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PEER_PACKAGES = {"eager": "torch", "TorchScript": "torch", "onnxruntime": "onnxruntime"}
BASELINE = "plain"


@dataclass(frozen=True)
class Entry:
    """One of those that `manifest.json` lists, with the most valuable first."""

    name: str
    libraries: list[str]
    peers: list[str]
    tolerance: float
    # What the products of one run read of their larger factors. With 0 it is only checked.
    bytes_read: int
    # For each engine. A kernel that hangs must leave time for the others.
    most_seconds: int


class TurnError(Exception):
    pass


class Runner:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self.arguments = arguments
        self.deadline = time.monotonic() + arguments.minutes * 60
        self.bandwidth = 0.0

    def seconds_left(self) -> float:
        return float(self.deadline - time.monotonic())

    def call(self, most_seconds: float, module: str, *arguments: object) -> str:
        command = [sys.executable, "-m", f"gpu_kit.{module}", *map(str, arguments)]
        limit = min(most_seconds, self.seconds_left())
        try:
            done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=limit)
        except subprocess.TimeoutExpired:
            raise TurnError(f"no answer in {max(limit, 0):.0f} s") from None
        if done.returncode:
            raise TurnError((done.stderr.splitlines() or [f"status {done.returncode}"])[-1])
        return done.stdout.splitlines()[-1]

    def measure_card(self) -> None:
        try:
            self.bandwidth = float(self.call(30, "card"))
        except TurnError as error:
            raise SystemExit(f"cannot use the GPU: {error}") from None
        print(f"The card copies at {self.bandwidth / 1e9:.0f} GB/s, reads and writes together.")

    def take_turn(self, entry: Entry, folder: Path, engine: str) -> float | None:
        """Returns the seconds for a run, or None after a failure."""
        duration = self.arguments.seconds if entry.bytes_read else 0
        arguments = folder, engine, self.arguments.peer_device, entry.tolerance, duration
        try:
            start_up, seconds = json.loads(self.call(entry.most_seconds, "turn", *arguments))
        except TurnError as error:
            print(f"  {engine:12}{textwrap.shorten(str(error), 160)}", flush=True)
            return None
        line = f"  {engine:12}right after {start_up:5.1f} s"
        if seconds:
            share = entry.bytes_read / seconds / self.bandwidth
            line += f"{seconds * 1e6:12.1f} us{share:8.1%} of the bandwidth"
        print(line, flush=True)
        return float(seconds)

    def report(self, entry: Entry) -> bool:
        """Returns whether all of its libraries are right."""
        print(entry.name, flush=True)
        peers = [peer for peer in entry.peers if find_spec(PEER_PACKAGES[peer])]
        with tempfile.TemporaryDirectory() as scratch:
            with tarfile.open(ROOT / "models" / f"{entry.name}.tar.xz") as archive:
                archive.extractall(scratch)
            folder = Path(scratch, entry.name)
            turns = {name: self.take_turn(entry, folder, name) for name in entry.libraries + peers}
        times = {name: seconds for name, seconds in turns.items() if seconds}
        rival = min(times.keys() & peers, key=times.__getitem__, default=BASELINE)
        for name in entry.libraries:
            if name != rival and {name, rival} <= times.keys():
                print(f"  {name}: {times[rival] / times[name]:.2f}x the speed of {rival}")
        return all(turns[name] is not None for name in entry.libraries)


def main() -> None:
    entries = [Entry(**entry) for entry in json.loads((ROOT / "manifest.json").read_text())]
    parser = argparse.ArgumentParser(prog="python3 -m gpu_kit.run", description=__doc__)
    add = parser.add_argument
    add("models", nargs="*", help="default: all")
    add("--seconds", type=float, default=0.5, help="to time each engine for (default: 0.5)")
    add("--minutes", type=float, default=9.5, help="after which to stop (default: 9.5)")
    add("--peer-device", choices=["cuda", "cpu"], default="cuda", help="default: cuda")
    arguments = parser.parse_args()
    if unknown := set(arguments.models) - {entry.name for entry in entries}:
        parser.error(f"the kit has no {min(unknown)}")
    runner = Runner(arguments)
    runner.measure_card()
    failed = []
    for entry in entries:
        if arguments.models and entry.name not in arguments.models:
            continue
        if runner.seconds_left() <= 0:
            print(f"{entry.name}: not reached")
        elif not runner.report(entry):
            failed.append(entry.name)
    if failed:
        raise SystemExit(f"failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
