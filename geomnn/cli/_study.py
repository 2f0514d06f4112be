"""``geomnn study``."""

import math
import sys
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ._choices import CONE, NORMS, STUDY_METHODS
from ._json import print_json
from ._options import ACTIVATIONS, DEVICE, JSON, RADIUS, SPACES, WEIGHTED, folder, several, target, writing_to

if TYPE_CHECKING:
    from ..studies import Rate

_DEFAULT_WIDTHS = [8, 16, 32, 64]


def _read_widths(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> dict[str, list[int]]:
    """The widths by method. Those under the empty name serve the other methods."""
    widths: dict[str, list[int]] = {}
    for entry in given:
        method, _, numbers = entry.lower().rpartition("=")
        try:
            widths.setdefault(method, []).extend(int(number) for number in numbers.split(","))
        except ValueError:
            raise click.BadParameter(f"{entry!r} is not like 16,32,64 or quadrature=5000,20000") from None
    return widths


@click.command()
@SPACES
@target(CONE)
@click.option(
    "--widths",
    multiple=True,
    callback=_read_widths,
    metavar="[METHOD=]N,N,...",
    help="Numbers of neurons. Repeat it to give a method its own.  [default: 8,16,32,64]",
)
@ACTIVATIONS
@several("--method", "methods", STUDY_METHODS, "auto")
@click.option("--seeds", type=click.IntRange(min=1), default=1, show_default=True, help="Runs for each width.")
@click.option("--norm", type=click.Choice(NORMS, case_sensitive=False), default="sup", show_default=True)
@WEIGHTED
@RADIUS
@DEVICE
@folder("geomnn-out", "study.csv, study.pdf and study.jsonl")
@JSON
def study(
    spaces: tuple[str, ...],
    target: str,
    widths: dict[str, list[int]],
    names: tuple[str, ...],
    methods: tuple[str, ...],
    radius: float | None,
    out: Path,
    as_json: bool,
    **options: Any,
) -> None:
    """Measure the error against the width on one space, by default the disk, and fit rates.

    After an interruption the same command goes on where it stopped, from study.jsonl.
    """
    from .. import studies
    from .._catalogue import SETTINGS
    from ._runs import describe_failure, load_targets

    if len(spaces) > 1:
        raise click.UsageError("a study has one --space; give each its own --out")
    if unknown := widths.keys() - {"", *methods}:
        raise click.UsageError(f"--widths names {min(unknown)}, which is no --method of this study")
    files = {kind: out / f"study.{kind}" for kind in ("csv", "pdf", "jsonl")}
    try:
        space, f = next(iter(load_targets(target, spaces).items()))
        with writing_to(out, options["device"]) as held, warnings.catch_warnings(record=True) as caught:
            held.reserve(files["csv"].name, files["pdf"].name)
            result = studies.study(
                SETTINGS[space].space,
                f,
                widths={method: widths.get(method, widths.get("", _DEFAULT_WIDTHS)) for method in methods},
                radius=radius or SETTINGS[space].radius,
                activations=names,
                methods=methods,
                resume=files["jsonl"],
                progress=sys.stderr.isatty(),
                **options,
            )
            result.to_csv(held.place(files["csv"].name))
            result.to_pdf(held.place(files["pdf"].name))
    # A user's target can raise anything.
    except Exception as error:
        raise click.ClickException(describe_failure(error)) from error
    for warning in caught:
        click.echo(f"Warning: {warning.message}", err=True)
    if as_json:
        rates = [_describe(*key, rate) for key, rate in result.rates.items() if rate is not None]
        report = {"space": space, "target": target, "rows": result.rows, "rates": rates}
        print_json(report | {"numbers": str(files["csv"]), "figure": str(files["pdf"])})
    else:
        click.echo(f"{result}\n\nNumbers: {files['csv']}\nFigure: {files['pdf']}")


def _describe(activation: str, method: str, rate: "Rate") -> dict[str, Any]:
    """JSON has no infinity."""
    interval = rate.interval if math.isfinite(rate.interval[1]) else None
    fit = {"law": rate.law, "rate": rate.rate, "interval": interval, "power": rate.power, "widths": rate.widths}
    return {"activation": activation, "method": method, **fit}
