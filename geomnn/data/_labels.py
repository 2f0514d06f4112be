"""Classes from the labels that a user wrote."""

import collections
import re

import numpy as np

from ._containers import UNLABELLED
from ._numbers import MISSING
from ._reading import Reading, listed

MOST_CLASSES = 1000
_SHOWN = 12
_WHOLE = re.compile(r"(-?\d{1,18})(?:[.,]0{1,2})?")


def read_labels(given: list[str], codes: np.ndarray, source: str, reading: Reading) -> tuple[np.ndarray, list[str]]:
    """Each row's class and the classes' names in order, for the labels ``given[code]``.

    An empty label is none, and nor is one in ``unlabelled``. Among whole numbers, nor is ``NA`` or its like, and
    ``1.0`` is ``1``. Among text ``NA`` may well be North America, so it is a class.
    """
    unlabelled = [reading.unlabelled] if isinstance(reading.unlabelled, str) else [*map(str, reading.unlabelled)]
    distinct, notes = set(given) - {"", *unlabelled}, reading.notes
    doubtful = sorted(label for label in distinct if label.lower() in MISSING)
    whole = {label: _WHOLE.fullmatch(label) for label in distinct.difference(doubtful)}
    if all(whole.values()):
        names = {label: match[1] for label, match in whole.items() if match and match[1] not in unlabelled}
        classes = sorted(set(names.values()), key=lambda name: (int(name), name))
        if doubtful:
            notes.append(f"{source}: rows with {listed(doubtful)} are unlabelled")
        doubtful = ["-1"] if "-1" in classes and "0" in classes else []
    else:
        names, classes = {label: label for label in distinct}, sorted(distinct)
    if doubtful:
        notes.append(
            f"{source}: {listed(doubtful)} is taken for a class; if it means no label, pass it to --unlabelled"
        )
    spellings = collections.Counter(name.casefold() for name in classes)
    if alike := [name for name in classes if spellings[name.casefold()] > 1]:
        notes.append(f"{source}: {listed(alike)} differ only in letter case, and are taken for different classes")
    if len(classes) < 2:
        raise ValueError(f"{source} must hold at least two classes, but holds {listed(classes) or 'none'}")
    number = {name: index for index, name in enumerate(classes)}
    labels = np.array([number[names[label]] if label in names else UNLABELLED for label in given])[codes]
    if len(classes) > min(MOST_CLASSES, (labelled := np.count_nonzero(labels != UNLABELLED)) / 2):
        raise ValueError(
            f"{source} has {len(classes)} different labels in {labelled} rows; there may be at most {MOST_CLASSES} "
            "classes, of several rows each"
        )
    if lone := [classes[label] for label in np.flatnonzero(np.bincount(labels[labels != UNLABELLED]) == 1)]:
        notes.append(f"{source}: only one row each has {listed(lone)}, so no score covers them")
    return labels, classes


def describe_labels(label: str | None, labels: np.ndarray, classes: list[str]) -> list[str]:
    """A line on the classes and their sizes, if there are any."""
    sizes = np.bincount(labels[labels != UNLABELLED], minlength=len(classes))
    shown = [f"{name[:40]!r} ({size})" for name, size in zip(classes[:_SHOWN], sizes, strict=False)]
    shown += [f"and {len(classes) - _SHOWN} more"] if len(classes) > _SHOWN else []
    return [f"{len(classes)} classes" + (f" in {label!r}: " if label else ": ") + ", ".join(shown)] if classes else []
