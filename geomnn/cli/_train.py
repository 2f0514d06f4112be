"""``geomnn train``. ``geomnn.training`` loads scikit-learn, so it is imported only when the command runs."""

import contextlib
import functools
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from .. import data
from .._util.arguments import usable_device
from .._util.distributed import Job, Processes, torchrun_job
from .._util.progress import progress_bar
from ..storage import CHECKPOINT, OutputFolder
from ._json import print_json
from ._options import DEVICE, JSON, POSITIVE, folder, note, one_line, writing_to

if TYPE_CHECKING:
    from ..training import Outcome

_GRAPH_ONLY = ("edges", "nodes", "features", "node_column", "task", "manifold", "dim", "decimal")
_MATRICES_ONLY = ("labels", "model", "metric", "batch_size")
_READING = ("label", "unlabelled", "delimiter", "encoding")
_UNSHOWN = ("feature_names", "class_names", "notes", "files")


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
    from .. import training

    is_graph = options["matrices"] is None
    with one_line(), contextlib.ExitStack() as stack:
        for name in _MATRICES_ONLY if is_graph else _GRAPH_ONLY:
            if context.get_parameter_source(name) != ParameterSource.DEFAULT:
                cause = "needs --matrices" if is_graph else "is for graphs, and does not go with --matrices"
                raise ValueError(f"--{name.replace('_', '-')} {cause}")
        options["delimiter"] = _character(options["delimiter"])
        held = None
        with torchrun_job(usable_device(device)) as job:
            try:
                with Processes(job.group):
                    if job.rank == 0:
                        inputs = _only(options, "edges", "nodes", "matrices", "labels").values()
                        held = stack.enter_context(writing_to(out, str(job.device), *inputs))
                        training.reserve_files(held, links=options["task"] == "lp", resume=options["resume"])
                    given = _read(job, options)
            except (ValueError, OSError, RuntimeError):
                # Rank 0 reports the failure. If this rank set the exit status, torchrun would end rank 0 before that.
                if job.rank:
                    return
                raise
            outcome = _run(job, given, out, held, options)
        if held is None:
            return
        _show(training.write_outcome(outcome, held), as_json)
    if (epoch := outcome.history.diverged) is not None:
        kept = f"the best model, of epoch {outcome.history.best.epoch}, is kept"
        raise click.ClickException(f"training reached NaN by epoch {epoch} and stopped; {kept}. Lower --learning-rate")


def _read(job: Job, options: dict[str, Any]) -> data.OwnGraph | data.OwnMatrices:
    from .. import training

    if options["matrices"] is not None:
        # This refuses a model and a metric that do not go together, before any file is read.
        training.matrix_model(options["model"], options["metric"])
        return data.read_own_matrices(**_only(options, "matrices", "labels", *_READING))
    if job.size > 1:
        raise ValueError("a graph is trained on whole, in one process; only --matrices is shared under torchrun")
    return _graph(options["task"], _only(options, "edges", "nodes", "features", "node_column", "decimal", *_READING))


def _run(
    job: Job, given: data.OwnGraph | data.OwnMatrices, out: Path, held: OutputFolder | None, options: dict[str, Any]
) -> "Outcome":
    from .. import training

    checkpoint = out / CHECKPOINT
    notes = list(given.notes)
    if options["resume"] and not checkpoint.exists():
        notes.append(f"there is no {checkpoint}, so training starts afresh")
    for text in notes if job.rank == 0 else ():
        note(text)
    with progress_bar(sys.stderr.isatty() and job.rank == 0) as report:
        settings = _only(options, "resume", "seed", "epochs", "learning_rate", "batch_size")
        settings["make_room"] = lambda: held and held.place(CHECKPOINT)
        trainer = training.Trainer(job, checkpoint, report=functools.partial(report, "training"), **settings)
        if isinstance(given, data.OwnMatrices):
            return trainer.on_matrices(given, options["model"], options["metric"])
        manifold = "ball" if options["manifold"] == "poincare" else options["manifold"]
        return trainer.on_graph(given, options["task"], manifold, options["dim"])


def _only(options: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: options[name] for name in names}


def _graph(task: str, options: dict[str, Any]) -> data.OwnGraph:
    if not any(options.values()):
        graph = data.epidemic()
        features = ["trait 1", "trait 2", "trait 3", "test"]
        return data.OwnGraph(graph, list(map(str, range(graph.nodes))), features, ["healthy", "infected"], [])
    needed = ("edges", "nodes", "label") if task == "nc" else ("edges", "nodes")
    if missing := [f"--{name}" for name in needed if options[name] is None]:
        raise ValueError(f"training on your own graph needs {' and '.join(missing)} too")
    features = [name.strip() for name in (options["features"] or "").split(",") if name.strip()]
    if options["features"] is not None and not features:
        raise ValueError("--features names no column")
    options["features"] = features or None
    return data.read_own_graph(**options)


def _show(record: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print_json(record)
        return
    for name, value in record.items():
        if name not in _UNSHOWN and value is not None:
            text = f"{value:.1%}" if name.endswith("_score") else f"{value:.1f}" if name == "seconds" else value
            click.echo(f" {name.replace('_', ' '):18}{text}")
    click.echo("\n".join(["", *(f"{kind.capitalize()}: {path}" for kind, path in record["files"].items())]))


def _character(given: str | None) -> str | None:
    character = {"tab": "\t", r"\t": "\t", "space": " "}.get(given or "", given)
    if character is not None and len(character) != 1:
        raise ValueError(f"--delimiter must be one character, tab or space, not {given!r}")
    return character
