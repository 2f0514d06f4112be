"""Choosing among the candidates on held-out rows."""

import copy
import math
from dataclasses import replace
from typing import NamedTuple, Self

import torch
from torch import Tensor

from ...training import Schedule
from ._candidates import Candidate, Trained, new_model, untrained
from ._design import Design
from ._samples import Samples
from ._tangent import TangentFit

# A fifth of the rows is held out, up to a limit. Where that is not enough, up to three such folds are.
_FOLDS = 5
_MOST_FOLDS = 3
_MOST_HELD_OUT = 400
_ENOUGH_HELD_OUT = 60
# A candidate replaces the copy of the tangent fit if it is better by so many standard errors. A trained one needs
# more, as it loses more when it wins by chance.
_CLEARLY_UNTRAINED = 1.5
_CLEARLY_TRAINED = 2.5
# The paper's form, with the factor, stays unless leaving the factor out adds more than this to the held-out R².
_WORTHWHILE_GAIN = 0.005
# Up to so many rows, a winning network is trained again with the held-out ones.
_MOST_RETRAINED = 1500
# Trained boundary points then go on from where they are, for this share of the epochs and of the learning rate.
_CONTINUED = 0.3


class Ratio(NamedTuple):
    """One model's held-out squared error over another's, and the standard error of that."""

    value: float
    error: float

    @classmethod
    def of(cls, first: Tensor, second: Tensor, weights: Tensor) -> Self:
        """From the squared errors at each row, by the delta method."""
        total = weights @ second
        value = weights @ first / total
        return cls(float(value), float((weights * (first - value * second)).norm() / total))


class Choice(NamedTuple):
    """A candidate that is fitted to all rows, and the index of its penalty.

    Attributes:
        score: Its R² on the held-out rows, from before it was fitted to them.
        ratio: The most precise comparison of its error with that of a constant.
        curve: The errors in training of the best network that was trained.
    """

    candidate: Candidate
    penalty: int
    score: float
    ratio: Ratio
    curve: list[float]


class _Winner(NamedTuple):
    """The best candidate of a family: ``network`` if ``is_trained``, and otherwise ``design`` without training."""

    design: Design
    network: Trained
    is_trained: bool
    penalty: int
    ratio: Ratio


class _Validation(NamedTuple):
    """Squared errors at the held-out rows of all folds, and the networks of the last fold.

    ``paths`` has a table ``(penalties, rows)`` for each untrained candidate, and then one for each network.
    """

    paths: list[Tensor]
    constant: Tensor
    weights: Tensor
    networks: list[Trained]


def select(families: list[list[Design]], samples: Samples, schedule: Schedule, seed: int) -> Choice:
    """The best candidate, fitted to all ``samples``. A later family is tried only if it could gain enough."""
    winner = _best_of(families[0], samples, schedule, seed)
    for designs in families[1:]:
        if not winner.ratio.value <= _WORTHWHILE_GAIN:
            rival = _best_of(designs, samples, schedule, seed)
            if not winner.ratio.value <= rival.ratio.value + _WORTHWHILE_GAIN:
                winner = rival
    ratio = winner.ratio
    if winner.is_trained:
        final = _with_all_rows(winner.network, samples, schedule, seed)
    else:
        tangent = TangentFit(samples)
        final = untrained(winner.design, samples, tangent, seed)
        is_copy = winner.penalty == 0 and final.model.served and winner.design.alpha is None
        if is_copy and ratio.value < 1:
            # Every row can be left out of the tangent fit, which tells a gain from chance better than the folds do.
            ratio = Ratio.of(tangent.left_out_errors.mean(1), tangent.constant_errors.mean(1), samples.weights)
    return Choice(final, winner.penalty, 1 - winner.ratio.value, ratio, winner.network.curve)


def _best_of(designs: list[Design], samples: Samples, schedule: Schedule, seed: int) -> _Winner:
    wide = designs[0].wide_copy(samples.y.shape[1])
    solved = [designs[0]] if wide is None else [wide, designs[0]]
    paths, constant, weights, networks = _validate(solved, designs, samples, schedule, seed)
    losses, penalties = zip(*[map(Tensor.item, (path @ weights).min(0)) for path in paths], strict=True)
    ridge = len(solved) - 1
    trained = min(range(len(solved), len(paths)), key=losses.__getitem__)
    best = penalty = 0
    for index, margin in ((ridge, _CLEARLY_UNTRAINED), (trained, _CLEARLY_TRAINED)):
        value, error = Ratio.of(paths[index][penalties[index]], paths[0][0], weights)
        if value + margin * error < 1 and losses[index] <= losses[ridge]:
            best, penalty = index, penalties[index]
    ratio = Ratio.of(paths[best][penalty], constant, weights)
    return _Winner([*solved, *designs][best], networks[trained - len(solved)], best == trained, penalty, ratio)


def _validate(
    solved: list[Design], trained: list[Design], samples: Samples, schedule: Schedule, seed: int
) -> _Validation:
    tables, constants, weights = [], [], []
    for fitted_rows, held_rows in _folds(len(samples.y), seed):
        fitted, held = samples.take(fitted_rows), samples.take(held_rows)
        tangent = TangentFit(fitted)
        networks = [Trained(new_model(design, fitted, tangent, seed), fitted, schedule, seed) for design in trained]
        candidates = [untrained(design, fitted, tangent, seed) for design in solved]
        candidates += [network.candidate(fitted) for network in networks]
        tables.append([candidate.errors(held) for candidate in candidates])
        constants.append((held.y - fitted.weights @ fitted.y).square().mean(1))
        weights.append(samples.weights[held_rows])
    paths = [torch.cat(parts, 1) for parts in zip(*tables, strict=True)]
    return _Validation(paths, torch.cat(constants), torch.cat(weights), networks)


def _folds(count: int, seed: int) -> list[tuple[Tensor, Tensor]]:
    """The rows to fit and the rows to hold out. A single row serves as both."""
    rows = torch.randperm(count, generator=torch.Generator().manual_seed(seed))
    if count == 1:
        return [(rows, rows)]
    size = min(math.ceil(count / _FOLDS), _MOST_HELD_OUT)
    folds = min(_MOST_FOLDS, math.ceil(_ENOUGH_HELD_OUT / size), count // size)
    return [(rows.roll(-fold * size)[size:], rows.roll(-fold * size)[:size]) for fold in range(folds)]


def _with_all_rows(network: Trained, samples: Samples, schedule: Schedule, seed: int) -> Candidate:
    """Fixed boundary points are found anew, since training could not improve them."""
    design = network.model.design
    if len(samples.y) > _MOST_RETRAINED:
        return network.candidate(samples)
    if design.trains_boundary:
        model = copy.deepcopy(network.model, {id(design): design})
        schedule = replace(schedule, epochs=math.ceil(_CONTINUED * schedule.epochs), rate=_CONTINUED * schedule.rate)
    else:
        model = new_model(design, samples, TangentFit(samples), seed)
    retrained = Trained(model, samples, schedule, seed).candidate(samples)
    return retrained if retrained.path.isfinite().all() else network.candidate(samples)
