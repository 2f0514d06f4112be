"""The tables of Katsman et al. 2023, as our tuned variants with the printed mean beside each, and our own tables."""

import fnmatch
from collections.abc import Iterable, Sequence

from ._rows import ROWS

Table = dict[str, float | None]

_GRAPHS = ("disease", "airport", "pubmed", "cora")
_NODES = [f"{graph}/nc" for graph in _GRAPHS]
_BOTH = [f"{graph}/{task}" for graph in _GRAPHS for task in ("lp", "nc")]
_VIDEOS = [f"{dataset}/spd" for dataset in ("afew", "fpha", "ntu", "hdm05")]
_SEQUENCES = [f"{dataset}/spd" for dataset in ("vowels", "hdm05-11", "motions")]


def _table(sources: Sequence[str], printed: dict[str, Sequence[float]], ours: Sequence[str] = ()) -> Table:
    """``printed`` gives each model's figures for the first sources. The paper has none for others, or for ``ours``."""
    return {
        f"{source}/{model}": figures[column] if column < len(figures) else None
        for column, source in enumerate(sources)
        for model, figures in (printed | dict.fromkeys(ours, ())).items()
    }


def _matrices(printed: dict[str, Sequence[float]], ours: Sequence[str] = ()) -> Table:
    return _table([*_VIDEOS[: len(next(iter(printed.values())))], *_SEQUENCES], printed, ours)


_SIMPLE = _table(
    ["disease/lp", "disease/nc", "airport/lp", "airport/nc", "airport-disjoint/nc"], {}, ["trees", "one-feature"]
)
_SPECTRAL: dict[str, Sequence[float]] = {
    "affine-spectral": (35.17, 66.53, 41.00, 67.91),
    "log-euclidean-spectral": (36.38, 64.58, 42.99, 69.80),
}

TABLES: dict[str, Table] = {
    "demo": _table(["epidemic/nc"], {}, ["one-feature", "trees", "mlp", "graph-horo"])
    | _table(["covariances/spd"], {}, ["mdm", "tangent", "affine-eigenvalues"]),
    "1": _table(
        [*_BOTH, "airport-disjoint/nc"],
        {
            "mlp": (72.6, 28.8, 89.8, 68.6, 84.1, 72.4, 83.1, 51.5),
            "hnn": (75.1, 41.0, 90.8, 80.5, 94.9, 69.8, 89.0, 54.6),
            "horo": (98.4, 76.8, 95.2, 96.9, 95.0, 72.3, 86.7, 52.4),
        },
    )
    | _SIMPLE,
    "2": _matrices(
        {"spdnet": (33.24, 65.39, 41.47, 66.77), "spdnet-bn": (35.39, 65.03, 41.92, 67.25)} | _SPECTRAL,
        ["affine-eigenvalues", "affine-horospheres", "horospherical", "mdm", "tangent"],
    ),
    "3": _table([*_NODES, "airport-disjoint/nc"], {"graph-horo": (95.4, 97.4, 75.5, 64.4)})
    | _table(["airport/nc"], {"graph-horo-all": (97.4,)})
    | _table(["airport/nc", "airport-disjoint/nc"], {}, ["mlp", "trees", "one-feature"]),
    "6": _table(_NODES, {"short-embedded": (75.0, 83.0, 73.2, 59.6), "short-horo": (76.8, 96.9, 71.4, 52.4)}),
    "7": _table(_NODES, {"short-pseudo-hyperplanes": (77.2, 90.3, 66.7, 41.4), "short-horo": (76.8, 96.9, 71.4, 52.4)}),
    "8": _table(_NODES, {"short-horo-linear": (71.9, 96.9, 71.2, 49.6), "short-horo": (76.8, 96.9, 71.4, 52.4)}),
    "9": _table(
        ["disease/nc", "airport/nc", "cora/nc"],
        {
            "short-euclidean-embedded": (67.3,),
            "short-embedded": (75.0,),
            "short-euclidean-hyperplanes": (73.1,),
            "short-horo": (76.8,),
        },
    ),
    "10": _table(
        ["airport/nc"], {"short-euclidean-2": (69.4,), "short-gyrovector-2": (60.8,), "short-horo-2": (75.9,)}
    ),
    "11": _matrices(
        {
            f"log-euclidean-{design}": (figure,)
            for design, figure in {"naive": 34.90, "structured": 34.76, "constant": 34.82, "spectral": 36.38}.items()
        },
        [f"affine-{design}" for design in ("naive", "structured", "constant", "spectral")],
    ),
    "12": _matrices(
        {
            "affine-spectral-linear": (35.17, 65.03, 41.27, 65.92),
            "log-euclidean-spectral-linear": (36.38, 65.25, 42.87, 68.73),
        }
        | _SPECTRAL
    ),
    "13": _matrices({"euclidean": (30.08, 30.72, 34.63, 0.80)} | _SPECTRAL),
    "14": _matrices({"gyrovector": (23.23, 61.33, 40.77, 5.69)} | _SPECTRAL),
    "15": _table(["cora/lp"], {"horo": (88.9,), "graph-horo": (87.6,), "sphere": (90.7,), "graph-sphere": (91.7,)}),
    "controls": _table([*_BOTH, "airport-disjoint/nc", *_VIDEOS, *_SEQUENCES], {}, ["no-block"]),
}


def select(names: Iterable[str]) -> Table:
    """Rows with their printed figures, for tables (``1``, ``table1``, ``all``), rows and patterns (``cora/*``).

    A pattern finds only rows of some table. Where tables print different figures for a row, the first one counts.
    """
    everything: Table = {}
    for table in TABLES.values():
        _merge(everything, table)
    chosen: Table = {}
    for given in names:
        name = given.casefold().removeprefix("table").strip(" -_")
        matches = [name] if name in ROWS else fnmatch.filter(everything, "*" if name == "all" else name)
        if name not in TABLES and not matches:
            raise ValueError(f"{given!r} is no row, and none of the tables {', '.join(TABLES)}; --list shows the rows")
        _merge(chosen, TABLES.get(name) or {row: everything.get(row) for row in matches})
    sources = list(dict.fromkeys(ROWS[name].source for name in chosen))
    return dict(sorted(chosen.items(), key=lambda item: sources.index(ROWS[item[0]].source)))


def _merge(rows: Table, table: Table) -> None:
    rows.update({name: figure for name, figure in table.items() if rows.get(name) is None})
