"""``study``: reading the request, and going through its runs."""

import os
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import torch

from .. import activations as built_in
from .. import approximation
from .._util.arguments import ConvergenceWarning, Device, positive, truth, whole
from .._util.journal import Journal, Record
from .._util.progress import Report, progress_bar
from ..activations import Activation
from ..harmonic import Function, GeodesicBall, Target, require_symmetric
from ..manifolds import SymmetricSpace
from ..ridgelet import Wavelet, admissible_pairing
from ._l2_norm import TOLERANCE
from ._result import Row, Study
from ._runs import QUADRATURE, Runs, takes_wavelet

METHODS = (*approximation.METHODS, QUADRATURE)
NORMS = ("sup", "l2")

# These draw nothing, so they run for the first seed alone.
_DETERMINISTIC = ("ridgelet", QUADRATURE)
_MOST_SEEDS = 1000
# An L2 error warns if its standard error is this many times what was aimed at.
_UNCERTAIN = 5


class Case(NamedTuple):
    """What tells the rows of one study apart."""

    activation: str
    method: str
    width: int
    seed: int


def study(
    space: SymmetricSpace,
    f: Function | Target,
    *,
    widths: Iterable[int] | Mapping[str, Iterable[int]],
    radius: float = 1.0,
    center: Any = None,
    activations: Any = ("tanh",),
    methods: Iterable[str] = ("auto",),
    seeds: int | Iterable[int] = 1,
    norm: str = "sup",
    resume: str | os.PathLike[str] | None = None,
    landmarks: Any = None,
    device: Device = None,
    progress: bool | Report = False,
    weighted: bool = True,
    rho: Wavelet | None = None,
) -> Study:
    """Measure how the error of a network for ``f`` falls with its width, and fit rates of convergence.

    One network is built for every width, activation, method and seed.

    Args:
        space: A symmetric space.
        f: A ``Target``, or a function from float64 points ``(count, *space.point_shape)`` to ``count`` values.
        widths: Numbers of neurons, or a dictionary with a list of them for each method. ``"ridgelet"`` and
            ``"quadrature"`` take their finest grid with at most so many. If they have none, as is usual below a
            thousand, the width is left out with a warning.
        radius, center: The geodesic ball on which the error is measured. The default centre is the origin.
        activations: Each is what ``approximate`` takes as ``activation``.
        methods: Those of ``approximate``, and ``"quadrature"``. That is the network of ``reconstruct``, for which
            ``f`` must decay on the whole space.
        seeds: How many, counted from zero and up to 1,000, or a list of them. ``"ridgelet"`` and ``"quadrature"`` draw
            nothing at random, and take only the first.
        norm: ``"sup"`` is the largest error that a search of the ball finds. ``"l2"`` is the L2 norm for the ball's
            volume scaled to one, which is the root mean square. The networks are the same for both.
        resume: A file to which each finished row is added. A later call reuses a row if the settings, the software and
            the values of ``f`` on a dense sample are exactly the same.
        landmarks: Points of the ball at or near which ``f`` has narrow features. Every search for the error includes
            them.
        device: Where to compute.
        progress: Show a progress bar.
        weighted: Whether the neurons have the factor ``exp(varrho . <x,u>)``, as in ``approximate``.
        rho: The wavelet of ``"quadrature"`` and of the other methods that take the transform. The rest ignore it.

    Returns:
        A ``Study``, with a row for each network.

    Example:
        >>> disk = gm.PoincareBall(2)
        >>> study = gm.study(disk, lambda x: x[:, 0].abs(), widths=[8, 16], methods=["random"])
        >>> [row["neurons"] for row in study.rows], study.rates["tanh", "random"].law
        ([8, 16], 'algebraic')
    """
    if not isinstance(space, SymmetricSpace):
        require_symmetric(space)
    if not isinstance(norm, str) or norm.lower() not in NORMS:
        raise ValueError(f'norm must be "sup" or "l2", not {norm!r}')
    space = space._frozen()
    center, radius = space._center(center, device), positive("radius", radius)
    space._check_ball(center, radius)
    widths_of = _read_widths(widths, methods)
    named = _read_activations(activations)
    seeds = _read_seeds(seeds)
    weighted = truth("weighted", weighted)
    for method in widths_of:
        approximation.check_form(method, weighted)
    if rho is not None:
        if not any(map(takes_wavelet, widths_of)):
            users = ", ".join(filter(takes_wavelet, METHODS))
            raise ValueError(f"none of these methods has a use for rho; those that do are {users}")
        for activation in named.values():
            admissible_pairing(activation, rho, space.rank)
    path = None if resume is None else Path(resume)
    journal = Journal(path, ("fingerprint", *Case._fields), "error", "a study")
    if path is not None:
        # A file that cannot be written is refused before the first run.
        path.open("a").close()
    cases = [
        Case(name, method, width, seed)
        for name in named
        for method in widths_of
        for width in widths_of[method]
        for seed in (seeds[:1] if method in _DETERMINISTIC else seeds)
    ]

    records: dict[Case, Record | None] = dict.fromkeys(cases)
    with torch.no_grad(), progress_bar(progress) as report:
        ball = GeodesicBall(space, center, radius)
        runs = Runs(ball, f, landmarks, norm.lower(), QUADRATURE in widths_of, weighted, rho)
        fingerprints = {(name, method): runs.fingerprint(named[name], method) for name in named for method in widths_of}
        # The narrowest networks come first, so a method that refuses an activation does so before the long runs.
        in_order = sorted(cases, key=lambda case: (seeds.index(case.seed), widths_of[case.method].index(case.width)))
        for index, case in enumerate(in_order):
            report(f"{case.activation}, {case.method}, {case.width:,} neurons, seed {case.seed}", index / len(cases))
            run = {"fingerprint": fingerprints[case.activation, case.method], **case._asdict()}
            records[case] = journal.find(run)
            if records[case] is None and (measured := runs.measure(named[case.activation], *case[1:])):
                records[case] = journal.add(run | measured)

    rows = [{key: record[key] for key in record if key != "fingerprint"} for record in records.values() if record]
    _warn_of_rows(rows, [case for case, record in records.items() if record is None])
    return Study(rows)


def _warn_of_rows(rows: list[Row], too_narrow: list[Case]) -> None:
    """Warn of rows that are missing or uncertain."""
    if too_narrow:
        listed = "; ".join(f"{case.activation}, {case.method}, {case.width:,}" for case in too_narrow)
        message = f"even the coarsest quadrature is too large for these widths: {listed}"
        if not rows:
            raise ValueError(f"{message}. A quadrature needs thousands, or more on a larger ball")
        warnings.warn(f"{message}. They are left out; widths can be given for each method", stacklevel=3)
    shares = [row.get("uncertainty", 0) / row["error"] for row in rows if row["error"] > row["floor"]]
    if (share := max(shares, default=0)) > _UNCERTAIN * TOLERANCE:
        message = f"an L2 error has a standard error of {share:.0%}, since it lies in a small part of the ball"
        warnings.warn(message, ConvergenceWarning, stacklevel=3)


def _several(name: str, given: Any) -> list[Any]:
    """A list, of which one item may stand for itself."""
    given = given.tolist() if hasattr(given, "tolist") else given
    is_one = isinstance(given, str) or callable(given) or not isinstance(given, Iterable)
    if not (items := [given] if is_one else list(given)):
        raise ValueError(f"{name} is empty")
    return items


def _read_widths(widths: Any, methods: Any) -> dict[str, list[int]]:
    methods = _several("methods", methods)
    for method in methods:
        if not isinstance(method, str) or method not in METHODS:
            raise ValueError(f"each of methods must be one of {', '.join(METHODS)}, not {method!r}")
    if not isinstance(widths, Mapping):
        widths = dict.fromkeys(methods, _several("widths", widths))
    if set(widths) != set(methods):
        raise ValueError(f"widths has lists for {list(widths)}, but methods is {methods}; name the same in both")
    widths_of = {m: sorted({whole("each of widths", n, 1) for n in _several("widths", widths[m])}) for m in methods}
    for method, own in widths_of.items():
        if own[-1] > (widest := approximation.METHODS["ridgelet" if method == QUADRATURE else method].widest):
            raise ValueError(
                f"the width {own[-1]:,} is past the limit of {widest:,} for the method {method!r}; "
                "widths can be given for each method"
            )
    return widths_of


def _read_activations(given: Any) -> dict[str, Activation]:
    """By name. Different ones that share a name are numbered."""
    named: dict[str, Activation] = {}
    for activation in dict.fromkeys(map(built_in.get, _several("activations", given))):
        name, count = activation.name, 1
        while name in named:
            count += 1
            name = f"{activation.name} {count}"
        named[name] = activation
    return named


def _read_seeds(seeds: Any) -> list[int]:
    seeds = seeds.tolist() if hasattr(seeds, "tolist") else seeds
    seeds = _several("seeds", seeds) if isinstance(seeds, Iterable) else range(whole("seeds", seeds, 1))
    # The length of a huge range would overflow.
    if len(seeds[: _MOST_SEEDS + 1]) > _MOST_SEEDS:
        raise ValueError(f"seeds is limited to {_MOST_SEEDS:,}")
    return list(dict.fromkeys(whole("each of seeds", seed, 0) for seed in seeds))
