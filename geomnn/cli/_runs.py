"""Building a network for each space and variant, saving it, and reporting them all as a table and a figure."""

import contextlib
import importlib
import math
import os
import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import click
from rich import box
from rich.console import Console
from rich.table import Table

from .._catalogue import DEFAULT_SPACES, SETTINGS
from .._util.arguments import ConvergenceWarning
from .._util.distributed import Processes
from ..harmonic import Function
from ..ridgelet import Approximation, Reconstruction
from ..storage import OutputFolder, save
from ._json import print_json
from ._options import writing_to

_FORMATS = {"pairing": "{:.6g}", "neurons": "{:,}", "error": "{:.1e}", "tol": "{:.1e}"}
_FORMATS |= {"resolution": "{:.2g}", "probed": "{:.3g}", "calls": "{:,}", "seconds": "{:.1f}"}
_NOTES = ("target", "radius", "error", "tol", "converged", "resolution")
_HEADINGS = {"pairing": "((σ,ρ))", "calls": "calls of f", "probed": "probed to", "seconds": "time (s)"}


class Run(NamedTuple):
    space: str
    target: str
    f: Function
    radius: float
    result: Approximation | Reconstruction
    seconds: float
    shortfall: str | None
    file: Path

    def record(self) -> dict[str, Any]:
        result = self.result
        return {
            "space": self.space,
            "target": self.target,
            "activation": result.network.activation.name,
            **({} if result.network.weighted else {"weighted": False}),
            "radius": self.radius,
            **({"method": result.method} if isinstance(result, Approximation) else {"pairing": result.pairing}),
            "neurons": result.network.width,
            **({"calls": result.calls} if isinstance(result, Reconstruction) else {}),
            "error": result.error,
            "tol": result.tol if math.isfinite(result.tol) else None,
            "converged": result.converged,
            "resolution": result.resolution,
            "probed": result.probed,
            "seconds": self.seconds,
            "network": str(self.file),
            "history": [step._asdict() for step in result.history],
        }


def build_and_report(
    build: Callable[..., Approximation | Reconstruction],
    variants: list[dict[str, str]],
    *,
    spaces: tuple[str, ...],
    target: str,
    radius: float | None,
    out: Path,
    as_json: bool,
    **options: Any,
) -> None:
    """Call ``build`` with the ``options`` and each variant's. What was built before a failure is still reported."""
    runs: list[Run] = []
    failure = None
    figure = f"{build.__name__}.png"
    with contextlib.ExitStack() as stack:
        try:
            with Processes(options.get("group")):
                functions = load_targets(target, spaces)
                held = stack.enter_context(writing_to(out, options["device"]))
                held.reserve(figure)
            for space, f in functions.items():
                for variant in variants:
                    runs.append(_run(build, space, target, f, radius or SETTINGS[space].radius, variant, options, held))
        # A user's target can raise anything.
        except Exception as error:
            failure = describe_failure(error)
        if runs:
            _report(runs, held.place(figure), as_json)
    failure = failure or "; ".join(run.shortfall for run in runs if run.shortfall)
    if failure:
        raise click.ClickException(" ".join(failure.split()))


def assist(
    build: Callable[..., Reconstruction],
    variants: list[dict[str, str]],
    *,
    spaces: tuple[str, ...],
    target: str,
    radius: float | None,
    out: Path,
    as_json: bool,
    **options: Any,
) -> None:
    """Make the calls of ``build_and_report`` on a further rank, in silence.

    A failure reaches rank 0, which reports it and sets the job's exit status. If this rank set it, torchrun would end
    rank 0 before the report.
    """
    with contextlib.suppress(Exception), warnings.catch_warnings(action="ignore"):
        with Processes(options["group"]):
            functions = load_targets(target, spaces)
        for space, f in functions.items():
            for variant in variants:
                build(SETTINGS[space].space, f, radius=radius or SETTINGS[space].radius, **variant, **options)


def describe_failure(error: Exception) -> str:
    """On one line."""
    text = str(error) if isinstance(error, ValueError | OSError) else f"{type(error).__name__}: {error}"
    return " ".join(text.split())


def load_targets(target: str, spaces: tuple[str, ...]) -> dict[str, Function]:
    return {space: _load_target(target, space) for space in spaces or _default_spaces(target)}


def _load_target(name: str, space: str) -> Function:
    """A built-in target, or ``module:function`` from the current folder or the installed packages."""
    if ":" not in name:
        known = SETTINGS[space].targets
        if name not in known:
            raise ValueError(f"no target {name!r} on {space}; choose from {', '.join(known)}, or give module:function")
        return known[name]
    module, _, attribute = name.rpartition(":")
    sys.path.insert(0, os.getcwd())
    try:
        return getattr(importlib.import_module(module.removesuffix(".py")), attribute)
    except (ImportError, AttributeError) as error:
        raise ValueError(f"cannot load the target {name!r}: {error}") from error


def _default_spaces(target: str) -> list[str]:
    if ":" in target:
        raise ValueError(f"say which space {target} lives on, as with --space disk or --space spd")
    knowing = [space for space, setting in SETTINGS.items() if target in setting.targets]
    return [space for space in knowing if space in DEFAULT_SPACES] or knowing or list(DEFAULT_SPACES)


def _run(
    build: Callable[..., Approximation | Reconstruction],
    space: str,
    target: str,
    f: Function,
    radius: float,
    variant: dict[str, str],
    options: dict[str, Any],
    out: OutputFolder,
) -> Run:
    """Build one network and save it, with its target and its error as notes."""
    started = time.perf_counter()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ConvergenceWarning)
        result = build(SETTINGS[space].space, f, radius=radius, progress=sys.stderr.isatty(), **variant, **options)
    seconds, shortfall = time.perf_counter() - started, None
    for warning in caught:
        if issubclass(warning.category, ConvergenceWarning):
            shortfall = f"{', '.join([space, *variant.values()])}: {warning.message}"
        else:
            warnings.showwarning(warning.message, warning.category, warning.filename, warning.lineno)
    form = [] if result.network.weighted else ["unweighted"]
    file = out.place(f"{'-'.join([build.__name__, space, *variant.values(), *form])}.safetensors")
    run = Run(space, target, f, radius, result, seconds, shortfall, file)
    save(result.network, file, notes={key: run.record()[key] for key in _NOTES})
    return run


def _report(runs: list[Run], figure: Path, as_json: bool) -> None:
    records = [run.record() for run in runs]
    if as_json:
        print_json({"results": records, "figure": str(figure)})
    else:
        table = Table(box=box.SIMPLE_HEAD, show_edge=False)
        keys = [key for key in ("space", "activation", "method", *_FORMATS) if key in records[0]]
        for key in keys:
            table.add_column(_HEADINGS.get(key, key), justify="right" if key in _FORMATS else "left")
        for record in records:
            table.add_row(
                *("none" if record[key] is None else _FORMATS.get(key, "{}").format(record[key]) for key in keys)
            )
        Console(width=120).print(table)
    try:
        _write_figure(runs, figure)
    except (OSError, ValueError) as error:
        raise click.ClickException(f"cannot write the figure: {error}") from error
    if not as_json:
        click.echo("\n".join(["", *(f"Network: {run.file}" for run in runs), f"Figure: {figure}"]))


def _write_figure(runs: list[Run], path: Path) -> None:
    """A row for each space."""
    from .._overview import Row, write_overview

    rows = []
    for space in dict.fromkeys(run.space for run in runs):
        own = [run for run in runs if run.space == space]
        rows.append(Row(space, own[0].target, own[0].f, own[0].radius, [run.result for run in own]))
    write_overview(rows, path)
