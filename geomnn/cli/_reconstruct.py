"""``geomnn reconstruct``."""

from typing import Any

import click

from .. import ridgelet
from ._catalogue import CONE
from ._options import ACTIVATIONS, DEVICE, JSON, POSITIVE, RADIUS, SPACES, folder, target
from ._runs import build_and_report


@click.command()
@SPACES
@ACTIVATIONS
@click.option("--tol", type=POSITIVE, help="The absolute error allowed.  [default: set by the space and activation]")
@RADIUS
@target("mix", unsuitable=CONE)
@click.option("--max-width", type=click.IntRange(min=1), help="The most neurons; 5e7 to 1e9 by default.")
@DEVICE
@folder("geomnn-out", "the networks and reconstruct.png")
@JSON
def reconstruct(names: tuple[str, ...], **options: Any) -> None:
    """Build, with no training, a network that equals a function on a ball."""
    build_and_report(ridgelet.reconstruct, [{"activation": name} for name in names], **options)
