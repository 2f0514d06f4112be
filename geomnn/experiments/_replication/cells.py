"""The models that the replication trains on each dataset, and the values among which their search chooses."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from .graphs import Architecture
from .matrices import MatrixArchitecture

Grid = Mapping[str, tuple[float, ...]]

# The budget of every model on a graph. It was set by the processor time at hand, before any run.
CANDIDATES = 16
_GRAPH_ROUNDS = ((CANDIDATES, 50), (4, 200))

# Printed in appendices C.2 and C.12.
_EPOCHS = {"disease": 500, "airport": 10000, "pubmed": 5000, "cora": 5000}
_SPHERE_EPOCHS = 2000
_HOROSPHERES = {"disease": 250, "airport": 250, "pubmed": 50, "cora": 250}

# The paper prints no ranges. Its first layer lowers the dimension, which bounds dim on graphs with few features.
_SHARED: Grid = {"blocks": (1, 2, 3), "width": (16, 32, 64), "power": (1, 2, 3)}
_FEW_FEATURES: Grid = {
    "rate": (0.01, 0.02, 0.04, 0.08),
    "decay": (0.0, 1e-5, 1e-4, 1e-3),
    "dim": (4, 8),
    "dropout": (0.0,),
}
_CITATIONS: Grid = {
    "rate": (0.005, 0.01, 0.02, 0.04),
    "decay": (1e-5, 1e-4, 1e-3, 1e-2),
    "dim": (8, 16, 32),
    "dropout": (0.0, 0.25, 0.5, 0.75),
}
# Empirical, from training losses: an induced field sums hundreds of unit vectors, so it needs the smaller scales.
_INDUCED_SCALES = (0.001, 0.003, 0.01, 0.03)
_EMBEDDED_SCALES = (0.03, 0.1, 0.3, 1.0)

# Japanese vowels stand in for the paper's videos, so none of these is printed. Their training loss nears zero in 20
# epochs, hence the shorter runs.
_VOWEL_ROUNDS = ((CANDIDATES, 20), (4, 60))
_VOWEL_EPOCHS = 100
_VOWELS: Grid = {
    "rate": (0.005, 0.01, 0.02, 0.04),
    "decay": (1e-4, 1e-3, 1e-2, 1e-1),
    "dim": (10, 12),
    "scale": (0.001, 0.01, 0.1),
    "width": (16, 32, 64),
}


@dataclass(frozen=True)
class Cell:
    """A model on a dataset. ``row`` names its runs in the results file, as ``dataset/task/model``.

    Attributes:
        epochs: The most epochs of a final run.
        grid: The values that the search may give each setting.
        rounds: Successive halving: how many of the best candidates each round trains, and for how many epochs.
        parent: The cell whose chosen settings this one takes, in place of a search.
    """

    row: str
    architecture: Architecture | MatrixArchitecture
    epochs: int
    grid: Grid
    rounds: tuple[tuple[int, int], ...] = _GRAPH_ROUNDS
    parent: str | None = None

    @property
    def source(self) -> tuple[str, str]:
        dataset, task, _ = self.row.split("/")
        return dataset, task


def _graph_cells(dataset: str, task: str) -> Iterator[tuple[str, Cell]]:
    horo = Architecture(count=_HOROSPHERES[dataset])
    embedded = replace(horo, design="embedded")
    sphere = replace(embedded, manifold="sphere")
    architectures = {
        "horo": horo,
        "graph-horo": replace(horo, graph=True),
        "no-block": replace(horo, design="none"),
        "embedded": embedded,
        "pseudo-hyperplanes": replace(horo, design="pseudo-hyperplanes"),
        "horo-linear": replace(horo, nonlinear=False),
        "gyrovector": replace(horo, gyrovector=True),
        # The paper's distances to hyperplanes are unsigned. The horospheres of flat space are the signed ones.
        "flat-horo": replace(horo, manifold="euclidean"),
        "euclidean": replace(horo, design="hyperplanes", manifold="euclidean"),
        "euclidean-embedded": replace(embedded, manifold="euclidean"),
        "sphere": sphere,
        "graph-sphere": replace(sphere, graph=True),
        "sphere-no-block": replace(sphere, design="none"),
        "mlp": replace(horo, design="mlp", manifold="euclidean"),
        "hnn": replace(horo, design="hnn"),
    }
    for model, architecture in architectures.items():
        scales = _EMBEDDED_SCALES if architecture.design == "embedded" else _INDUCED_SCALES
        values = {**_SHARED, **(_CITATIONS if dataset in ("cora", "pubmed") else _FEW_FEATURES), "scale": scales}
        grid = {name: values[name] for name in architecture.open_settings()}
        epochs = _SPHERE_EPOCHS if architecture.manifold == "sphere" else _EPOCHS[dataset]
        cell = Cell(f"{dataset}/{task}/{model}", architecture, epochs, grid)
        yield cell.row, cell
        # Table 10 prints the depth. A run that the search over all depths has made already is not made again.
        if model in ("horo", "gyrovector", "euclidean", "flat-horo"):
            yield f"{cell.row}-2", replace(cell, grid={**grid, "blocks": (2,)})


def _vowel_cells() -> Iterator[tuple[str, Cell]]:
    affine = MatrixArchitecture()
    flat = MatrixArchitecture(metric="log-euclidean")
    architectures = {
        "affine-spectral": affine,
        "log-euclidean-spectral": flat,
        "no-block": replace(affine, design="none"),
        **{f"log-euclidean-{design}": replace(flat, design=design) for design in ("naive", "structured", "constant")},
        "affine-spectral-linear": replace(affine, nonlinear=False),
        "log-euclidean-spectral-linear": replace(flat, nonlinear=False),
        "euclidean": MatrixArchitecture("naive", "euclidean"),
        "gyrovector": replace(affine, gyrovector=True),
    }
    for model, architecture in architectures.items():
        grid = {name: _VOWELS[name] for name in architecture.open_settings()}
        cell = Cell(f"vowels/spd/{model}", architecture, _VOWEL_EPOCHS, grid, _VOWEL_ROUNDS)
        yield cell.row, cell


CELLS = {name: cell for dataset in _EPOCHS for task in ("lp", "nc") for name, cell in _graph_cells(dataset, task)}
CELLS |= dict(_vowel_cells())

AT_EQUAL_SETTINGS = [
    ("7", "airport/nc", "horo", "pseudo-hyperplanes"),
    ("7", "cora/nc", "horo", "pseudo-hyperplanes"),
    ("8", "cora/nc", "horo", "horo-linear"),
    ("10", "airport/nc", "horo-2", "flat-horo-2"),
    ("10", "airport/nc", "horo-2", "gyrovector-2"),
    ("11", "vowels/spd", "log-euclidean-spectral", "log-euclidean-naive"),
    ("11", "vowels/spd", "log-euclidean-spectral", "log-euclidean-structured"),
    ("12", "vowels/spd", "affine-spectral", "affine-spectral-linear"),
    ("12", "vowels/spd", "log-euclidean-spectral", "log-euclidean-spectral-linear"),
    ("13", "vowels/spd", "log-euclidean-naive", "euclidean"),
    ("14", "vowels/spd", "affine-spectral", "gyrovector"),
    ("15", "cora/lp", "sphere", "embedded"),
]
"""A table, a source, a model and its ablation, for each pair that has the same open settings.

Two searches choose different settings, so the ablation also runs at the model's, as the cell ``ablation@model``.
"""

CELLS |= {
    (name := f"{source}/{ablation}@{model}"): replace(
        CELLS[f"{source}/{ablation}"], row=name, parent=f"{source}/{model}"
    )
    for _, source, model, ablation in AT_EQUAL_SETTINGS
}
