"""A simplexnet-server that only this process can reach, and that ends with it."""

import importlib.util
import os
import shutil
import subprocess
import tempfile
import weakref
from collections.abc import Sequence
from pathlib import Path

from simplexnet._errors import UnavailableError

# The settings of a shared server on this machine must not make this one demand credentials.
_IGNORED_SETTINGS = ("SIMPLEXNET_TLS_", "SIMPLEXNET_TOKEN", "SIMPLEXNET_METRICS_")


class PrivateServer:
    def __init__(self, flags: Sequence[str]) -> None:
        program = _find_program()
        if program is None:
            raise UnavailableError("give an address, set SIMPLEXNET_SERVER, or put simplexnet-server on PATH")
        folder = Path(tempfile.mkdtemp(prefix="simplexnet-"))  # Closed to other users.
        self.address = f"unix:{folder / 'socket'}"
        with (folder / "log").open("wb") as log:
            self.process = subprocess.Popen(
                [program, "--listen", self.address, "--exit-with-stdin", "--log-level", "error", *flags],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                env={
                    name: value
                    for name, value in os.environ.items()
                    if not name.startswith(_IGNORED_SETTINGS)
                },
                start_new_session=True,  # Ctrl-C is meant for a call, not for the server.
            )
        self.stop = weakref.finalize(self, _stop, self.process, folder, os.getpid())
        assert self.process.stdout is not None
        if not self.process.stdout.readline().startswith(b"listening"):
            cause = (folder / "log").read_text().strip()
            self.stop()
            raise UnavailableError(f"{program} did not start: {cause}")


def _find_program() -> str | None:
    """The wheel's own comes first, as its environment need not be on PATH."""
    wheel = importlib.util.find_spec("simplexnet_programs")
    if wheel and wheel.origin:
        return str(Path(wheel.origin).with_name("bin") / "simplexnet-server")
    return shutil.which("simplexnet-server")


def _stop(process: "subprocess.Popen[bytes]", folder: Path, owner: int) -> None:
    if os.getpid() != owner:  # A forked child leaves its parent's server alone.
        return
    process.terminate()
    try:
        process.communicate(timeout=2)
    except subprocess.TimeoutExpired:
        process.kill()
        process.communicate()
    shutil.rmtree(folder, ignore_errors=True)
