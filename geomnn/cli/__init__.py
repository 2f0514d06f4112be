"""The ``geomnn`` command.

A command imports the rest of geomnn only when it runs, so that help and mistakes in options are answered at once.
"""

import click

from ._approximate import approximate
from ._embed import embed
from ._figures import figures
from ._json import Commands
from ._options import unwinding_on_termination
from ._predict import predict
from ._reconstruct import reconstruct
from ._reproduce import reproduce
from ._study import study
from ._train import train

__all__ = ["main"]


@click.group(cls=Commands)
@click.version_option(package_name="geomnn")
@click.pass_context
def main(context: click.Context) -> None:
    """Neural networks on hyperbolic space and SPD matrices."""
    context.with_resource(unwinding_on_termination())


main.add_command(approximate)
main.add_command(embed)
main.add_command(figures)
main.add_command(predict)
main.add_command(reconstruct)
main.add_command(reproduce)
main.add_command(study)
main.add_command(train)
