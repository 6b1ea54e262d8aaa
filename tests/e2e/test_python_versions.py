"""The package on the newest Python that the docs name. test_install.py has the oldest, which is Debian's."""

import os
import re
import shutil
import sys
import tomllib

from conftest import ROOT
from rpc import tool
from test_install import check_main_job, run

OLDEST, NEWEST = re.search(r"Python (3\.\d+) to (3\.\d+)", (ROOT / "docs/python.md").read_text()).groups()
PROJECT = tomllib.loads((ROOT / "client/python/pyproject.toml").read_text())["project"]


def test_the_other_tests_run_on_the_oldest():
    assert PROJECT["requires-python"] == f">={OLDEST}"
    assert sys.version.startswith(f"{OLDEST}.")


def test_the_newest_installs_it_from_wheels_alone(server, tmp_path):
    for folder in ("proto", "client/python"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    run(tool(f"python={NEWEST}", f"python{NEWEST}"), "-m", "venv", tmp_path / "venv")
    python = tmp_path / "venv/bin/python"
    bare = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    # The floors that are there for this Python are tried as they stand.
    floors = [each.replace(">=", "==") for each in PROJECT["dependencies"] if ";" in each]
    install = ["install", "--no-compile", "--only-binary=:all:", tmp_path / "client/python", *floors]
    run(python, "-m", "pip", *install, env=bare)
    script = f"""if True:
        import simplexnet
        client = simplexnet.Client("{server.address}")
        net = client.build("sin(x)*y", domain={{"x": (0, 3), "y": (-1, 1)}}, tolerance=1e-3)
        print("bound", net.error_bound)
        print("values", *net([[1, 0.5], [2, -1]]))
        net.save("net.safetensors")
    """
    check_main_job(run(python, "-Werror", "-c", script, cwd=tmp_path, env=bare), tmp_path / "net.safetensors")
