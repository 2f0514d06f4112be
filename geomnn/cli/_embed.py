"""``geomnn embed``."""

import sys
from typing import Any

import click

from ._json import print_json
from ._options import DEVICE, JSON, POSITIVE, folder, one_line, path_option, print_files
from ._reading import reading_options


@click.command()
@path_option("--edges", "A table with the two ends of an edge in each row, or an array of edges.", required=True)
@click.option(
    "--manifold",
    default="ball",
    show_default=True,
    metavar="NAME[:DIM],...",
    help="ball, hyperboloid, euclidean, sphere, complex-ball, spd, hpd or siegel. Several make a product, such as "
    "ball,ball or ball:6,sphere:4; those without a dimension share the rest of --dim equally.",
)
@click.option(
    "--dim",
    type=click.IntRange(min=1),
    help="The real dimension of the whole manifold; siegel has 2, 6, 12, 20, ...  [default: 10, or the next possible]",
)
@click.option(
    "--objective",
    type=click.Choice(["both", "ranking", "distortion"], case_sensitive=False),
    default="both",
    show_default=True,
    help="ranking puts each node's neighbours before all others; distortion keeps the graph's distances.",
)
@click.option("--iterations", "--epochs", type=click.IntRange(min=1), default=500, show_default=True, help="Of Adam.")
@click.option("--learning-rate", type=POSITIVE, default=0.1, show_default=True, help="In radii of curvature.")
@click.option(
    "--sample", type=click.IntRange(min=2), help="The most nodes to score.  [default: all up to 5000, and else 1000]"
)
@click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True, help="Of all random draws.")
@reading_options
@DEVICE
@folder("geomnn-out", "the points, their scores and, in two dimensions, a picture")
@JSON
def embed(as_json: bool, reading: dict[str, Any], **options: Any) -> None:
    """Place the nodes of a graph on a manifold, from its edges alone."""
    from .. import training

    with one_line():
        record = training.embed(**options, **reading, progress=sys.stderr.isatty()).record
    if as_json:
        print_json(record)
    else:
        _show(record)


def _show(record: dict[str, Any]) -> None:
    rows = {name: record[name] for name in ("manifold", "nodes", "edges")}
    for name, label in (("map", "mean average precision"), ("distortion", "distortion")):
        rows[label] = f"{record[name]:.4f}"
        if record["sampled"]:
            error = record[f"{name}_standard_error"]
            rows[label] += f" (sampled from {record['scored_nodes']} nodes; standard error {error:.4f})"
    rows |= {"length of an edge": f"{record['scale']:.4g}", "seconds": f"{record['seconds']:.1f}"}
    for label, value in rows.items():
        click.echo(f" {label:24}{value}")
    print_files(record["files"])
