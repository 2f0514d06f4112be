"""The graphs in the ``data/`` folder of the HGCN repository (Chami et al. 2019).

Its pickles are read without running any code that they name.
"""

import collections
import contextlib
import pickle
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from ._containers import GraphData, Split, undirected
from ._splits import hgcn_nodes

GRAPHS = ("airport", "cora", "disease_lp", "disease_nc", "pubmed")
_POPULATION_CUTS = (1, 8 / 7, 9 / 7)
_PLANETOID_VALIDATION = 500


def read_graph(folder: Path | str, name: str) -> GraphData:
    """Read one of the graphs in the ``data/`` folder of the HGCN repository (Chami et al. 2019).

    The features are not normalised. Airport's are latitude, longitude, altitude, GDP and population; its label is the
    population, cut into ranges. A dataset that is not there is a ``FileNotFoundError``.

    Args:
        folder: The folder that holds the dataset's own folder, directly or under ``hgcn/``.
        name: ``"airport"``, ``"cora"``, ``"disease_lp"``, ``"disease_nc"`` or ``"pubmed"``.

    Returns:
        A ``GraphData``.

    Example:
        >>> import os, numpy as np, scipy.sparse
        >>> os.mkdir("disease_nc")  # a path of four nodes, in that dataset's format
        >>> np.savetxt("disease_nc/disease_nc.edges.csv", [[0, 1], [1, 2], [2, 3]], fmt="%d", delimiter=",")
        >>> scipy.sparse.save_npz("disease_nc/disease_nc.feats.npz", scipy.sparse.eye(4, format="csr"))
        >>> np.save("disease_nc/disease_nc.labels.npy", [0, 0, 1, 1])
        >>> graph = gm.data.read_graph(".", "disease_nc")
        >>> graph.nodes, graph.edges.tolist()
        (4, [[0, 1], [1, 2], [2, 3]])
    """
    if name not in GRAPHS:
        raise ValueError(f"name must be one of {', '.join(GRAPHS)}, not {name!r}")
    for place in (Path(folder, name), Path(folder, "hgcn", name)):
        if place.is_dir():
            with _named(place):
                if name == "airport":
                    return _airport(place)
                return _disease(place) if name.startswith("disease") else _planetoid(place)
    raise FileNotFoundError(f"there is no folder {name} in {folder} or its hgcn/")


@contextlib.contextmanager
def _named(place: Path) -> Iterator[None]:
    try:
        yield
    except (AttributeError, IndexError, KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{place} does not hold HGCN's {place.name}: {error}") from error


def _airport(place: Path) -> GraphData:
    graph = _unpickle(place / "airport.p")
    number = {node: index for index, node in enumerate(graph._node)}
    pairs = [(number[node], number[other]) for node, others in graph._adj.items() for other in others]
    features = np.array([node["feat"] for node in graph._node.values()], dtype=float)
    labels = np.digitize(features[:, 4], _POPULATION_CUTS)
    return GraphData(undirected(pairs, len(number)), features, labels, hgcn_nodes(labels, 0.15, 0.15))


def _disease(place: Path) -> GraphData:
    """The rows of the arrays are in the order in which the edge list first names the nodes."""
    names = np.loadtxt(place / f"{place.name}.edges.csv", dtype=np.int64, delimiter=",", encoding="utf-8-sig")
    _, first, inverse = np.unique(names.ravel(), return_index=True, return_inverse=True)
    features = sparse.load_npz(place / f"{place.name}.feats.npz").toarray().astype(float)
    labels = np.load(place / f"{place.name}.labels.npy").astype(np.int64)
    if not len(first) == len(features) == len(labels):
        raise ValueError(
            f"its edges name {len(first)} nodes, for {len(features)} feature rows and {len(labels)} labels"
        )
    edges = undirected(first.argsort().argsort()[inverse], len(features))
    return GraphData(edges, features, labels, hgcn_nodes(labels, 0.1, 0.6))


def _planetoid(place: Path) -> GraphData:
    """The format of Yang et al. 2016: ``tx`` and ``ty`` hold the rows that ``test.index`` lists."""
    parts = {part: _unpickle(place / f"ind.{place.name}.{part}") for part in ("allx", "tx", "y", "ally", "ty", "graph")}
    test = np.loadtxt(place / f"ind.{place.name}.test.index", dtype=np.int64, ndmin=1)
    blocks = [sparse.csr_array((m.data, m.indices, m.indptr), m._shape) for m in (parts["allx"], parts["tx"])]
    for block in blocks:
        block.check_format()
    nodes, neighbours = np.concatenate([np.arange(blocks[0].shape[0]), test]), parts["graph"]
    pairs = np.array([(node, other) for node in neighbours for other in neighbours[node]])
    if not np.array_equal(np.sort(nodes), np.arange(len(neighbours))) or not np.isin(pairs, nodes).all():
        raise ValueError("its graph and its feature rows are not of the same nodes")
    order, trained = nodes.argsort(), len(parts["y"])
    features = sparse.vstack(blocks).toarray()[order].astype(float)
    labels = np.vstack([parts["ally"], parts["ty"]]).argmax(1)[order]
    validation = np.arange(trained, min(trained + _PLANETOID_VALIDATION, len(parts["ally"])))
    return GraphData(
        undirected(pairs, len(nodes)), features, labels, Split(np.arange(trained), validation, np.sort(test))
    )


class _Record:
    """Stands in for a class of networkx or SciPy, and only keeps its attributes."""


_REBUILD_ARRAY = np.empty(0).__reduce__()[0]
_ALLOWED = {
    "networkx.classes.graph.Graph": _Record,
    "networkx.classes.reportviews.NodeView": _Record,
    "scipy.sparse.csr.csr_matrix": _Record,
    "scipy.sparse._csr.csr_matrix": _Record,
    "numpy.core.multiarray._reconstruct": _REBUILD_ARRAY,
    "numpy._core.multiarray._reconstruct": _REBUILD_ARRAY,
    "numpy.dtype": np.dtype,
    "numpy.ndarray": np.ndarray,
    "collections.defaultdict": collections.defaultdict,
    "builtins.dict": dict,
    "builtins.list": list,
    "__builtin__.list": list,
}


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if f"{module}.{name}" not in _ALLOWED:
            raise pickle.UnpicklingError(f"it names {module}.{name}, which no graph needs")
        return _ALLOWED[f"{module}.{name}"]


def _unpickle(path: Path) -> Any:
    """Python 2 wrote the citation graphs, and its arrays come through as Latin-1."""
    with path.open("rb") as file:
        try:
            return _Unpickler(file, encoding="latin1").load()
        except (pickle.UnpicklingError, EOFError, ValueError) as error:
            raise ValueError(f"{path} is refused: {error}") from error
