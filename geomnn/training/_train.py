"""``train_graph`` and ``train_matrices``: read the data, train, and write the results if a folder is given."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from torch.distributed import ProcessGroup

from .._util.arguments import positive, usable_device, whole
from .._util.distributed import Processes
from .._util.progress import Report
from ..data import read_own_graph, read_own_matrices
from ..storage import CHECKPOINT, output_folder
from ._graphs import MANIFOLDS
from ._matrices import MATRIX_SCHEDULE
from ._output import paths_among, reserve_files, speaker, write_trained
from ._own_data import Trainer
from ._own_matrices import chosen_model
from ._results import TrainedModel

Data = TypeVar("Data")

_MOST_DIMENSIONS = 1024


def train_graph(
    edges: Any,
    nodes: Any = None,
    *,
    label: Any = None,
    features: Sequence[str] | None = None,
    task: str = "nc",
    split: Any = None,
    groups: Any = None,
    manifold: str = "ball",
    dim: int | None = None,
    epochs: int | None = None,
    learning_rate: float | None = None,
    seed: int = 0,
    baseline: bool = True,
    device: str = "cpu",
    out: str | Path | None = None,
    resume: bool = False,
    verbose: bool = True,
    progress: bool | Report = False,
    **reading: Any,
) -> TrainedModel:
    """Train a Riemannian ResNet to classify a graph's nodes or predict its links, as ``geomnn train`` does.

    Args:
        edges: A file, a data frame, an array ``(edges, 2)`` or ``(2, edges)``, or a sparse matrix.
        nodes: A file, a data frame, a dict of columns, or an array ``(nodes, features)``. Without features, each node
            gets a point of a ``geomnn.nn.Embedding``.
        label: A column of ``nodes``, or one label for each node. A node without one is only predicted.
        features: The columns to learn from. None takes all others that hold numbers.
        task: ``"nc"`` classifies nodes, and ``"lp"`` predicts links.
        split: A column, a file, or ``"train"``, ``"validation"`` or ``"test"`` for each node. For links, a table with
            the columns ``source``, ``target`` and ``split``. None draws a split.
        groups: A column, a file, or each node's group. No group gets nodes in two parts of the split.
        manifold: ``"ball"``, ``"hyperboloid"``, ``"euclidean"`` or ``"sphere"``.
        dim: Its dimension; by default one that suits the task.
        epochs, learning_rate: By default those that suit the task.
        seed: The seed of the split and the weights.
        baseline: Whether to score a simple classifier on the same split too.
        device: Where to compute.
        out: A folder for the command's files. With None nothing is written.
        resume: Go on from the checkpoint in ``out``, if there is one.
        verbose: Print to standard error what was understood, what was passed over, and which files were moved aside.
        progress: Show a progress bar.
        **reading: The command's options for files, such as ``node_column``, ``unlabelled`` and ``delimiter``.

    Returns:
        A ``TrainedModel``, with the network of the best validation score. If training reached NaN, its
        ``scores["diverged"]`` is that epoch.

    Example:
        >>> ring = [(node, (node + 1) % 40) for node in range(40)]
        >>> nodes = {"node": range(40), "height": [node % 20 for node in range(40)], "kind": ["low", "high"] * 20}
        >>> model = gm.training.train_graph(ring, nodes, label="kind", epochs=2, baseline=False, verbose=False)
        >>> model.scores["feature_names"], model.scores["split_sizes"]
        (['height'], {'train': 28, 'validation': 6, 'test': 6})
    """
    manifold = "ball" if manifold == "poincare" else manifold
    for name, given, choices in (("task", task, ("nc", "lp")), ("manifold", manifold, tuple(MANIFOLDS))):
        if given not in choices:
            raise ValueError(f"{name} must be {' or '.join(map(repr, choices))}, not {given!r}")
    if dim is not None and (dim := whole("dim", dim, 1)) > _MOST_DIMENSIONS:
        raise ValueError(f"dim must be at most {_MOST_DIMENSIONS}, not {dim}")
    if task == "nc" and label is None:
        raise ValueError("classifying nodes needs label=, their column or one for each; task='lp' predicts links")
    trainer = _trainer(device, seed, epochs, learning_rate, baseline, progress, out, resume, verbose)
    columns = {"label": label, "features": features, "split": split, "groups": groups}
    return _run(
        lambda: read_own_graph(edges, nodes, **columns, as_first_release=trainer.resumes_first_release, **reading),
        paths_among(edges, nodes, label, split, groups),
        trainer,
        lambda trainer, graph: trainer.on_graph(graph, task, manifold, dim),
        links=task == "lp",
    )


def train_matrices(
    matrices: Any,
    labels: Any = None,
    *,
    split: Any = None,
    groups: Any = None,
    model: str = "rresnet",
    metric: str = "affine",
    epochs: int | None = None,
    learning_rate: float | None = None,
    batch_size: int = MATRIX_SCHEDULE.batch,
    seed: int = 0,
    baseline: bool = True,
    device: str = "cpu",
    group: ProcessGroup | None = None,
    out: str | Path | None = None,
    resume: bool = False,
    verbose: bool = True,
    progress: bool | Report = False,
    **reading: Any,
) -> TrainedModel:
    """Train a classifier of covariance matrices, as ``geomnn train --matrices`` does.

    Args:
        matrices: A file, a folder, or an array ``(count, n, n)`` or ``(count, bands, n, n)``, real or Hermitian.
        labels: A file, a data frame, or one label for each matrix. A folder or an archive may hold them itself.
        split: A column beside the labels, a file, or ``"train"``, ``"validation"`` or ``"test"`` for each matrix.
        groups: A column beside the labels, a file, or each matrix's group, such as its subject.
        model: ``"rresnet"``, ``"horospherical"`` or ``"busemann"``, as in ``SPDClassifier``. The last has no epochs.
        metric: The RResNet's, ``"affine"`` or ``"log-euclidean"``.
        epochs, learning_rate: By default those that suit the model.
        batch_size: The matrices in each step of training.
        seed, baseline, device, out, resume, verbose, progress: As for ``train_graph``.
        group: Processes of ``torch.distributed`` that share each batch. All make this call. Only the first prints,
            writes and scores the baseline.
        **reading: The command's options for files, such as ``delimiter``.

    Returns:
        A ``TrainedModel``.

    Example:
        >>> scales = torch.linspace(1, 9, 40)
        >>> matrices, labels = scales[:, None, None] * torch.eye(2), ["calm"] * 20 + ["loud"] * 20
        >>> subjects = [trial % 5 for trial in range(40)]
        >>> model = gm.training.train_matrices(matrices, labels, groups=subjects, epochs=2, verbose=False)
        >>> model.scores["split_sizes"]
        {'train': 24, 'validation': 8, 'test': 8}
    """
    is_first = Processes(group).rank == 0
    if chosen_model(model, metric) is None and (resume or (epochs, learning_rate) != (None, None)):
        raise ValueError("the Busemann classifier is fitted in closed form, and has no epochs, rate or checkpoint")
    shown = progress if is_first else False
    trainer = _trainer(
        device, seed, epochs, learning_rate, baseline and is_first, shown, out, resume, verbose and is_first
    )
    return _run(
        lambda: read_own_matrices(matrices, labels, split=split, groups=groups, **reading),
        paths_among(matrices, labels, split, groups),
        replace(trainer, batch_size=whole("batch_size", batch_size, 1), group=group),
        lambda trainer, data: trainer.on_matrices(data, model, metric),
    )


def _trainer(
    device: str,
    seed: int,
    epochs: int | None,
    learning_rate: float | None,
    baseline: bool,
    progress: bool | Report,
    out: str | Path | None,
    resume: bool,
    verbose: bool,
) -> Trainer:
    if resume and out is None:
        raise ValueError("resume=True needs out=, the folder of the checkpoint")
    epochs, folder = None if epochs is None else whole("epochs", epochs, 1), None if out is None else Path(out)
    rate = None if learning_rate is None else positive("learning_rate", learning_rate)
    return Trainer(
        usable_device(device),
        whole("seed", seed, 0),
        epochs,
        rate,
        baseline,
        progress,
        folder,
        resume,
        speaker(verbose),
    )


def _run(
    read: Callable[[], Data],
    inputs: list[str | Path],
    trainer: Trainer,
    fit: Callable[[Trainer, Data], TrainedModel],
    *,
    links: bool = False,
) -> TrainedModel:
    """The first process holds the folder. If that or reading fails in one process, it fails in all."""
    with contextlib.ExitStack() as stack:
        held = None
        with Processes(trainer.group) as processes:
            if trainer.out is not None and processes.rank == 0:
                held = stack.enter_context(
                    output_folder(trainer.out, inputs, lambda note: trainer.say(f"Note: {note}"))
                )
                reserve_files(held, links=links, resume=trainer.resume)
            data = read()
        if held is None:
            return fit(trainer, data)
        return write_trained(fit(replace(trainer, make_room=lambda: held.place(CHECKPOINT)), data), held)
