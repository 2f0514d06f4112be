"""Our tuned variants: for each dataset and model, the settings of its runs, chosen by trial on validation data.

They depart from the paper, as docs/experiments.md lists. ``_replication`` has the models as printed.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from ..training import FIELDS, MATRIX_SCHEDULE, METRICS, GraphModel, Schedule, SPDModel, matrix_model
from ._baselines import boosted_trees, nearest_mean, one_feature, tangent_space


@dataclass(frozen=True)
class Row:
    """Named ``dataset/task/model``. The task is ``nc`` for nodes, ``lp`` for links or ``spd`` for covariances."""

    name: str
    model: GraphModel | SPDModel | Callable[[Any, int], float]
    schedule: Schedule | None = None
    seeds: int = 3

    @property
    def source(self) -> tuple[str, str]:
        dataset, task, _ = self.name.split("/")
        return dataset, task


# With three blocks on few features, and one on the many of a citation graph.
_FEW = GraphModel(lasso=0.003)
_CITATION_LINKS = GraphModel(dim=32, powers=(0,), gain=0.1, dropout=0.5, ridge=0.001), Schedule(200, 0.02)
_CITATION_NODES = GraphModel(dim=64, powers=(0,), gain=0.0, ridge=0.01), Schedule(60, 0.02, every=5)
_GRAPHS = {
    "epidemic/nc": (_FEW, Schedule(150, 0.03)),
    "disease/lp": (GraphModel(dim=2, powers=(0,), gain=0.1, lasso=0.3), Schedule(1200, 0.03)),
    "disease/nc": (_FEW, Schedule(1000, 0.03)),
    "airport/lp": (GraphModel(dim=16, powers=(0, 0)), Schedule(400, 0.03)),
    "airport/nc": (_FEW, Schedule(1000, 0.03)),
    "airport-disjoint/nc": (_FEW, Schedule(1000, 0.03)),
    "pubmed/lp": _CITATION_LINKS,
    "pubmed/nc": _CITATION_NODES,
    "cora/lp": _CITATION_LINKS,
    "cora/nc": _CITATION_NODES,
}
_ABLATION_EPOCHS = 300
# With 20 labels for each class, every model needs its own amount of dropout.
_CITATION_NODE_ROWS: dict[str, tuple[dict[str, Any], int]] = {
    "graph-horo": ({"count": 64, "hidden": 64, "gain": 1.0, "dropout": 0.5}, 120),
    "mlp": ({"dropout": 0.8}, 60),
    "hnn": ({"hidden": 64}, 60),
}


def _graph_rows(source: str, base: GraphModel, schedule: Schedule) -> Iterator[Row]:
    mixed = (*base.powers[:-1], 2)
    sphere = replace(base, manifold="sphere", design="embedded")
    yield Row(f"{source}/horo", base, schedule, 5)
    yield Row(f"{source}/no-block", replace(base, powers=()), schedule)
    wider = replace(base, hidden=64, lasso=0.01) if base == _FEW else base
    yield Row(f"{source}/graph-horo", replace(wider, powers=mixed), schedule, 5)
    # As in the paper, every block averages. The lasso would then remove a feature before the blocks can use it.
    yield Row(f"{source}/graph-horo-all", replace(wider, powers=(2,) * len(mixed), slope=0.5, lasso=0), schedule)
    yield Row(f"{source}/sphere", sphere, schedule, 5)
    yield Row(f"{source}/graph-sphere", replace(sphere, powers=mixed), schedule)
    yield Row(f"{source}/mlp", replace(base, design="mlp", manifold="euclidean", hidden=64), schedule)
    yield Row(f"{source}/hnn", replace(base, design="hnn"), schedule)
    yield Row(f"{source}/trees", boosted_trees, seeds=1 if source.endswith("nc") else 3)
    yield Row(f"{source}/one-feature", one_feature, seeds=1)
    # The ablations share a shorter schedule and fewer features, since pseudo-hyperplanes are slow.
    small, short = replace(base, count=8), replace(schedule, epochs=min(schedule.epochs, _ABLATION_EPOCHS))
    ablations: dict[str, dict[str, Any]] = {
        "horo": {},
        "embedded": {"design": "embedded"},
        "pseudo-hyperplanes": {"design": "pseudo-hyperplanes"},
        "horo-linear": {"slope": 1.0},
        "euclidean-hyperplanes": {"manifold": "euclidean"},
        "euclidean-embedded": {"manifold": "euclidean", "design": "embedded"},
        "horo-2": {"powers": (0, 0)},
        "euclidean-2": {"manifold": "euclidean", "design": "embedded", "powers": (0, 0)},
        "gyrovector-2": {"design": "gyrovector", "powers": (0, 0)},
    }
    for name, changes in ablations.items():
        yield Row(f"{source}/short-{name}", replace(small, **changes), short)


def _tuned(row: Row) -> Row:
    source, _, name = row.name.rpartition("/")
    if _GRAPHS[source] is not _CITATION_NODES or name not in _CITATION_NODE_ROWS:
        return row
    assert isinstance(row.model, GraphModel)
    assert row.schedule is not None
    changes, epochs = _CITATION_NODE_ROWS[name]
    return replace(row, model=replace(row.model, **changes), schedule=replace(row.schedule, epochs=epochs))


_SIZES = dict.fromkeys(("covariances", "vowels", "motions", "fpha", "ntu", "hdm05"), 30) | {"hdm05-11": 20, "afew": 50}


def _matrix_rows(dataset: str, size: int) -> Iterator[Row]:
    models = {design: SPDModel(design) for design in ("spdnet", "spdnet-bn", "euclidean", "gyrovector")}
    models |= {"affine-horospheres": SPDModel("horospheres"), "horospherical": matrix_model("horospherical", "affine")}
    models["no-block"] = SPDModel("none")
    for metric in METRICS:
        models |= {f"{metric}-{design}": SPDModel(design, metric) for design in FIELDS if design != "horospheres"}
        models[f"{metric}-spectral-linear"] = SPDModel("spectral", metric, hidden=None)
    for name, model in models.items():
        seeds = 5 if dataset == "vowels" else 3
        schedule = MATRIX_SCHEDULE if model.design == "eigenvalues" else Schedule(50, 0.02, every=5)
        yield Row(f"{dataset}/spd/{name}", replace(model, size=size), schedule, seeds)
    yield Row(f"{dataset}/spd/mdm", nearest_mean, seeds=1)
    yield Row(f"{dataset}/spd/tangent", tangent_space, seeds=1)


ROWS = {
    row.name: row
    for rows in (
        *(map(_tuned, _graph_rows(source, *settings)) for source, settings in _GRAPHS.items()),
        *(_matrix_rows(dataset, size) for dataset, size in _SIZES.items()),
    )
    for row in rows
}
