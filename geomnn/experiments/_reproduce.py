"""Running the rows of a table, with every finished run kept in a results file."""

import functools
import statistics
from collections.abc import Callable
from dataclasses import asdict, dataclass, is_dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from .._util.arguments import whole
from ..data import fingerprint
from ..training import GraphModel, SPDModel, fit_graph, fit_matrices
from ._paper import select
from ._protocols import problem_for
from ._results import Record, Results
from ._rows import ROWS, Row


@dataclass(frozen=True)
class Result:
    """The test scores of one row of a table, which ``reproduce`` returns.

    Attributes:
        name: The row, as ``dataset/task/model``.
        paper: The paper's mean score, from 0 to 1; None if it prints none.
        scores: The test score for each seed, from 0 to 1. A row that was not run has none.
        epochs: The epochs of each run; None for a baseline that has none.
        diverged: The number of runs that reached NaN. Each is scored by its best model before that.
        reason: Why the row was not run.

    Example:
        >>> row = gm.experiments.Result("cora/nc/horo", paper=0.524, scores=(0.25, 0.5, 0.75))
        >>> row.mean, row.deviation
        (0.5, 0.25)
    """

    name: str
    paper: float | None
    scores: tuple[float, ...] = ()
    epochs: int | None = None
    diverged: int = 0
    reason: str | None = None

    @property
    def mean(self) -> float | None:
        """The mean of the scores over the seeds; None without any."""
        return statistics.fmean(self.scores) if self.scores else None

    @property
    def deviation(self) -> float | None:
        """The sample standard deviation over the seeds."""
        return statistics.stdev(self.scores) if len(self.scores) > 1 else None


def rows(*names: str) -> list[str]:
    """List the rows that ``reproduce`` would run.

    Args:
        *names: Tables, rows or patterns of rows, as for ``reproduce``.

    Returns:
        Their names, each as ``dataset/task/model``.

    Example:
        >>> gm.experiments.rows("cora/lp/h*")
        ['cora/lp/hnn', 'cora/lp/horo']
    """
    return list(select(names or ["demo"]))


def reproduce(
    *names: str,
    data: Path | str | None = None,
    results: Path | str | None = None,
    seeds: int | None = None,
    epochs: int | None = None,
    device: torch.device | str = "cpu",
    report: Callable[[str, float], None] | None = None,
) -> list[Result]:
    """Train and score our tuned variants of the models of Katsman et al. 2023, as ``geomnn reproduce`` does.

    ``replicate`` runs the paper's own models.

    Args:
        *names: Tables (``"1"``), rows (``"airport/nc/horo"``) or patterns of rows (``"cora/*"``). The default is
            ``"demo"``, a table on synthetic data.
        data: The folder of the datasets. A row whose dataset is not there is not run.
        results: A file to which each finished run is appended, as a line of JSON. A run that it already holds for the
            same settings and data is not repeated.
        seeds, epochs: The number of runs of each row and the epochs of each run, in place of the row's own.
        device: Where to compute.
        report: Called with a run's name and the fraction of it that is done.

    Returns:
        A list with a ``Result`` for each row.

    Example:
        >>> demo, cora = gm.experiments.reproduce("covariances/spd/mdm", "cora/nc/horo", seeds=1)
        >>> len(demo.scores)
        1
        >>> cora.paper, cora.scores  # not run, since no folder of datasets was given
        (0.524, ())
    """
    table = select(names or ["demo"])
    finished = Results(None if results is None else Path(results))
    if data is not None and not Path(data).is_dir():
        raise ValueError(f"the data folder {data} does not exist")
    read = functools.lru_cache(maxsize=1)(problem_for)
    outcomes = []
    for name, figure in table.items():
        row = _adjusted(ROWS[name], seeds, epochs)
        paper = None if figure is None else round(figure / 100, 4)
        try:
            problem = read(*row.source, None if data is None else Path(data))
        except FileNotFoundError as error:
            outcomes.append(Result(name, paper, reason=str(error)))
            continue
        digest = fingerprint(problem)
        runs = []
        for seed in range(row.seeds):
            run = _identity(row, seed, digest)
            progress = functools.partial(report or (lambda stage, fraction: None), f"{name}, seed {seed}")
            runs.append(
                finished.find(run) or finished.add(run | _score(row, problem, seed, torch.device(device), progress))
            )
        scores = tuple(run["score"] for run in runs)
        diverged = sum(run.get("diverged") is not None for run in runs)
        outcomes.append(Result(name, paper, scores, row.schedule.epochs if row.schedule else None, diverged))
    return outcomes


def recorded(name: str, results: Path) -> Result:
    """A row as ``results`` holds it for its present settings. It has no scores unless every seed is there."""
    finished = Results(results)
    row = ROWS[name]
    runs = [
        run for seed in range(row.seeds) if (run := finished.find(_identity(row, seed, finished.latest_data(name))))
    ]
    if len(runs) < row.seeds:
        return Result(name, None, reason=f"{results} does not hold its runs")
    return Result(name, None, tuple(run["score"] for run in runs), row.schedule.epochs if row.schedule else None)


def _identity(row: Row, seed: int, data: str | None) -> Record:
    settings = [asdict(part) for part in (row.model, row.schedule) if is_dataclass(part)]
    return {"row": row.name, "seed": seed, "settings": settings, "data": data}


def _adjusted(row: Row, seeds: int | None, epochs: int | None) -> Row:
    """The row with these seeds and epochs. One with a single seed draws nothing at random, and keeps it."""
    if seeds is not None and row.seeds > 1:
        row = replace(row, seeds=whole("seeds", seeds, 1))
    if epochs is not None and row.schedule is not None:
        row = replace(row, schedule=replace(row.schedule, epochs=epochs))
    return row


def _score(row: Row, problem: Any, seed: int, device: torch.device, report: Callable[[float], None]) -> Record:
    if not isinstance(row.model, GraphModel | SPDModel):
        return {"score": row.model(problem, seed)}
    assert row.schedule is not None
    if isinstance(row.model, GraphModel):
        run = fit_graph(problem, row.model, row.schedule, seed, device, report=report)
    else:
        split = np.flatnonzero(~problem.is_test), None, np.flatnonzero(problem.is_test)
        run = fit_matrices(
            problem.matrices, problem.labels, split, row.model, row.schedule, seed, device, report=report
        )
    return {"score": run.test_score, "best_epoch": run.history.best.epoch, "diverged": run.history.diverged}
