"""``geomnn reconstruct``."""

import json
import sys
import tempfile
import time
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import click
import torch
from rich import box
from rich.console import Console
from rich.table import Table
from torch import Tensor

from .. import activations, ridgelet
from .._numerics.arguments import ConvergenceWarning
from ._catalogue import SETTINGS, Function, load_target

_POSITIVE = click.FloatRange(min=0, min_open=True)
_ALIASES = {"ball": "disk", "poincare": "disk", "spd2": "spd"}


class Run(NamedTuple):
    space: str
    target: str
    f: Function
    result: ridgelet.Reconstruction
    seconds: float
    shortfall: str | None

    def record(self) -> dict[str, Any]:
        result = self.result
        return {
            "space": self.space,
            "target": self.target,
            "activation": result.network.activation.name,
            "radius": result.network.radius,
            "pairing": result.pairing,
            "neurons": result.network.width,
            "error": result.error,
            "tol": result.tol,
            "converged": result.converged,
            "seconds": self.seconds,
            "history": [step._asdict() for step in result.history],
        }


@click.command()
@click.option(
    "--space",
    "spaces",
    multiple=True,
    type=click.Choice([*SETTINGS, *_ALIASES], case_sensitive=False),
    metavar="[disk|spd]",
    help="The Poincaré disk or SPD(2).  [default: both]",
)
@click.option(
    "--activation",
    "names",
    multiple=True,
    type=click.Choice([*activations.NAMES, "all"], case_sensitive=False),
    default=["tanh"],
    show_default=True,
    help="May be repeated.",
)
@click.option("--tol", type=_POSITIVE, help="The absolute error allowed.  [default: set by the space and activation]")
@click.option("--radius", type=_POSITIVE, help="The geodesic radius of the ball.  [default: disk 1.5, spd 1]")
@click.option(
    "--target",
    default="mix",
    show_default=True,
    metavar="NAME|MODULE:FUNCTION",
    help="; ".join(f"{name}: {', '.join(setting.targets)}" for name, setting in SETTINGS.items())
    + ". Your own function needs --space.",
)
@click.option("--max-width", type=click.IntRange(min=1), help="The most neurons; 5e7 to 1e9 by default.")
@click.option("--device", default="cpu", show_default=True, help="A torch device, such as cuda.")
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    default="geomnn-out",
    show_default=True,
    help="The folder for reconstruct.png.",
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON instead of a table.")
def reconstruct(
    spaces: tuple[str, ...],
    names: tuple[str, ...],
    tol: float | None,
    radius: float | None,
    target: str,
    max_width: int | None,
    device: str,
    out: Path,
    as_json: bool,
) -> None:
    """Build, with no training, a network that equals a function on a ball."""
    names = activations.NAMES if "all" in names else tuple(dict.fromkeys(names))
    runs: list[Run] = []
    failure = None
    try:
        functions = {space: load_target(target, space) for space in _choose_spaces(spaces, target)}
        _check_device(device)
        out.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=out).close()
        for space, f in functions.items():
            for name in names:
                options = {"activation": name, "tol": tol, "max_width": max_width, "device": device}
                runs.append(_run(space, target, f, radius or SETTINGS[space].radius, options))
    # A user's target can raise anything. What was built before the failure is still reported.
    except Exception as error:
        failure = str(error) if isinstance(error, ValueError | OSError) else f"{type(error).__name__}: {error}"
    if runs:
        _report(runs, out / "reconstruct.png", as_json)
    failure = failure or "; ".join(run.shortfall for run in runs if run.shortfall)
    if failure:
        raise click.ClickException(" ".join(failure.split()))


def _choose_spaces(spaces: tuple[str, ...], target: str) -> list[str]:
    if spaces:
        return list(dict.fromkeys(_ALIASES.get(space, space) for space in spaces))
    if ":" in target:
        raise ValueError(f"say which space {target} lives on, with --space disk or --space spd")
    return [space for space, setting in SETTINGS.items() if target in setting.targets] or list(SETTINGS)


def _check_device(device: str) -> None:
    try:
        torch.zeros(1, dtype=torch.float64, device=device).item()
    except (RuntimeError, AssertionError, TypeError, ImportError) as error:
        raise ValueError(f"cannot compute in float64 on device {device!r}: {str(error).splitlines()[0]}") from error


def _run(space: str, target: str, f: Function, radius: float, options: dict[str, Any]) -> Run:
    started = time.perf_counter()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ConvergenceWarning)
        result = ridgelet.reconstruct(SETTINGS[space].space, f, radius=radius, progress=sys.stderr.isatty(), **options)
    seconds, shortfall = time.perf_counter() - started, None
    for warning in caught:
        if issubclass(warning.category, ConvergenceWarning):
            shortfall = f"{space}, {options['activation']}: {warning.message}"
        else:
            warnings.showwarning(warning.message, warning.category, warning.filename, warning.lineno)
    return Run(space, target, f, result, seconds, shortfall)


def _report(runs: list[Run], figure: Path, as_json: bool) -> None:
    records = [run.record() for run in runs]
    if as_json:
        click.echo(json.dumps({"results": records, "figure": str(figure)}, indent=2))
    else:
        table = Table("space", "activation", box=box.SIMPLE_HEAD, show_edge=False)
        columns = {"pairing": "{:.6g}", "neurons": "{:,}", "error": "{:.1e}", "tol": "{:.1e}", "seconds": "{:.1f}"}
        for key in columns:
            table.add_column({"pairing": "((σ,ρ))", "seconds": "time (s)"}.get(key, key), justify="right")
        for record in records:
            table.add_row(
                record["space"], record["activation"], *(form.format(record[k]) for k, form in columns.items())
            )
        Console(width=100).print(table)
    try:
        _draw(runs, figure)
    except OSError as error:
        raise click.ClickException(f"cannot write the figure: {error}") from error
    if not as_json:
        click.echo(f"\nFigure: {figure}")


def _draw(runs: list[Run], path: Path) -> None:
    """A row for each space: the target, its first network, their difference, and every network's convergence."""
    from matplotlib.figure import Figure

    from .. import plot

    spaces = list(dict.fromkeys(run.space for run in runs))
    figure = Figure(figsize=(17, 4 * len(spaces)), layout="constrained")
    for axes, name in zip(figure.subplots(len(spaces), 4, squeeze=False), spaces, strict=True):
        own = [run for run in runs if run.space == name]
        run, network = own[0], own[0].result.network

        def error(x: Tensor, run: Run = run) -> Tensor:
            return run.result.network(x) - run.f(x)

        panels: dict[str, Function] = {
            f"{name}: target {run.target}": run.f,
            f"{network.activation.name} network, {network.width:,} neurons": network,
            "network minus target": error,
        }
        for ax, (title, f) in zip(axes, panels.items(), strict=False):
            plot.function(network.space, f, radius=network.radius, center=network.center, ax=ax)
            ax.set_title(title, parse_math=False)
        plot.convergence(*(run.result for run in own), ax=axes[3]).set_title("error against neurons")
    figure.savefig(path, dpi=110)
