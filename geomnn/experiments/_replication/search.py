"""A random search on validation data, then the final runs. Every run goes into the results file."""

import ast
import functools
import hashlib
import inspect
import random
import time
from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import torch

from ...data import fingerprint
from .._results import Record, Results
from . import trial
from .cells import CANDIDATES, Cell, Grid

SEARCH_SEED = 0
FINAL_SEEDS = (1, 2, 3)

_RECORDED_DIGITS = 6


def candidates(grid: Grid) -> list[dict[str, Any]]:
    """A Latin hypercube on the grid: each setting takes its values about equally often, in an order of its own.

    That order depends on the setting's name alone, so a model and its ablation try the same candidates.
    """
    columns = {}
    for name, values in grid.items():
        draw = random.Random(name).random
        columns[name] = sorted((values[index % len(values)] for index in range(CANDIDATES)), key=lambda _: draw())
    return [{name: column[index] for name, column in columns.items()} for index in range(CANDIDATES)]


@functools.cache
def _code(module: ModuleType) -> str:
    """The module's source without its comments, docstrings, imports and layout."""
    tree = ast.parse(inspect.getsource(module))
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            node.body = [statement for statement in node.body if not _is_inert(statement)]
    return ast.unparse(tree)


def _is_inert(statement: ast.stmt) -> bool:
    is_docstring = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    return is_docstring or isinstance(statement, ast.Import | ast.ImportFrom)


def protocol_fingerprint(cell: Cell) -> str:
    """A hash of the architecture, and of the code that builds and trains it."""
    parts = [repr(cell.architecture), _code(inspect.getmodule(cell.architecture)), _code(trial)]
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:8]


@dataclass
class Runner:
    """Finds a cell's runs in ``results``, and makes those that are missing if it has the ``problem``."""

    cell: Cell
    results: Results
    problem: Any
    device: torch.device
    report: Callable[[str, float], None]

    def __post_init__(self) -> None:
        self._data = self.results.latest_data(self.cell.row) if self.problem is None else fingerprint(self.problem)
        self._protocol = protocol_fingerprint(self.cell)

    def final_runs(self) -> list[Record] | None:
        """The runs of the candidate that validated best, or None while any run of the protocol is missing."""
        remaining = [dict(items) for items in dict.fromkeys(tuple(each.items()) for each in candidates(self.cell.grid))]
        for count, epochs in self.cell.rounds:
            remaining = remaining[:count]
            trials = [self.run(settings, epochs, SEARCH_SEED) for settings in remaining]
            ranks = [(-each["validation"], each["loss"], place) for place, each in enumerate(trials) if each]
            if len(ranks) < len(trials):
                return None
            remaining = [remaining[place] for *_, place in sorted(ranks)]
        return self.runs_at(remaining[0])

    def runs_at(self, settings: dict[str, Any]) -> list[Record] | None:
        """The final runs at these settings, or None while one is missing."""
        finals = [run for seed in FINAL_SEEDS if (run := self.run(settings, self.cell.epochs, seed))]
        return finals if len(finals) == len(FINAL_SEEDS) else None

    def run(self, settings: dict[str, Any], epochs: int, seed: int) -> Record | None:
        """Only a final run scores the test set."""
        identity = {
            "row": self.cell.row,
            "seed": seed,
            "settings": settings | {"epochs": epochs, "protocol": self._protocol},
            "data": self._data,
        }
        if (found := self.results.find(identity)) or self.problem is None:
            return found
        stage = f"search, {epochs} epochs" if seed == SEARCH_SEED else f"seed {seed}"
        report = functools.partial(self.report, f"{self.cell.row}, {stage}")
        start = time.process_time()
        outcome, test = self.cell.architecture.run(
            self.problem, trial.Settings(**settings), epochs, seed, self.device, report
        )
        record = outcome._asdict() | ({} if seed == SEARCH_SEED else {"test": test()})
        record |= {name: round(value, _RECORDED_DIGITS) for name, value in record.items() if isinstance(value, float)}
        return self.results.add(identity | record | {"seconds": round(time.process_time() - start, 1)})
