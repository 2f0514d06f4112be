"""What Katsman et al. print and conclude: the scores, in percent, and the comparisons that their text draws."""

import fnmatch
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from .cells import AT_EQUAL_SETTINGS, CELLS
from .verdicts import Score

Table = dict[str, Score | None]
Printed = dict[str, Sequence[tuple[float, float]]]

BASELINES = ("mlp", "hnn")
"""The paper quotes their scores from Chami et al. 2019, so they get no verdict."""

LACKING = (("disease", "nc"), ("pubmed", "lp"), ("pubmed", "nc"))
"""The graphs of the paper that the committed record has no data for. They run like the others, given their files."""

_SOURCE_TITLES = {
    "disease/lp": "Disease links",
    "airport/lp": "Airport links",
    "airport/nc": "Airport nodes",
    "cora/lp": "Cora links",
    "cora/nc": "Cora nodes",
    "vowels/spd": "Japanese vowels",
}

_GRAPHS = ("disease", "airport", "pubmed", "cora")
_NODES = [f"{graph}/nc" for graph in _GRAPHS]


def _table(sources: Sequence[str], printed: Printed, unprinted: Sequence[str] = ()) -> Table:
    """``printed`` gives each model's mean and deviation on every source. Each source also gets the control."""
    table: Table = {}
    for column, source in enumerate(sources):
        table |= {f"{source}/{model}": Score(*figures[column]) for model, figures in printed.items()}
        table |= {f"{source}/{model}": None for model in (*unprinted, "no-block")}
    return table


def _on_vowels(*models: str) -> Table:
    return _table(["vowels/spd"], {}, models)


_HORO_IN_APPENDIX: Printed = {"horo": [(76.8, 2.0), (96.9, 0.3), (71.4, 2.2), (52.4, 5.5)]}
_SPECTRAL = ("affine-spectral", "log-euclidean-spectral")

TABLES: dict[str, Table] = {
    "1": _table(
        [f"{graph}/lp" for graph in _GRAPHS],
        {
            "horo": [(98.4, 0.3), (95.2, 0.1), (95.0, 0.3), (86.7, 6.3)],
            "mlp": [(72.6, 0.6), (89.8, 0.5), (84.1, 0.9), (83.1, 0.5)],
            "hnn": [(75.1, 0.3), (90.8, 0.2), (94.9, 0.1), (89.0, 0.1)],
        },
    )
    | _table(
        _NODES,
        {
            "horo": [(76.8, 2.0), (96.9, 0.3), (72.3, 1.7), (52.4, 5.5)],
            "mlp": [(28.8, 2.5), (68.6, 0.6), (72.4, 0.2), (51.5, 1.0)],
            "hnn": [(41.0, 1.8), (80.5, 0.5), (69.8, 0.4), (54.6, 0.4)],
        },
    ),
    "3": _table(_NODES, {"graph-horo": [(95.4, 1.0), (97.4, 0.1), (75.5, 0.8), (64.4, 7.6)]}, ["horo"]),
    "6": _table(_NODES, _HORO_IN_APPENDIX | {"embedded": [(75.0, 5.0), (83.0, 2.0), (73.2, 1.0), (59.6, 1.0)]}),
    "7": _table(
        _NODES, _HORO_IN_APPENDIX | {"pseudo-hyperplanes": [(77.2, 0.4), (90.3, 4.5), (66.7, 5.0), (41.4, 5.7)]}
    ),
    "8": _table(_NODES, _HORO_IN_APPENDIX | {"horo-linear": [(71.9, 9.2), (96.9, 3.0), (71.2, 1.1), (49.6, 2.0)]}),
    "9": _table(
        ["disease/nc"],
        {
            "euclidean-embedded": [(67.3, 21.0)],
            "embedded": [(75.0, 5.0)],
            "euclidean": [(73.1, 3.4)],
            "horo": [(76.8, 2.0)],
        },
    ),
    "10": _table(
        ["airport/nc"],
        {"horo-2": [(75.9, 2.5)], "euclidean-2": [(69.4, 1.8)], "gyrovector-2": [(60.8, 0.9)]},
        ["flat-horo-2"],
    ),
    "11": _on_vowels(*(f"log-euclidean-{design}" for design in ("naive", "structured", "constant", "spectral"))),
    "12": _on_vowels(*_SPECTRAL, *(f"{model}-linear" for model in _SPECTRAL)),
    "13": _on_vowels(*_SPECTRAL, "log-euclidean-naive", "euclidean"),
    "14": _on_vowels(*_SPECTRAL, "gyrovector"),
    "15": _table(
        ["cora/lp"],
        {"horo": [(88.9, 0.2)], "graph-horo": [(87.6, 0.9)], "sphere": [(90.7, 1.0)], "graph-sphere": [(91.7, 0.4)]},
        ["embedded", "sphere-no-block"],
    ),
}
for _number, _source, _model, _ablation in AT_EQUAL_SETTINGS:
    TABLES[_number][f"{_source}/{_ablation}@{_model}"] = None


def control_of(name: str) -> str:
    """The same network with every residual block deleted."""
    source, _, model = name.rpartition("/")
    return f"{source}/sphere-no-block" if "sphere" in model else f"{source}/no-block"


def title(name: str) -> str:
    """A row's name, with its dataset and task in words."""
    source, _, model = name.rpartition("/")
    return f"{_SOURCE_TITLES.get(source, source)}, `{model}`"


class Comparison(NamedTuple):
    """By the paper's ``table`` and the text about it, the model ``winner`` beats ``loser`` on ``source``.

    One that is ``ours`` asks the table's question with only one thing changed, and is not drawn by the paper.
    """

    table: str
    source: str
    winner: str
    loser: str
    ours: bool = False

    @property
    def names(self) -> tuple[str, str]:
        return f"{self.source}/{self.winner}", f"{self.source}/{self.loser}"

    @property
    def title(self) -> str:
        return f"{title(self.names[0])} beats `{self.loser}`"

    @property
    def printed(self) -> str:
        """The two printed means, or nothing if the paper does not print both."""
        winner, loser = (TABLES[self.table][name] or TABLES["1"].get(name) for name in self.names)
        return f"{winner.mean} against {loser.mean}" if winner and loser else ""


COMPARISONS = [
    *(
        Comparison("1", source, "horo", baseline)
        for source in ("disease/lp", "airport/lp", "airport/nc")
        for baseline in BASELINES
    ),
    Comparison("1", "cora/lp", "hnn", "horo"),
    Comparison("1", "cora/nc", "hnn", "horo"),
    Comparison("3", "airport/nc", "graph-horo", "horo"),
    Comparison("3", "cora/nc", "graph-horo", "horo"),
    Comparison("6", "airport/nc", "horo", "embedded"),
    Comparison("6", "cora/nc", "embedded", "horo"),
    Comparison("7", "airport/nc", "horo", "pseudo-hyperplanes"),
    Comparison("7", "cora/nc", "horo", "pseudo-hyperplanes"),
    # On Airport this table prints a tie.
    Comparison("8", "cora/nc", "horo", "horo-linear"),
    Comparison("10", "airport/nc", "horo-2", "euclidean-2"),
    Comparison("10", "airport/nc", "horo-2", "gyrovector-2"),
    # The paper's Euclidean features are unsigned, so its pair differs in that too.
    Comparison("10", "airport/nc", "horo-2", "flat-horo-2", ours=True),
    *(
        Comparison("11", "vowels/spd", "log-euclidean-spectral", f"log-euclidean-{design}")
        for design in ("naive", "structured", "constant")
    ),
    *(Comparison("12", "vowels/spd", model, f"{model}-linear") for model in _SPECTRAL),
    # The paper's pairs differ in the field as well as in the geometry. Ours differs in the geometry alone.
    *(Comparison("13", "vowels/spd", model, "euclidean") for model in _SPECTRAL),
    Comparison("13", "vowels/spd", "log-euclidean-naive", "euclidean", ours=True),
    *(Comparison("14", "vowels/spd", model, "gyrovector") for model in _SPECTRAL),
    Comparison("15", "cora/lp", "sphere", "horo"),
    Comparison("15", "cora/lp", "sphere", "graph-horo"),
    Comparison("15", "cora/lp", "graph-sphere", "graph-horo"),
    Comparison("15", "cora/lp", "graph-sphere", "horo"),
    # Those four change the field too. This one changes the geometry alone.
    Comparison("15", "cora/lp", "sphere", "embedded", ours=True),
    *(
        Comparison(table, source, model, f"{ablation}@{model}", ours=True)
        for table, source, model, ablation in AT_EQUAL_SETTINGS
    ),
]


def select(names: Iterable[str]) -> list[tuple[str | None, str]]:
    """Pairs of a table and a cell, for tables (``1``, ``table1``, ``all``), cells and patterns (``cora/*``).

    A cell that is in several tables is listed for each. One that is in none can be given by its whole name.
    """
    everything = [(table, name) for table, cells in TABLES.items() for name in cells]
    chosen: list[tuple[str | None, str]] = []
    for given in names:
        wanted = given.casefold().removeprefix("table").strip(" -_")
        matches = [pair for pair in everything if wanted in ("all", pair[0]) or fnmatch.fnmatchcase(pair[1], wanted)]
        if not matches and wanted not in CELLS:
            raise ValueError(
                f"{given!r} is no row of the replication, and none of its tables {', '.join(TABLES)}; "
                "--as-printed --list shows the rows"
            )
        chosen += matches or [(None, wanted)]
    return list(dict.fromkeys(chosen))
