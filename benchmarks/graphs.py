"""``geomnn train`` from files to files, on graphs that grow tenfold."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch

_EPOCHS = 10
HEADER = ("nodes", "edges", "seconds, files in and out", f"seconds, {_EPOCHS} epochs", "peak GB of the process")


def _write(folder: Path, nodes: int) -> None:
    random = np.random.default_rng(0)
    features = random.normal(size=(nodes, 4))
    table = np.column_stack([np.arange(nodes), features, features[:, 0] * features[:, 1] > 0])
    np.savetxt(folder / "nodes.csv", table, "%d,%.5f,%.5f,%.5f,%.5f,%d", header="node,a,b,c,d,label", comments="")
    np.savetxt(folder / "edges.csv", random.integers(nodes, size=(10 * nodes, 2)), "%d,%d")


def _train(folder: Path, device: torch.device) -> tuple[float, float, float]:
    command = [sys.executable, "-m", "geomnn", "train", "--edges=edges.csv", "--nodes=nodes.csv", "--label=label"]
    command += [f"--epochs={_EPOCHS}", f"--device={device}", "--no-baseline", "--out=."]
    started = time.perf_counter()
    child = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, child.returncode, usage = os.wait4(child.pid, 0)
    if child.returncode:
        raise subprocess.CalledProcessError(child.returncode, command)
    total, training = time.perf_counter() - started, json.loads((folder / "scores.json").read_text())["seconds"]
    return total - training, training, usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e9 / 1024)


def rows(device: torch.device) -> Iterator[tuple[str, ...]]:
    for nodes in (100_000, 1_000_000):
        with tempfile.TemporaryDirectory() as name:
            _write(Path(name), nodes)
            files, training, peak = _train(Path(name), device)
        yield f"{nodes:,}", f"{10 * nodes:,}", f"{files:.0f}", f"{training:.0f}", f"{peak:.1f}"
