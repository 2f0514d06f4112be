"""Starting local processes, which talk over the loopback interface alone."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

ENVIRONMENT = os.environ | {
    "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
    "OMP_NUM_THREADS": "1",
    "PYTHONPATH": str(Path(__file__).parent.parent),
}
# Far below the group's own timeout, so that a rank that is left waiting fails the test.
PATIENCE = 240


def torchrun(folder, *arguments, module="geomnn"):
    pytest.importorskip("geomnn.cli", exc_type=ModuleNotFoundError)
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = "--master-addr=127.0.0.1", f"--master-port={server.getsockname()[1]}"
    command = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", *address, "-m", module, *arguments]
    return subprocess.run(command, cwd=folder, env=ENVIRONMENT, capture_output=True, text=True, timeout=PATIENCE)
