"""Builds, evaluates and downloads a network with generated stubs alone.

PYTHONPATH=gen python main.py HOST:PORT FILE
"""

import hashlib
import sys
from pathlib import Path

import grpc
from simplexnet.v1.network_pb2 import Axis, Box, BuildNetworkRequest
from simplexnet.v1.network_service_pb2 import DownloadWeightsRequest, EvaluateRequest
from simplexnet.v1.network_service_pb2_grpc import NetworkServiceStub


def main(address: str, path: str) -> None:
    # Without TLS, a proxy from https_proxy could read every call.
    service = NetworkServiceStub(grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]))

    box = Box(axes=[Axis(name="x", lower=0, upper=3), Axis(name="y", lower=-1, upper=1)])
    network = service.BuildNetwork(BuildNetworkRequest(formula="sin(x)*y", box=box, tolerance=1e-3)).network
    print("id", network.id)
    print("bound", network.error_bound)

    reply = service.Evaluate(EvaluateRequest(network_id=network.id, points=[1, 0.5, 2, -1]))
    print("values", *reply.values)

    description, *chunks = service.DownloadWeights(DownloadWeightsRequest(network_id=network.id))
    weights = b"".join(chunk.data for chunk in chunks)
    if hashlib.sha256(weights).hexdigest() != description.sha256:
        sys.exit("the download is damaged")
    Path(path).write_bytes(weights)


if __name__ == "__main__":
    main(*sys.argv[1:])
