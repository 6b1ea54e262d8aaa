"""The wheel's two programs. This is a package of its own, so that starting one imports nothing."""

import os
import signal
import sys

FOLDER = os.path.join(os.path.dirname(__file__), "bin")


def _become(name: str) -> None:
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and a program inherits that.
        signal.signal(number, signal.SIG_DFL)
    os.execv(os.path.join(FOLDER, name), [name, *sys.argv[1:]])


def cli() -> None:
    _become("simplexnet")


def server() -> None:
    _become("simplexnet-server")
