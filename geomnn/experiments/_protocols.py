"""The datasets of the tables, with their inputs and splits. For graphs these are the ones of Chami et al. 2019."""

from pathlib import Path

import numpy as np
from sklearn import metrics, preprocessing

from ..data import (
    Covariances,
    covariance_classes,
    disjoint,
    epidemic,
    hgcn_links,
    read_covariances,
    read_graph,
    read_sequences,
)
from ..training import GraphProblem, own_problem

_MOST_DEGREE = 5
_SEQUENCES = {"vowels": "japanese_vowels.npz", "hdm05-11": "hdm05_11.npz", "motions": "basic_motions.npz"}


def problem_for(dataset: str, task: str, folder: Path | None) -> GraphProblem | Covariances:
    """A dataset that is not in ``folder`` is a ``FileNotFoundError``."""
    if dataset in ("epidemic", "covariances"):
        return covariance_classes() if task == "spd" else own_problem(epidemic(), task, seed=0)
    if folder is None:
        raise FileNotFoundError("no folder of datasets was given (--data)")
    if task != "spd":
        return _published_graph(dataset, task, folder)
    if dataset not in _SEQUENCES:
        return read_covariances(folder / dataset)
    for path in (folder / _SEQUENCES[dataset], folder / "sequences" / _SEQUENCES[dataset]):
        if path.is_file():
            return read_sequences(path)
    raise FileNotFoundError(f"there is no {_SEQUENCES[dataset]} in {folder} or its sequences/")


def _published_graph(dataset: str, task: str, folder: Path) -> GraphProblem:
    """``airport-disjoint`` is Airport with a split whose parts do not overlap."""
    name = f"disease_{task}" if dataset == "disease" else dataset.removesuffix("-disjoint")
    data = read_graph(folder, name)
    links = hgcn_links(data.edges, data.nodes) if task == "lp" else None
    edges, features = data.edges if links is None else links.train, data.features
    split = links or (disjoint(data.nodes) if dataset.endswith("-disjoint") else data.split)
    assert split is not None
    if name == "airport":
        # The fifth feature is the label's source.
        features = np.hstack([features[:, :4] if task == "nc" else features, _degrees(edges, data.nodes)])
    if name in ("cora", "pubmed"):
        return GraphProblem(preprocessing.normalize(features), edges, data.labels, split, standardize=False)
    metric = metrics.f1_score if name == "disease_nc" else metrics.accuracy_score
    return GraphProblem(features, edges, data.labels, split, metric=metric)


def _degrees(edges: np.ndarray, nodes: int) -> np.ndarray:
    """One-hot, with all from 5 up as one. A loop counts once."""
    ends = np.concatenate([edges[:, 0], edges[edges[:, 0] != edges[:, 1], 1]])
    return np.eye(_MOST_DEGREE + 1)[np.bincount(ends, minlength=nodes).clip(max=_MOST_DEGREE)]
