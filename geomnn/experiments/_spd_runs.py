"""One run on covariance matrices: from a model's settings and a seed to a trained network and its scores."""

from typing import Any

import numpy as np
import torch

from ..nn import Chain
from ._spd_models import SPDModel
from ._tasks import SampleTask, outputs
from ._training import Run, Schedule, seeded, train


def fit_matrices(
    matrices: np.ndarray,
    labels: np.ndarray,
    rows: tuple[np.ndarray, np.ndarray | None, np.ndarray | None],
    settings: SPDModel,
    schedule: Schedule,
    seed: int,
    device: torch.device,
    **options: Any,
) -> Run:
    """Train in float64 on the first ``rows``; validate on the second and test on the third, if given.

    The network that comes back takes the raw matrices. ``options`` go to ``train``.
    """
    (training, validation, test), x = rows, torch.tensor(matrices, device=device)
    whiten = settings.whitening(x[training])
    x, y = outputs(whiten, x), torch.tensor(labels, device=device)
    with seeded(seed, device):
        model = settings.build(x[training], int(labels.max()) + 1)
    task = SampleTask(x, y, training, validation, schedule.batch)
    history = train(model, task, schedule, seed, penalty=lambda: settings.penalty(model), **options)
    score = None if test is None else float((outputs(model, x[test]).argmax(-1) == y[test]).double().mean())
    return Run(Chain(whiten, *model).eval(), history, score)
