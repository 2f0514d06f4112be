"""``geomnn approximate``."""

from typing import Any

import click

from ._choices import CONE, METHODS
from ._options import ACTIVATIONS, DEVICE, JSON, POSITIVE, RADIUS, SPACES, WEIGHTED, folder, several, target


@click.command()
@SPACES
@ACTIVATIONS
@several("--method", "methods", METHODS, "auto")
@click.option(
    "--tol",
    type=POSITIVE,
    help="The absolute error allowed.  [default: for auto, 1% of the largest |f|, or 10% on the complex spaces]",
)
@click.option("--width", type=click.IntRange(min=1), help="Ask for the best network with this many neurons.")
@WEIGHTED
@RADIUS
@target(CONE)
@click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True, help="For the random neurons.")
@click.option("--max-width", type=click.IntRange(min=1), help="Search up to this many neurons, with no budget.")
@DEVICE
@folder("geomnn-out", "the networks and approximate.png")
@JSON
def approximate(names: tuple[str, ...], methods: tuple[str, ...], **options: Any) -> None:
    """Find a small network near any continuous function on a ball."""
    from .. import approximation
    from ._runs import build_and_report

    variants = [{"activation": name, "method": method} for name in names for method in methods]
    build_and_report(approximation.approximate, variants, **options)
