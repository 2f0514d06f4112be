"""``geomnn reconstruct``."""

from typing import Any

import click

from ._choices import CONE
from ._options import ACTIVATIONS, DEVICE, JSON, POSITIVE, RADIUS, SPACES, folder, one_line, target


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
def reconstruct(names: tuple[str, ...], device: str, **options: Any) -> None:
    """Build, with no training, a network that equals a function on a ball.

    Under torchrun the processes share the work, and the first prints and writes.
    """
    from .. import ridgelet
    from .._util.arguments import usable_device
    from .._util.distributed import torchrun_job
    from ._runs import assist, build_and_report

    variants = [{"activation": name} for name in names]
    with one_line(), torchrun_job(usable_device(device)) as job:
        options |= {"device": str(job.device), "group": job.group}
        if job.rank == 0:
            build_and_report(ridgelet.reconstruct, variants, **options)
        else:
            assist(ridgelet.reconstruct, variants, **options)
