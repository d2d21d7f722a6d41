"""The `harmonium` command."""

import signal
import sys

from harmonium._native import run_command


def connect() -> object:
    # This imports NumPy, which other runs need not wait for.
    from harmonium._ranks import Link

    return Link()


def main() -> int:
    # Python's own handler would only set a flag, which native code never looks at.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return run_command(["harmonium", *sys.argv[1:]], connect)


if __name__ == "__main__":
    sys.exit(main())
