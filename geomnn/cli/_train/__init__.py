"""``geomnn train``. Its other modules load scikit-learn, so they are imported only when it runs."""

from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from ..._numerics.arguments import usable_device
from ..._numerics.processes import torchrun_job
from .._failures import one_line
from .._options import DEVICE, JSON, POSITIVE, folder, prepare

_GRAPH_ONLY = ("edges", "nodes", "features", "node_column", "task", "manifold", "dim", "decimal")
_MATRICES_ONLY = ("labels", "model", "metric", "batch_size")


def _path(flag: str, text: str) -> Any:
    return click.option(flag, type=click.Path(path_type=Path), help=text)


def _choice(flag: str, text: str, *choices: str) -> Any:
    kind = click.Choice(choices, case_sensitive=False)
    return click.option(flag, type=kind, default=choices[0], show_default=True, help=text)


@click.command()
@_path("--edges", "A CSV file with the two ends of an edge in each row.")
@_path("--nodes", "A CSV file with a node's name, features and label in each row.")
@click.option("--label", metavar="COLUMN", help="The column of the labels. A row without one is only predicted.")
@click.option("--features", metavar="A,B,...", help="The columns to learn from.  [default: all others with numbers]")
@click.option("--node-column", metavar="COLUMN", help="The nodes' names.  [default: node, id or name; or the first]")
@_choice("--task", "Classify nodes, or predict links.", "nc", "lp")
@_choice("--manifold", "Where the nodes are embedded.", "ball", "poincare", "hyperboloid", "euclidean", "sphere")
@click.option("--dim", type=click.IntRange(1, 1024), help="Its dimension.  [default: 8 to 32]")
@_path("--matrices", "Covariances: an .npy file (count, n, n), or a folder of *_<label>.npy.")
@_path("--labels", "Their labels: an .npy or CSV file.")
@_choice("--model", "The network for covariances.", "rresnet", "horospherical")
@_choice("--metric", "The metric of that RResNet.", "affine", "log-euclidean")
@click.option("--batch-size", type=click.IntRange(min=1), default=512, show_default=True, help="Matrices in a step.")
@click.option("--unlabelled", multiple=True, metavar="TEXT", help="A label that means none. May be repeated.")
@click.option("--delimiter", metavar="CHARACTER", help="The tables' separator.  [default: any of , ; | and tab]")
@click.option("--encoding", metavar="NAME", help="The code page of tables that are not Unicode.  [default: cp1252]")
@click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark.  [default: as the numbers show]")
@click.option("--epochs", type=click.IntRange(min=1), help="[default: 60 to 1000, by the task]")
@click.option("--learning-rate", type=POSITIVE, help="[default: 0.03 or 0.05; less for many features]")
@click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True, help="Of the split and the weights.")
@click.option("--resume", is_flag=True, help="Go on from the checkpoint in --out, if there is one.")
@DEVICE
@folder("geomnn-out", "the scores, predictions, learning curves and model")
@JSON
@click.pass_context
def train(context: click.Context, device: str, out: Path, as_json: bool, **options: Any) -> None:
    """Train a network on your graph (--edges, --nodes) or your covariances (--matrices, --labels).

    With neither, it trains on a built-in epidemic. Under torchrun the processes share each batch of covariances.
    """
    from . import _report, _runs

    is_graph = options["matrices"] is None
    with one_line():
        for name in _MATRICES_ONLY if is_graph else _GRAPH_ONLY:
            if context.get_parameter_source(name) != ParameterSource.DEFAULT:
                cause = "needs --matrices" if is_graph else "is for graphs, and does not go with --matrices"
                raise ValueError(f"--{name.replace('_', '-')} {cause}")
        options["delimiter"] = _character(options["delimiter"])
        _report.protect([options[name] for name in ("edges", "nodes", "matrices", "labels")], out)
        with torchrun_job(usable_device(device)) as job:
            prepare(str(job.device), out)
            outcome = (_runs.on_graph if is_graph else _runs.on_matrices)(_runs.Setup(job, out, options))
        if job.rank:
            return
        _report.show(_report.write(outcome, out), as_json)
    if (epoch := outcome.history.diverged) is not None:
        kept = f"the best model, of epoch {outcome.history.best.epoch}, is kept"
        raise click.ClickException(f"training reached NaN by epoch {epoch} and stopped; {kept}. Lower --learning-rate")


def _character(given: str | None) -> str | None:
    character = {"tab": "\t", r"\t": "\t", "space": " "}.get(given or "", given)
    if character is not None and len(character) != 1:
        raise ValueError(f"--delimiter must be one character, tab or space, not {given!r}")
    return character
