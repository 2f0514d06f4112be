"""The experiments of Katsman et al. 2023 as printed. docs/experiments.md gives the protocol in words.

``cells`` lists the models and their search spaces, ``graphs`` and ``matrices`` build them, ``trial`` trains one and
``search`` a whole cell. ``tables`` holds what the paper prints, and ``verdicts`` the rules that compare with it.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch

from .._protocols import problem_for
from .._results import Results
from .cells import CELLS
from .search import Runner
from .tables import BASELINES, COMPARISONS, LACKING, TABLES, Comparison, select
from .verdicts import Score, judge_comparison, judge_score

__all__ = ["Replicated", "compare", "printed_scores", "replicate", "select"]


@dataclass(frozen=True)
class Replicated:
    """A model's result in one of the paper's tables, which ``replicate`` returns.

    Attributes:
        table: The table's number, as text; None for a row that is in no table.
        name: The row, as ``dataset/task/model``.
        printed: The paper's mean and deviation, in percent, if that table has them.
        scores: The test score of each final run, from 0 to 1. A row that was not run has none.
        settings: The hyperparameters that the search chose.
        epochs: The epoch at which each final run ended.
        diverged: The number of final runs that reached NaN. Each is scored by its best model before that.
        reason: Why the row was not run.

    Example:
        >>> row = gm.experiments.Replicated(None, "cora/nc/horo", printed=None, scores=(0.55, 0.56, 0.57))
        >>> print(row.score)
        56.0 ± 1.0
    """

    table: str | None
    name: str
    printed: Score | None
    scores: tuple[float, ...] = ()
    settings: dict[str, float] = field(default_factory=dict)
    epochs: tuple[int, ...] = ()
    diverged: int = 0
    reason: str | None = None

    @property
    def score(self) -> Score | None:
        """Our mean and deviation, in percent."""
        return Score.of(self.scores) if self.scores else None

    @property
    def verdict(self) -> str | None:
        """``"reproduced"``, ``"not reproduced"``, ``"inconclusive"`` or ``"not run"``.

        It is None for a baseline, and for a model whose score the table does not print.
        """
        if self.printed is None or self.name.rpartition("/")[2] in BASELINES:
            return None
        return judge_score(self.score, self.printed)


def replicate(
    *names: str,
    data: Path | str | None = None,
    results: Path | str | None = None,
    device: torch.device | str = "cpu",
    report: Callable[[str, float], None] | None = None,
) -> list[Replicated]:
    """Replicate the tables of Katsman et al. 2023 with the printed models, as ``geomnn reproduce --as-printed`` does.

    For each row it searches the hyperparameters, and then trains and scores several seeds.

    Args:
        *names: Tables (``"1"``), rows (``"airport/nc/horo"``) or patterns of rows. The default is all of them.
        data: The folder of the datasets. Without its dataset, a row is only looked up in ``results``.
        results: A file to which each finished run is appended, as a line of JSON. A run that it already holds for the
            same settings, data and protocol is not repeated.
        device: Where to compute.
        report: Called with a run's name and the fraction of it that is done.

    Returns:
        A list with a ``Replicated`` for each row of each table.

    Example:
        >>> row = gm.experiments.replicate("airport/nc/horo")[0]  # give data= to run it
        >>> row.table, str(row.printed), row.verdict
        ('1', '96.9 ± 0.3', 'not run')
    """
    chosen = select(names or ["all"])
    finished = Results(None if results is None else Path(results), score="validation")
    if data is not None and not Path(data).is_dir():
        raise ValueError(f"the data folder {data} does not exist")
    read = functools.lru_cache(maxsize=1)(problem_for)

    @functools.cache
    def outcome(name: str) -> dict[str, Any]:
        cell = CELLS[name]
        problem = reason = None
        try:
            problem = read(*cell.source, None if data is None else Path(data))
        except FileNotFoundError as error:
            reason = str(error)
        runner = Runner(cell, finished, problem, torch.device(device), report or (lambda stage, done: None))
        if cell.parent is None:
            runs = runner.final_runs()
        else:
            settings = outcome(cell.parent).get("settings")
            runs = None if settings is None else runner.runs_at(settings)
        if runs is None:
            return {"reason": reason}
        return {
            "scores": tuple(run["test"] for run in runs),
            "settings": {setting: runs[0]["settings"][setting] for setting in cell.grid},
            "epochs": tuple(run["last_epoch"] for run in runs),
            "diverged": sum(run["end"] == "diverged" for run in runs),
        }

    return [Replicated(table, name, TABLES[table][name] if table else None, **outcome(name)) for table, name in chosen]


def printed_scores(rows: list[Replicated]) -> list[tuple[list[str], Replicated]]:
    """The rows that get a verdict on the datasets of the record. A score that several tables print comes once."""
    found: dict[tuple[str, Score | None], tuple[list[str], Replicated]] = {}
    for row in rows:
        if row.table and row.verdict and CELLS[row.name].source not in LACKING:
            tables, _ = found.setdefault((row.name, row.printed), ([], row))
            tables.append(row.table)
    return list(found.values())


def compare(rows: list[Replicated]) -> dict[Comparison, str]:
    """The verdict on each of the paper's comparisons whose two models are among ``rows``."""
    scores = {(row.table, row.name): row.score for row in rows}
    verdicts = {}
    for comparison in COMPARISONS:
        winner, loser = ((comparison.table, name) for name in comparison.names)
        if winner in scores and loser in scores:
            verdicts[comparison] = judge_comparison(scores[winner], scores[loser])
    return verdicts
