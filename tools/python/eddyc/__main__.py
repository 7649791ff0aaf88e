"""The `eddyc` command of a wheel, which hands over to the bundled program."""

import os
import signal
import sys

from eddyc._compiler import PROGRAM


def main() -> None:
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(PROGRAM, [str(PROGRAM), *sys.argv[1:]])


if __name__ == "__main__":
    main()
