"""Starts the native `pmb` under the package's name or one of pmb-ai's, since a wheel cannot hold links."""

import os
import signal
import subprocess
import sys
from pathlib import Path


def main() -> None:
    script = Path(sys.argv[0]).resolve()
    binary = script.with_name("pmb.exe" if os.name == "nt" else "pmb")
    arguments = [script.stem, *sys.argv[1:]]
    try:
        if os.name == "nt":
            # There, `exec` would return to the caller at once. Ctrl-C reaches the child by itself.
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            sys.exit(subprocess.call(arguments, executable=binary))
        os.execv(binary, arguments)
    except OSError as error:
        sys.exit(f"{script.stem}: cannot start {binary}: {error.strerror}; install pmb again")
