"""``geomnn train``."""

import sys
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from ._json import print_json
from ._options import DEVICE, JSON, POSITIVE, folder, note, one_line, path_option, print_files
from ._reading import reading_options

if TYPE_CHECKING:
    from .._util.distributed import Job
    from ..training import TrainedModel

_GRAPH_ONLY = ("edges", "nodes", "features", "task", "manifold", "dim")
_MATRICES_ONLY = ("matrices", "labels", "model", "metric", "batch_size")
_UNSHOWN = ("node_column", "feature_names", "label", "class_names", "split_sizes", "notes", "files")


def _choice(flag: str, text: str, *choices: str) -> Any:
    kind = click.Choice(choices, case_sensitive=False)
    return click.option(flag, type=kind, default=choices[0], show_default=True, help=text)


@click.command()
@path_option("--edges", "A table with the two ends of an edge in each row, or an array of edges.")
@path_option("--nodes", "A table with a node's name, features and label in each row.")
@click.option("--label", metavar="COLUMN|FILE", help="The labels. A row without one is only predicted.")
@click.option("--features", metavar="A,B,...", help="The columns to learn from.  [default: all others with numbers]")
@_choice("--task", "Classify nodes, or predict links.", "nc", "lp")
@_choice("--manifold", "Where the nodes are embedded.", "ball", "poincare", "hyperboloid", "euclidean", "sphere")
@click.option("--dim", type=click.IntRange(1, 1024), help="Its dimension.  [default: 8 to 32]")
@path_option(
    "--matrices", "Covariances: an array (count, [bands,] n, n), real or Hermitian, or a folder of .npy files."
)
@path_option("--labels", "Their labels: an .npy file or a table.")
@_choice("--model", "The classifier of covariances.", "rresnet", "horospherical", "busemann")
@_choice("--metric", "The metric of that RResNet.", "affine", "log-euclidean")
@click.option("--batch-size", type=click.IntRange(min=1), default=512, show_default=True, help="Matrices in a step.")
@click.option("--split", metavar="COLUMN|FILE", help="Your own split: train, validation or test for each row or edge.")
@click.option("--groups", metavar="COLUMN|FILE", help="Each row's group, such as its subject. A split keeps it whole.")
@click.option("--unlabelled", multiple=True, metavar="TEXT", help="A label that means none. May be repeated.")
@reading_options
@click.option("--epochs", type=click.IntRange(min=1), help="[default: 60 to 1000, by the task]")
@click.option("--learning-rate", type=POSITIVE, help="[default: 0.03 or 0.05; less for many features]")
@click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True, help="Of the split and the weights.")
@click.option("--baseline/--no-baseline", default=True, show_default=True, help="Score a simple classifier too.")
@click.option("--resume", is_flag=True, help="Go on from the checkpoint in --out, if there is one.")
@DEVICE
@folder("geomnn-out", "the scores, predictions, learning curves and model")
@JSON
@click.pass_context
def train(context: click.Context, device: str, as_json: bool, reading: dict[str, Any], **options: Any) -> None:
    """Train a network on your graph (--edges, --nodes) or your covariances (--matrices, --labels).

    With neither, it trains on a built-in epidemic. Under torchrun the processes share each batch of covariances.
    """
    from .._util.arguments import usable_device
    from .._util.distributed import torchrun_job

    is_graph = options["matrices"] is None
    with one_line():
        for name in _MATRICES_ONLY if is_graph else _GRAPH_ONLY:
            del options[name]
            if context.get_parameter_source(name) != ParameterSource.DEFAULT:
                cause = "needs --matrices" if is_graph else "is for graphs, and does not go with --matrices"
                raise ValueError(f"--{name.replace('_', '-')} {cause}")
        if is_graph and context.get_parameter_source("task") == ParameterSource.DEFAULT and _has_only_edges(options):
            note("there are no --nodes and no --label, so the task is to predict links (--task lp)")
            options["task"] = "lp"
        with torchrun_job(usable_device(device)) as job:
            try:
                model = _run(job, options, reading)
            except (ValueError, OSError, RuntimeError) as error:
                if job.rank == 0:
                    raise
                # Rank 0 fails too. If this rank set the exit status, torchrun would end rank 0 before its report.
                click.echo(f"Rank {job.rank}: {error}", err=True)
    if job.rank:
        return
    _show(model.scores, as_json)
    if (epoch := model.scores["diverged"]) is not None:
        kept = f"the best model, of epoch {model.scores['best_epoch']}, is kept"
        raise click.ClickException(f"training reached NaN by epoch {epoch} and stopped; {kept}. Lower --learning-rate")


def _has_only_edges(options: dict[str, Any]) -> bool:
    """An archive may hold labels, so the task is not plain from it."""
    from .. import data

    edges = options["edges"]
    is_list = edges is not None and edges.suffix.lower() not in data.ARCHIVES
    return is_list and options["nodes"] is None and options["label"] is None


def _run(job: "Job", options: dict[str, Any], reading: dict[str, Any]) -> "TrainedModel":
    from .. import training

    shared: dict[str, Any] = {"device": str(job.device), "progress": sys.stderr.isatty(), **reading}
    if "matrices" in options:
        return training.train_matrices(**options, **shared, group=job.group)
    if job.size > 1:
        raise ValueError("a graph is trained on whole, in one process; only --matrices is shared under torchrun")
    of_files = ("edges", "nodes", "label", "features", "split", "groups", "unlabelled")
    is_own = reading or any(options[name] for name in of_files)
    return training.train_graph(**(options | (_own_graph(options) if is_own else _epidemic())), **shared)


def _own_graph(options: dict[str, Any]) -> dict[str, Any]:
    if options["edges"] is None:
        raise ValueError("training on your own graph needs --edges too")
    if options["task"] == "nc" and options["label"] is None:
        raise ValueError(
            "classifying nodes needs --label too, with a column of the nodes or a file of names and classes; "
            "to predict links instead, give --task lp"
        )
    if options["features"] is None:
        return {}
    if not (features := [name.strip() for name in options["features"].split(",") if name.strip()]):
        raise ValueError("--features names no column")
    return {"features": features}


def _epidemic() -> dict[str, Any]:
    import numpy as np

    from .. import data

    graph = data.epidemic()
    features = dict(zip(("trait 1", "trait 2", "trait 3", "test"), graph.features.T, strict=True))
    nodes = {"node": np.arange(graph.nodes), **features, "state": np.array(["healthy", "infected"])[graph.labels]}
    return {"edges": graph.edges, "nodes": nodes, "label": "state"}


def _show(record: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print_json(record)
        return
    for name, value in record.items():
        if name not in _UNSHOWN and not name.startswith("baseline") and value is not None and value is not False:
            text = f"{value:.1%}" if name.endswith("_score") else f"{value:.1f}" if name == "seconds" else value
            click.echo(f" {name.replace('_', ' '):18}{text}")
        if name == "test_score" and record["baseline"] is not None:
            click.echo(f" {'baseline score':18}{record['baseline_score']:.1%}  ({record['baseline']})")
    print_files(record["files"])
