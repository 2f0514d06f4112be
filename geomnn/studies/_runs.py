"""One network of a study, and its row."""

import contextlib
import time
from functools import partial
from typing import Any

import torch

from .._numerics.blocks import blocks
from ..activations import Activation
from ..approximation import METHODS, Approximation, NoQuadratureError, approximate
from ..harmonic import EPSILON, Function, GeodesicBall, Scan, Target, checked_call
from ..nn import HorosphericalNetwork, QuadratureNetwork
from ..ridgelet import Reconstruction, Wavelet
from ._fingerprint import Fingerprint, software
from ._l2_norm import root_mean_square
from ._quadrature import Quadratures
from ._result import Row

QUADRATURE = "quadrature"

# Rounding shows below these multiples of epsilon: times the size of f, and times the sum of the |c|. Empirical.
_OF_SIZE, _OF_COEFFICIENTS = 200, 5
# Values of f in float32 are off by about this share of its size.
_SINGLE_PRECISION = 5e-7


def takes_wavelet(method: str) -> bool:
    return method == QUADRATURE or METHODS[method].transforms


class Runs:
    """Builds and measures the networks for one function, ball, norm, form of the neurons and wavelet."""

    def __init__(
        self,
        ball: GeodesicBall,
        f: Function | Target,
        landmarks: Any,
        norm: str,
        quadrature: bool,
        weighted: bool,
        rho: Wavelet | None,
    ) -> None:
        self._weighted = weighted
        self._rho = rho
        self._ball = ball
        self._norm = norm
        self._landmarks = ball.read_landmarks(landmarks)
        self._target = target = f if isinstance(f, Target) else Target(f)
        self._f = partial(checked_call, "f", target.f)

        space = ball.space
        facts = software(), type(space).__qualname__, space, ball.center, ball.center.device.type, ball.radius, norm
        inside = Fingerprint(*facts, weighted)
        scan = Scan(ball, inside.wrap(self._f))
        if len(self._landmarks):
            inside.add(self._landmarks, self._f(self._landmarks))
        self._inside = inside.close()
        values = torch.view_as_real(scan.values.to(torch.complex128))
        is_single = bool((values == values.float()).all())
        self._floor = (_SINGLE_PRECISION if is_single else _OF_SIZE * EPSILON) * scan.size

        if quadrature:
            # It alone depends on the values outside the ball, and on a known transform.
            outside = Fingerprint()
            recorded = Target(outside.wrap(target.f), target.transform and outside.wrap(target.transform))
            try:
                self._quadratures = Quadratures(ball, recorded, self._landmarks)
            except ValueError as error:
                raise ValueError(f'the method "{QUADRATURE}" cannot take this f or space: {error}') from error
            self._outside = outside.close()

    def fingerprint(self, activation: Activation, method: str) -> str:
        """It covers all that a row depends on, but for its method, its width and its seed."""
        # Dense near zero, out to about 27, and without zero itself, where a transform may have a pole.
        z = torch.linspace(-4, 4, 2001, dtype=torch.float64).sinh() + 1e-3
        fingerprint = Fingerprint(self._inside, method == QUADRATURE and self._outside, activation, activation(z))
        # A fitted network can have an activation without a transform.
        with contextlib.suppress(ValueError):
            fingerprint.add(activation.fourier(z[::100]))
        if self._rho is not None and takes_wavelet(method):
            fingerprint.add(self._rho, self._rho.fourier(self._rho._peak * z))
        return fingerprint.close()

    def measure(self, activation: Activation, method: str, width: int, seed: int) -> Row | None:
        """The measured columns of a row, or None if the method has no network so narrow."""
        started = time.perf_counter()
        result = self._build(activation, method, width, seed)
        if result is None:
            return None
        seconds, network = time.perf_counter() - started, result.network
        sum_abs_c = _sum_abs_c(network)
        floor = max(self._floor, _OF_COEFFICIENTS * EPSILON * sum_abs_c)
        error, uncertainty = result.error, None
        if self._norm == "l2":
            error, uncertainty = root_mean_square(self._ball, lambda x: network(x) - self._f(x), error, floor)
        return {
            "norm": self._norm,
            **({} if self._weighted else {"weighted": False}),
            "neurons": network.width,
            "error": error,
            **({"resolution": result.resolution} if uncertainty is None else {"uncertainty": uncertainty}),
            "floor": floor,
            "sum_abs_c": sum_abs_c,
            "seconds": seconds,
        }

    def _build(
        self, activation: Activation, method: str, width: int, seed: int
    ) -> Approximation | Reconstruction | None:
        if method == QUADRATURE:
            return self._quadratures.within(width, activation, self._rho)
        try:
            return approximate(
                self._ball.space,
                self._target,
                radius=self._ball.radius,
                center=self._ball.center,
                width=width,
                max_width=width,
                activation=activation,
                method=method,
                seed=seed,
                landmarks=self._landmarks,
                rho=self._rho if takes_wavelet(method) else None,
                weighted=self._weighted,
            )
        except NoQuadratureError:
            # The other methods sample from a quadrature whose size does not depend on the width.
            if method == "ridgelet":
                return None
            raise


def _sum_abs_c(network: HorosphericalNetwork | QuadratureNetwork) -> float:
    """A quadrature can have more neurons than fit in memory."""
    if isinstance(network, HorosphericalNetwork):
        return float(network.neurons()[3].abs().sum())
    count = len(network.u)
    parts = blocks(count, network.width // count, network.u.device)
    return sum(float(network.neurons(part)[3].abs().sum()) for part in parts)
