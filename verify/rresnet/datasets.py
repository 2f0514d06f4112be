"""The graphs of the HGCN repository. Its pickles are read without running any code that they name."""

import collections
import pickle
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest


class Graph(NamedTuple):
    """Nodes count from 0 in the file's order. Each row of ``edges`` is one undirected edge, smaller end first."""

    nodes: int
    edges: np.ndarray
    columns: np.ndarray | None = None


class _Record:
    """Stands in for a class of networkx, and only keeps its attributes."""


_ALLOWED = {
    ("networkx.classes.graph", "Graph"): _Record,
    ("networkx.classes.reportviews", "NodeView"): _Record,
    ("collections", "defaultdict"): collections.defaultdict,
    ("builtins", "dict"): dict,
    ("builtins", "list"): list,
    ("__builtin__", "list"): list,
}


class _Unpickler(pickle.Unpickler):
    def find_class(self, module, name):
        if (module, name) not in _ALLOWED:
            raise pickle.UnpicklingError(f"it names {module}.{name}, which no graph needs")
        return _ALLOWED[module, name]


def _find(folder, name):
    """Skips the claim if the file is neither in ``folder`` nor in its ``hgcn/``."""
    for path in (Path(folder, name), Path(folder, "hgcn", name)):
        if path.is_file():
            return path
    return pytest.skip(f"needs {name}, which is not in {folder} or its hgcn/")


def _unpickle(path):
    with path.open("rb") as file:
        try:
            return _Unpickler(file).load()
        except (pickle.UnpicklingError, EOFError) as error:
            raise ValueError(f"{path} is refused: {error}") from error


def _undirected(pairs):
    return np.unique(np.sort(np.reshape(pairs, (-1, 2)), axis=1), axis=0)


def airport(folder):
    """The columns are the four features, then the population from which the label is cut."""
    graph = _unpickle(_find(folder, "airport/airport.p"))
    number = {node: index for index, node in enumerate(graph._node)}
    pairs = [(number[node], number[other]) for node, others in graph._adj.items() for other in others]
    return Graph(len(number), _undirected(pairs), np.array([node["feat"] for node in graph._node.values()]))


def cora(folder):
    neighbours = _unpickle(_find(folder, "cora/ind.cora.graph"))
    return Graph(len(neighbours), _undirected([(node, other) for node in neighbours for other in neighbours[node]]))


def disease(folder):
    """The graph for link prediction. Node classification has another."""
    pairs = np.loadtxt(_find(folder, "disease_lp/disease_lp.edges.csv"), dtype=int, delimiter=",")
    return Graph(int(pairs.max()) + 1, _undirected(pairs))
