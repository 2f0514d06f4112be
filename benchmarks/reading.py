"""Reading a graph of a million rows, beside ``pandas.read_csv`` on the same files.

Each case runs in a new process, which first reads a small graph, so that neither side pays for its imports. Memory is
the growth of that process's peak, which only Linux reports in this way.
"""

import multiprocessing
import re
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from geomnn.data import read_own_graph

HEADER = ("10⁶ edges among", "MB", "Seconds", "Times pandas' time", "Memory, times the files' size")
ROWS = 10**6
REPEATS = 2
GERMAN = {"sep": ";", "decimal": ","}
# The nodes, their names, the edges, whether there is a table of nodes, and how the tables are written.
CASES: dict[str, tuple[int, str, int, bool, dict[str, str]]] = {
    "10⁵ numbered nodes, no table": (ROWS // 10, "{}", ROWS, False, {}),
    "10⁶ numbered nodes, no table": (ROWS, "{}", ROWS, False, {}),
    "10⁵ numbered nodes": (ROWS // 10, "{}", ROWS, True, {}),
    "10⁶ numbered nodes": (ROWS, "{}", ROWS, True, {}),
    "10⁵ named nodes": (ROWS // 10, "user{}", ROWS, True, {}),
    "10⁶ named nodes": (ROWS, "user{}", ROWS, True, {}),
    "10⁶ named nodes, with accents and decimal commas": (ROWS, "usér{}", ROWS, True, GERMAN),
}


def write(folder: Path, nodes: int, name: str, edges: int, has_nodes: bool, style: Any) -> list[Path]:
    """A node has four features of five decimals, and a label."""
    random, names = np.random.default_rng(0), np.array([name.format(node) for node in range(nodes)], object)
    tables = [pd.DataFrame(names[random.integers(nodes, size=(edges, 2))], columns=["source", "target"])]
    if has_nodes:
        features = dict(zip("abcd", random.normal(size=(4, nodes)).round(5), strict=True))
        tables.append(pd.DataFrame({"node": names, **features, "label": random.choice(list("xyz"), nodes)}))
    paths = [folder / f"{kind}{edges}.csv" for kind in ("edges", "nodes")[: len(tables)]]
    for table, path in zip(tables, paths, strict=True):
        table.to_csv(path, index=False, **style)
    return paths


def resident(kind: str) -> int:
    return 1024 * int(re.findall(rf"Vm{kind}:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def measure(small: list[Path], large: list[Path], style: Any) -> tuple[float, float, int]:
    def seconds(paths: list[Path], *, ours: bool) -> float:
        start = time.process_time()
        if ours:
            read_own_graph(*paths, label="label" if len(paths) > 1 else None)
        else:
            [pd.read_csv(path, **style) for path in paths]
        return time.process_time() - start

    seconds(small, ours=True)
    Path("/proc/self/clear_refs").write_text("5")
    before = resident("RSS")
    first, memory = seconds(large, ours=True), resident("HWM") - before
    return min(first, seconds(large, ours=True)), min(seconds(large, ours=False) for _ in range(REPEATS)), memory


def rows(device: torch.device) -> Iterator[tuple[str, ...]]:
    for title, (nodes, name, edges, has_nodes, style) in CASES.items():
        with tempfile.TemporaryDirectory() as folder:
            small = write(Path(folder), 100, name, 100, has_nodes, style)
            large = write(Path(folder), nodes, name, edges, has_nodes, style)
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                ours, theirs, memory = process.submit(measure, small, large, style).result()
            size = sum(path.stat().st_size for path in large)
        yield title, f"{size / 1e6:.0f}", f"{ours:.2f}", f"{ours / theirs:.1f}", f"{memory / size:.1f}"
