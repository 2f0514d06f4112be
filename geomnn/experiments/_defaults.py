"""The models and schedules for users' own data."""

from dataclasses import replace

from ._graph_models import GraphModel
from ._spd_models import METRICS, SPDModel
from ._training import Schedule

MATRIX_MODELS = ("rresnet", "horospherical")
MATRIX_SCHEDULE = Schedule(60, 0.05, every=5)

_MANY_FEATURES = 100


def graph_settings(task: str, manifold: str, features: int) -> tuple[GraphModel, Schedule]:
    """Several blocks that learn which of a few features matter, or one that does not overfit many.

    For classes one block sees the neighbours. For links none does: it would learn the training edges by heart.
    """
    if features < _MANY_FEATURES and task == "nc":
        model, schedule = GraphModel(powers=(0, 2, 0), lasso=0.003), Schedule(1000, 0.03)
    elif features < _MANY_FEATURES:
        model, schedule = GraphModel(dim=16, powers=(0, 0), lasso=0.003), Schedule(400, 0.03)
    else:
        for_classes = GraphModel(dim=32, powers=(2,), dropout=0.5, ridge=0.3)
        model = for_classes if task == "nc" else GraphModel(dim=16, powers=(0,), gain=0.1, dropout=0.5, ridge=0.01)
        # Adam moves every weight by about the rate, and the first layer's weights are of size 1 / sqrt(features).
        schedule = Schedule(200, 0.08 / features**0.5, every=5)
    return replace(model, manifold=manifold, design="embedded" if manifold == "sphere" else model.design), schedule


def matrix_model(model: str, metric: str, width: int | None = None, ridge: float | None = None) -> SPDModel:
    for name, given, choices in (("model", model, MATRIX_MODELS), ("metric", metric, tuple(METRICS))):
        if given not in choices:
            raise ValueError(f"{name} must be {' or '.join(map(repr, choices))}, not {given!r}")
    if model == "rresnet":
        settings = SPDModel("eigenvalues", metric, hidden=width or 16)
    elif metric == "affine":
        settings = SPDModel("horospherical", count=width or 64, ridge=0.1)
    else:
        raise ValueError(f"the horospherical network needs the affine metric, not {metric!r}")
    return settings if ridge is None else replace(settings, ridge=ridge)
