"""``geomnn train`` from files to files, on graphs that grow tenfold."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch

HEADER = ("nodes", "edges", "processor seconds, 1 epoch", "each further epoch", "peak GB of the process")
_FURTHER = 8


def _write(folder: Path, nodes: int) -> None:
    random = np.random.default_rng(0)
    features = random.normal(size=(nodes, 4))
    table = np.column_stack([np.arange(nodes), features, features[:, 0] * features[:, 1] > 0])
    np.savetxt(folder / "nodes.csv", table, "%d,%.5f,%.5f,%.5f,%.5f,%d", header="node,a,b,c,d,label", comments="")
    np.savetxt(folder / "edges.csv", random.integers(nodes, size=(10 * nodes, 2)), "%d,%d")


def _train(folder: Path, epochs: int, device: torch.device) -> tuple[float, float]:
    command = [sys.executable, "-m", "geomnn", "train", "--edges=edges.csv", "--nodes=nodes.csv", "--label=label"]
    command += [f"--epochs={epochs}", f"--device={device}"]
    child = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, child.returncode, usage = os.wait4(child.pid, 0)
    if child.returncode:
        raise subprocess.CalledProcessError(child.returncode, command)
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e9 / 1024)


def rows(device: torch.device) -> Iterator[tuple[str, ...]]:
    for nodes in (100_000, 1_000_000):
        with tempfile.TemporaryDirectory() as name:
            _write(Path(name), nodes)
            (first, _), (more, peak) = (_train(Path(name), epochs, device) for epochs in (1, 1 + _FURTHER))
        yield f"{nodes:,}", f"{10 * nodes:,}", f"{first:.0f}", f"{(more - first) / _FURTHER:.2g}", f"{peak:.1f}"
