"""``geomnn figures``."""

import sys
from pathlib import Path
from typing import Any

import click
from rich import box
from rich.console import Console
from rich.table import Table

from .._util.progress import progress_bar
from ._json import print_json
from ._options import DEVICE, JSON, folder, writing_to

# Each is a module of geomnn.experiments._figures.
NAMES = ("reconstruction", "spaces", "axes", "methods", "misprints", "rresnet")


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(NAMES, case_sensitive=False), metavar="[NAME]...")
@DEVICE
@folder("figures", "NAME.png and NAME.csv")
@JSON
def figures(names: tuple[str, ...], device: str, out: Path, as_json: bool) -> None:
    """Run the studies, and write each one's figure and numbers. Without a NAME, all run, in about twenty minutes.

    \b
    reconstruction  error against neurons, for six activations on both spaces
    spaces          convergence on every family of symmetric spaces
    axes            error along each axis of the quadrature, with its law
    methods         the methods of approximation, on a smooth and a kinked target
    misprints       the printed formulas stall, and the corrected ones converge
    rresnet         the collapse of linear hyperbolic layers, and the Euler limit
    """
    from ..experiments import make_figure

    records: list[dict[str, Any]] = []
    stage, failure = "", None
    try:
        with writing_to(out, device) as held:
            for name in dict.fromkeys(names or NAMES):
                stage = f"{name}: "
                with progress_bar(sys.stderr.isatty()) as report:
                    records.append(make_figure(name, device, held, report))
    except (ValueError, OSError, RuntimeError) as error:
        failure = stage + " ".join(str(error).split())
    if records:
        _report(records, as_json)
    if failure:
        raise click.ClickException(failure)


def _report(records: list[dict[str, Any]], as_json: bool) -> None:
    if as_json:
        print_json({"results": records})
        return
    table = Table("name", box=box.SIMPLE_HEAD, show_edge=False)
    for heading in ("rows", "time (s)"):
        table.add_column(heading, justify="right")
    for record in records:
        table.add_row(record["name"], str(record["rows"]), f"{record['seconds']:.1f}")
    Console(width=100).print(table)
    click.echo(f"\nFigures and their numbers: {Path(records[0]['figure']).parent}")
