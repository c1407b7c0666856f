"""The `gputrace` that pip installs. It undoes what starting Python did, and becomes the command."""

import os
import signal
import sys

from ._command import COMMAND


def _first_environment() -> dict[bytes, bytes]:
    """Python sets LC_CTYPE in the C locale, and the traced program must not inherit that."""
    try:
        with open("/proc/self/environ", "rb") as file:
            entries = [entry.partition(b"=") for entry in file.read().split(b"\0")]
    except OSError:
        return dict(os.environb)
    return {name: value for name, equals, value in entries if name and equals}


def main() -> None:
    for ignored_by_python in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(ignored_by_python, signal.SIG_DFL)
    try:
        os.execve(COMMAND, ["gputrace", *sys.argv[1:]], _first_environment())
    except OSError as error:
        print(f"gputrace: cannot start {COMMAND}: {error.strerror}; install gputrace again",
              file=sys.stderr)
        sys.exit(2)


if __name__ == "__main__":
    main()
