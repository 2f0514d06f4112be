"""Classifiers of covariances, fitted and scored on the built-in classes, against pyriemann's."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import torch
from pyriemann.classification import MDM, TSClassifier

import geomnn as gm
from geomnn.data import covariance_classes

from .growth import seconds

HEADER = ("1,000 matrices to fit and 500 to score, n = 12", "accuracy", "seconds", "time over MDM's")


def rows(device: torch.device) -> Iterator[tuple[str, ...]]:
    data, scores, times = covariance_classes(count=1500, n=12, classes=9), {}, []
    classifiers = {"pyriemann MDM": MDM(), "pyriemann tangent space": TSClassifier()}
    for model in ("rresnet", "horospherical"):
        classifiers[f"SPDClassifier, {model}"] = gm.estimators.SPDClassifier(model, device=str(device))

    def run(name: str, classifier: Any) -> None:
        classifier.fit(data.matrices[~data.is_test], data.labels[~data.is_test])
        scores[name] = classifier.score(data.matrices[data.is_test], data.labels[data.is_test])

    for name, classifier in classifiers.items():
        times.append(seconds(partial(run, name, classifier), device, 2))
        yield name, f"{100 * scores[name]:.1f}", f"{times[-1]:.2g}", f"{times[-1] / times[0]:.1f}"
