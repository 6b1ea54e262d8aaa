"""Generates simplexnet.v1 from the repository's proto/ folder, under the folder that is named."""

import sys
from pathlib import Path

from grpc_tools import protoc

if __name__ == "__main__":
    proto = Path(__file__).resolve().parents[2] / "proto"
    outputs = [f"--{kind}_out={sys.argv[1]}" for kind in ("python", "pyi", "grpc_python")]
    sys.exit(protoc.main(["protoc", f"-I{proto}", *outputs, *map(str, proto.rglob("*.proto"))]))
