"""``reconstruct`` at a given width, where it usually takes a tolerance."""

import math
import warnings

from torch import Tensor

from .._util.arguments import ConvergenceWarning
from ..activations import Activation
from ..harmonic import ERROR_SOURCES, Function, GeodesicBall, Target, helgason_transform
from ..ridgelet import (
    Nodes,
    Planner,
    Reconstruction,
    Wavelet,
    admissible_pairing,
    default_wavelet,
    reconstruct,
    require_true_transform,
)

# The coarsest grid aims at this share of the size of f. The bisection then ends within a twentieth of a digit.
_COARSEST, _BISECTIONS = 0.5, 8


class Quadratures:
    """Plans every grid from one survey of the spectrum of ``f``."""

    def __init__(self, ball: GeodesicBall, f: Function | Target, landmarks: Tensor) -> None:
        self._ball = ball
        self._f = f
        self._landmarks = landmarks
        fhat = helgason_transform(
            ball.space, f, center=ball.center, radius=ball.radius, landmarks=landmarks, verify=False
        )
        self._spectrum = fhat._spectrum
        self._finest = fhat._accuracy

    def within(self, width: int, activation: Activation, rho: Wavelet | None) -> Reconstruction | None:
        """The network on the finest planned grid with at most ``width`` neurons, or None if there is none."""
        ball, space = self._ball, self._ball.space
        rho = default_wavelet(activation, space.rank) if rho is None else rho
        pairing = admissible_pairing(activation, rho, space.rank)
        require_true_transform(activation, rho)
        planner = Planner(self._spectrum, activation, rho, pairing, ball.center, ball.radius)

        def fits(accuracy: float) -> bool:
            """The boundary points are counted first, since planning a grid far too large is itself expensive."""
            if space.boundary.rule_size(math.ceil(planner.boundary(accuracy))) > width:
                return False
            return Nodes(space, planner.grid(accuracy), activation, ball.center, folded=True).width <= width

        fine = self._finest
        coarse = max(_COARSEST * self._spectrum.support.size, fine)
        if not fits(coarse):
            return None
        for _ in range(_BISECTIONS):
            middle = math.sqrt(fine) * math.sqrt(coarse)
            fine, coarse = (fine, middle) if fits(middle) else (middle, coarse)
        # The tolerance only sets the accuracy of the coefficients, so missing it means nothing.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return reconstruct(
                space,
                self._f,
                center=ball.center,
                tol=ERROR_SOURCES * coarse,
                activation=activation,
                rho=rho,
                grid=planner.grid(coarse),
                max_width=width,
                landmarks=self._landmarks,
            )
