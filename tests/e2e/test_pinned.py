"""Equal requests give equal ids and bytes: from run to run, and from one commit to the next.

After a change that is meant to alter them, run with PIN=1 and review the difference. A network that
changes needs a new builder's version too, and so a new id.
"""

import hashlib
import json
import os
import struct
from pathlib import Path

import pytest
from conftest import ROOT

PINS = Path(__file__).with_name("cases") / "pinned.json"
FORMATS = ["safetensors", "onnx", "c-double", "c-float", "lp"]
CASES = json.loads(PINS.read_text())


def digest(data):
    return hashlib.sha256(data).hexdigest()[:16]


def stored_sections(path):
    """The file's sections, but for the note, which holds the time of the build."""
    data, at, kept = path.read_bytes(), 32, []
    while at < len(data):
        name, size = struct.unpack_from("<24sQ", data, at)
        if name.rstrip(b"\0") != b"note":
            kept.append(data[at : at + 32 + size])
        at += 40 + size
    return b"".join(kept)


@pytest.mark.parametrize("name", CASES)
def test_a_request_keeps_its_id_and_bytes(cli, name):
    case = CASES[name]
    words = [word.format(root=ROOT) for word in case["build"]]
    if "request" in case:
        (cli.folder / "request.json").write_text(json.dumps(case["request"]))
    id = cli("build", *words, "--quiet").stdout.strip()
    found = {"id": id, "stored": digest(stored_sections(cli.folder / f"cache/networks/{id}.simplexnet"))}
    for format in FORMATS:
        done = cli("download", id, "--format", format, "-o", format, check=False)
        found[format] = digest((cli.folder / format).read_bytes()) if done.returncode == 0 else "refused"
    if os.environ.get("PIN"):
        case["pins"] = found
        lines = [f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in CASES.items()]
        PINS.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    assert found == case["pins"]
