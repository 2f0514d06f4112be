"""What ``geomnn train`` needs beside ``fit_matrices``: Hermitian matrices, banks, and the Busemann classifier."""

from typing import Any

import numpy as np
import torch

from ..data import OwnMatrices, Split, listed
from ..nn import Bank
from ._busemann import BUSEMANN_FOLDS
from ._loop import Run, Schedule, seeded, train
from ._matrices import MATRIX_MODELS, SPDModel, matrix_model
from ._samples import Samples
from ._tasks import SampleTask, outputs
from ._validated import real_bands

BUSEMANN = "busemann"


def chosen_model(model: str, metric: str, width: int | None = None) -> SPDModel | None:
    """None stands for the Busemann classifier, which has no settings."""
    if model not in (choices := (*MATRIX_MODELS, BUSEMANN)):
        raise ValueError(f"model must be {' or '.join(map(repr, choices))}, not {model!r}")
    if model != BUSEMANN:
        return matrix_model(model, metric, width)
    if metric != "affine":
        raise ValueError(f"the Busemann classifier needs the affine metric, not {metric!r}")
    return None


def fit_bands(
    matrices: np.ndarray,
    labels: np.ndarray,
    split: Split,
    settings: SPDModel,
    schedule: Schedule,
    seed: int,
    device: torch.device,
    **options: Any,
) -> Run:
    """As ``fit_matrices``, with a network for each band's real form. Their logits are added."""
    samples = Samples(matrices, labels, np.ones(len(labels)), folds=[])
    x, settings = real_bands(samples, settings, device)
    whitenings = [settings.whitening(band[split.train]) for band in x.unbind(1)]
    x = torch.stack([outputs(whiten, band) for whiten, band in zip(whitenings, x.unbind(1), strict=True)], 1)
    with seeded(seed, device):
        chains = [settings.build(band[split.train], samples.classes) for band in x.unbind(1)]
    task = SampleTask(x, torch.tensor(labels, device=device), split.train, split.validation, schedule.batch)
    options["penalty"] = lambda: sum(map(settings.penalty, chains))
    history = train(Bank(*chains), task, schedule, seed, **options)
    layers = [[whiten, *chain] for whiten, chain in zip(whitenings, chains, strict=True)]
    return Run(samples.network(layers), history, None)


def busemann_samples(data: OwnMatrices, split: Split) -> Samples:
    """The training rows. The classifier's own folds are runs of rows, so a group's rows are put next to each other."""
    rows = split.train if data.groups is None else split.train[np.argsort(data.groups[split.train], kind="stable")]
    if unseen := [data.classes[label] for label in np.setdiff1d(range(len(data.classes)), data.labels[rows])]:
        raise ValueError(
            f"the Busemann classifier needs training rows of every class, and has none of {listed(unseen)}"
        )
    return Samples.of(data.matrices[rows], data.labels[rows], BUSEMANN_FOLDS)
