"""``SPDClassifier`` against pyriemann's classifiers, on recordings and on simulated motor imagery.

    python -m benchmarks.covariances DATA

``DATA`` holds ``eeg/ssvep.npz`` and the files of ``sequences/``; docs/comparisons.md describes them.
"""

import argparse
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pyriemann.classification import MDM, TSClassifier
from pyriemann.spatialfilters import CSP
from scipy import linalg, stats
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import geomnn as gm

from .imagery import Imagery
from .markdown import print_table

HEADER = ("Data", "Model", "Accuracy", "MDM", "Tangent space", "CSP", "Confidence", "Log loss", "Time over MDM's")
# The settings of the Busemann classifier were chosen on seeds below these.
_SIMULATED_SUBJECTS = range(100, 120)


class Trial(NamedTuple):
    """One fit and its test. ``units`` names the independent unit, such as the subject, of each test row."""

    x: np.ndarray
    y: np.ndarray
    test_x: np.ndarray
    test_y: np.ndarray
    units: np.ndarray


class Scores(NamedTuple):
    """``accuracies`` has one percentage for each unit. ``confidence`` is the mean probability of the predictions."""

    accuracies: np.ndarray
    confidence: float
    log_loss: float
    seconds: float


def _eeg(kind: str, across_subjects: bool, folder: Path) -> Iterator[Trial]:
    with np.load(folder / "eeg" / "ssvep.npz") as file:
        x, y, subjects, sessions = (file[key] for key in (kind, "labels", "subjects", "sessions"))
    groups = subjects if across_subjects else sessions
    for group in np.unique(groups):
        test = groups == group
        known = ~test if across_subjects else ~test & (subjects == subjects[test][0])
        yield Trial(x[known], y[known], x[test], y[test], subjects[test])


def _sequences(name: str, folder: Path) -> Iterator[Trial]:
    data = gm.data.read_sequences(folder / "sequences" / f"{name}.npz")
    x, y, test = data.matrices, data.labels, data.is_test
    yield Trial(x[~test], y[~test], x[test], y[test], np.flatnonzero(test))


def _simulated(imagery: Imagery, folder: Path) -> Iterator[Trial]:
    for seed in _SIMULATED_SUBJECTS:
        x, y, test_x, test_y = imagery.subject(seed)
        yield Trial(x, y, test_x, test_y, np.full(len(test_y), seed))


DATASETS: dict[str, Callable[[Path], Iterator[Trial]]] = {
    "SSVEP, other recording": partial(_eeg, "covariances", False),
    "SSVEP, other subjects": partial(_eeg, "covariances", True),
    "SSVEP cross-spectra, other recording": partial(_eeg, "cross_spectra", False),
    "SSVEP cross-spectra, other subjects": partial(_eeg, "cross_spectra", True),
    "Japanese vowels": partial(_sequences, "japanese_vowels"),
    "HDM05, 11 classes": partial(_sequences, "hdm05_11"),
    "Basic motions": partial(_sequences, "basic_motions"),
    "Simulated imagery, 22 channels, 144 trials": partial(_simulated, Imagery(22, 144, 120, 0.6)),
    "Simulated imagery, 32 channels, 40 trials": partial(_simulated, Imagery(32, 40, 120, 1.0)),
    "Simulated imagery, moving sources": partial(_simulated, Imagery(14, 100, 300, 0.4, 0.6, 0.02, 0.03)),
}


def _block_diagonal(x: np.ndarray) -> np.ndarray:
    return np.array([linalg.block_diag(*bands) for bands in x]) if x.ndim == 4 else x


def _real_form(x: np.ndarray) -> np.ndarray:
    x = _block_diagonal(x)
    return np.block([[x.real, -x.imag], [x.imag, x.real]]) if np.iscomplexobj(x) else x


def _peers(trial: Trial) -> list[Any]:
    """pyriemann takes a bank as one block-diagonal matrix. Its CSP, and the logistic regression, need real numbers."""
    filters = max(6, 2 * len(np.unique(trial.y))) * (2 if np.iscomplexobj(trial.x) else 1)
    return [
        make_pipeline(FunctionTransformer(_block_diagonal), MDM()),
        make_pipeline(FunctionTransformer(_real_form), TSClassifier()),
        make_pipeline(FunctionTransformer(_real_form), CSP(filters), LinearDiscriminantAnalysis()),
    ]


def score(classifier: Any, trials: list[Trial]) -> Scores:
    """The time is the processor's, to fit and to predict."""
    right, confidences, losses, seconds = [], [], [], 0.0
    for trial in trials:
        started = time.process_time()
        probabilities = classifier.fit(trial.x, trial.y).predict_proba(trial.test_x)
        seconds += time.process_time() - started
        classes = np.unique(trial.y)
        right.append(classes[probabilities.argmax(1)] == trial.test_y)
        confidences.append(probabilities.max(1).mean())
        losses.append(log_loss(trial.test_y, probabilities, labels=classes))
    units = np.unique(np.concatenate([trial.units for trial in trials]), return_inverse=True)[1]
    accuracies = 100 * np.bincount(units, np.concatenate(right)) / np.bincount(units)
    return Scores(accuracies, 100 * np.mean(confidences), np.mean(losses), seconds)


def paired(ours: np.ndarray, theirs: np.ndarray) -> str:
    """Their mean, then our lead with the half-width of Student's 95% interval, if the two differ on any unit."""
    leads = ours - theirs
    if not leads.any():
        return f"{theirs.mean():.1f} (equal)"
    return f"{theirs.mean():.1f} ({leads.mean():+.1f} ± {stats.t.ppf(0.975, len(leads) - 1) * stats.sem(leads):.1f})"


def rows(folder: Path, names: list[str], models: list[str]) -> Iterator[tuple[str, ...]]:
    for name in names:
        trials = list(DATASETS[name](folder))
        peers = [score(peer, trials) for peer in _peers(trials[0])]
        for model in models:
            ours = score(gm.estimators.SPDClassifier(model), trials)
            yield (
                name,
                model,
                f"{ours.accuracies.mean():.1f}",
                *(paired(ours.accuracies, peer.accuracies) for peer in peers),
                f"{ours.confidence:.0f}",
                " / ".join(f"{each.log_loss:.2f}" for each in (ours, *peers)),
                f"{ours.seconds / peers[0].seconds:.2g}",
            )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.covariances", description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path, help="the folder that holds eeg/ and sequences/")
    parser.add_argument("--only", choices=DATASETS, metavar="NAME", action="append", help="a row; may be repeated")
    parser.add_argument("--model", choices=("busemann", "rresnet", "horospherical"), action="append")
    options = parser.parse_args()
    # The table shows what the classifiers warn of, such as a recording that none of them can learn.
    warnings.simplefilter("ignore")
    # The first fit of a process also pays for torch's own imports.
    gm.estimators.SPDClassifier(epochs=1).fit(*Imagery(4, 8, 20, 1.0).subject(0)[:2])
    try:
        print_table(HEADER, rows(options.data, options.only or list(DATASETS), options.model or ["busemann"]))
    except FileNotFoundError as error:
        parser.exit(2, f"{error}\n")


if __name__ == "__main__":
    main()
