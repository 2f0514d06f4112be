"""Activations, each with its Fourier transform ``sigma#(w) = int sigma(z) exp(-i w z) dz``."""

import copy
import functools
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from ._numerics.fourier import NoTransformError, Transform, shape_of
from ._util.arguments import as_tensor, whole

__all__ = ["NAMES", "Activation", "get"]

Sigma = Callable[[Tensor], Tensor]

# By this frequency the transform of a smooth activation has underflowed, or is lost in rounding (empirical).
_PAST_SMOOTH = 2.0**14


@dataclass(frozen=True)
class Activation:
    """An activation function ``sigma``, with the Fourier transform that the ridgelet transform needs.

    The transform is ``sigma#(w) = int sigma(z) exp(-i w z) dz``. Give it here if you know it in closed form;
    ``Activation.from_function`` finds every attribute from ``sigma`` alone.

    Attributes:
        function: ``sigma``, elementwise on tensors.
        fourier: ``sigma#`` away from zero, elementwise on tensors. Terms supported at zero belong to polynomials,
            which no admissible wavelet sees.
        pole_order: The ``k`` in ``|sigma#(w)| ~ |w|^-k`` near zero. Far out on either side, ``sigma`` tends to a
            polynomial of degree below ``k``.
        parity: ``"even"`` or ``"odd"``: the parity of ``sigma`` up to a polynomial, which a wavelet must share. None if
            it has neither; a wavelet then sees the part of ``sigma`` that has its own parity.
        name: Its name in tables and messages.

    Example:
        >>> cauchy = gm.Activation(lambda z: 1 / (1 + z**2), lambda w: torch.pi * torch.exp(-w.abs()), 0, "even")
        >>> cauchy(torch.tensor([0.0, 1.0, 2.0]))
        tensor([1.0000, 0.5000, 0.2000])
    """

    function: Callable[[Tensor], Tensor] = field(repr=False)
    fourier: Callable[[Tensor], Tensor] = field(repr=False)
    pole_order: int
    parity: str | None
    name: str = "custom"

    def __post_init__(self) -> None:
        whole("pole_order", self.pole_order, 0)
        if self.parity not in ("even", "odd", None):
            raise ValueError(f'parity must be "even" or "odd", or None for neither, not {self.parity!r}')

    @classmethod
    def from_function(cls, sigma: Sigma, *, name: str | None = None) -> "Activation":
        """The activation ``sigma``, with its growth, parity and Fourier transform found from its values.

        The transform is computed when it is first needed, to about 1e-14 of its size. ``sigma`` may have kinks and
        jumps, and may grow like a polynomial. One that oscillates for ever or grows faster, such as ``sin`` or ``exp``,
        has no such transform, and serves only networks that are fitted or trained.

        Args:
            sigma: A real elementwise function of tensors. A module is copied, and the copy's weights stay fixed.
                Torch's own form of a built-in activation, such as ``torch.tanh`` or ``nn.GELU()``, gives that one.
            name: Its name in tables and messages; by default the function's own name.

        Returns:
            An ``Activation``.

        Raises:
            ValueError: If ``sigma`` is a polynomial, or is not a finite elementwise function.

        Example:
            >>> mish = gm.Activation.from_function(torch.nn.functional.mish)
            >>> mish
            Activation(pole_order=2, parity=None, name='mish')
        """
        if isinstance(sigma, type):
            raise TypeError(f"the activation must be an instance, not a class; pass {sigma.__name__}()")
        if not callable(sigma):
            raise TypeError(f"sigma must be a function of tensors, not {sigma!r}")
        function: Sigma = _FixedModule(sigma) if isinstance(sigma, nn.Module) else sigma
        if name is None and (built_in := _built_in_form(function)) is not None:
            return built_in
        if name is None:
            name = getattr(sigma, "__name__", type(sigma).__name__ if isinstance(sigma, nn.Module) else "")
            name = name if name.isidentifier() else "custom"
        if _elementwise_dtype(function, name) != torch.float64:
            function = functools.partial(_in_dtype_of_argument, function)
        transform = found_transform(function, name)
        if transform.shape.parity == "polynomial":
            raise ValueError(
                f"the activation {name} is a polynomial: it is not admissible with any wavelet, as ((sigma,rho)) is "
                "zero, and its networks are not universal"
            )
        return cls(function, transform, transform.shape.order or 0, transform.shape.parity, name)

    def __call__(self, z: Tensor) -> Tensor:
        """Compute ``sigma(z)`` for each entry of ``z``."""
        return self.function(as_tensor(z))

    @property
    def homogeneous(self) -> bool:
        """Whether ``sigma(t z) = t^(k-1) sigma(z)`` for ``t > 0``, as for ReLU and the step."""
        z = torch.logspace(-6, 6, 25, dtype=torch.float64)
        z = torch.cat([z, -z])
        degree = self.pole_order - 1
        return degree >= 0 and torch.allclose(self(z), z.abs() ** degree * self(z.sign()), rtol=1e-13, atol=0)

    @property
    def _is_built_in(self) -> bool:
        """A user's own activation may have the name of a built-in one."""
        return self == _BUILT_IN.get(self.name)

    @property
    def _has_kink(self) -> bool:
        """Whether its transform falls only like a power, as it does if ``sigma`` or a low derivative jumps."""
        w = _PAST_SMOOTH * torch.logspace(0, 1, 32, dtype=torch.float64, device="cpu")
        try:
            size = self.fourier(w).abs()
        except NoTransformError:
            return False
        return bool(0 < size[16:].max() < size[:16].max())


class _FixedModule:
    """A copy of a module, as a plain function that computes in the dtype and on the device of its argument."""

    def __init__(self, module: nn.Module) -> None:
        self.module = copy.deepcopy(module).cpu().eval().requires_grad_(False)
        self.weights = dict([*self.module.named_parameters(), *self.module.named_buffers()])
        for part in self.module.modules():
            if getattr(part, "inplace", None) is True:
                vars(part)["inplace"] = False

    def __call__(self, z: Tensor) -> Tensor:
        if not self.weights:
            return self.module(z)
        weights = {key: part.to(z if part.is_floating_point() else z.device) for key, part in self.weights.items()}
        return torch.func.functional_call(self.module, weights, (z,))


class _OnVectors:
    """``sigma`` as the numerical transform calls it: outside any graph, and on a copy."""

    def __init__(self, sigma: Sigma) -> None:
        self.sigma = sigma

    def __call__(self, z: Tensor) -> Tensor:
        with torch.no_grad():
            return self.sigma(z.clone()).to(z)


def found_transform(sigma: Sigma, name: str) -> Transform:
    """The transform that the values of ``sigma`` give."""
    try:
        return Transform(_OnVectors(sigma), shape_of(_OnVectors(sigma)))
    except ValueError as error:
        raise ValueError(f"the activation {name} {error}") from error


def _in_dtype_of_argument(sigma: Sigma, z: Tensor) -> Tensor:
    return sigma(z).to(z.dtype)


def _elementwise_dtype(sigma: Sigma, name: str) -> torch.dtype:
    """The dtype of its values for a float64 argument. A function that is not real and elementwise is refused."""
    z = torch.linspace(-2.9, 3.7, 12, dtype=torch.float64, device="cpu").view(3, 4)
    given = z.clone()
    try:
        with torch.no_grad():
            values, first_column = sigma(given), sigma(z[:, 0].clone())
    except (TypeError, ValueError, RuntimeError, IndexError) as error:
        error.add_note(f"the activation {name} must work elementwise on float64 tensors of any shape")
        raise
    if not (isinstance(values, Tensor) and values.is_floating_point()):
        kind = values.dtype if isinstance(values, Tensor) else type(values).__name__
        raise ValueError(f"the activation {name} must return a real floating tensor, not {kind}")
    if not torch.equal(given, z):
        raise ValueError(f"the activation {name} overwrites its argument; use a form that is not in place")
    is_alike = values.shape == z.shape and first_column.shape == z[:, 0].shape
    if not (is_alike and torch.allclose(values[:, 0], first_column, equal_nan=True)):
        raise ValueError(f"the activation {name} must act on each entry by itself, and draw no random numbers")
    return values.dtype


def _gaussian(z: Tensor) -> Tensor:
    return torch.exp(-0.5 * z * z)


def _gaussian_fourier(w: Tensor) -> Tensor:
    return math.sqrt(2 * math.pi) * _gaussian(w)


def _tanh_fourier(w: Tensor) -> Tensor:
    return -1j * (math.pi / torch.sinh(math.pi * w / 2))


def _sigmoid_fourier(w: Tensor) -> Tensor:
    return -1j * (math.pi / torch.sinh(math.pi * w))


def _softplus(z: Tensor) -> Tensor:
    """Torch's own softplus turns linear at 20, which is wrong by 2e-9."""
    return functional.softplus(z, threshold=40)


def _softplus_fourier(w: Tensor) -> Tensor:
    return -math.pi / (w * torch.sinh(math.pi * w))


def _relu_fourier(w: Tensor) -> Tensor:
    return -1 / w**2


def _step(z: Tensor) -> Tensor:
    return (z > 0).to(z.dtype)


def _step_fourier(w: Tensor) -> Tensor:
    return -1j * (1 / w)


def _gelu_fourier(w: Tensor) -> Tensor:
    return -(1 + 1 / w**2) * _gaussian(w)


def _silu_fourier(w: Tensor) -> Tensor:
    return -(math.pi**2) / (torch.sinh(math.pi * w) * torch.tanh(math.pi * w))


def _elu_fourier(w: Tensor) -> Tensor:
    return -(1 + 1j * w) / (w**2 * (1 + w**2))


def _erf_fourier(w: Tensor) -> Tensor:
    return -2j * (torch.exp(-(w**2) / 4) / w)


_BUILT_IN = {
    activation.name: activation
    for activation in (
        Activation(_gaussian, _gaussian_fourier, 0, "even", "gaussian"),
        Activation(torch.tanh, _tanh_fourier, 1, "odd", "tanh"),
        Activation(torch.sigmoid, _sigmoid_fourier, 1, "odd", "sigmoid"),
        Activation(_softplus, _softplus_fourier, 2, "even", "softplus"),
        Activation(torch.relu, _relu_fourier, 2, "even", "relu"),
        Activation(_step, _step_fourier, 1, "odd", "step"),
        Activation(functional.gelu, _gelu_fourier, 2, "even", "gelu"),
        Activation(functional.silu, _silu_fourier, 2, "even", "silu"),
        Activation(functional.elu, _elu_fourier, 2, None, "elu"),
        Activation(torch.erf, _erf_fourier, 1, "odd", "erf"),
    )
}

NAMES = tuple(_BUILT_IN)

# Torch's other names for them. A module counts only with its default arguments, apart from inplace.
_TORCH_FORMS: dict[str, tuple[Any, ...]] = {
    "tanh": (functional.tanh, nn.Tanh),
    "sigmoid": (functional.sigmoid, torch.special.expit, nn.Sigmoid),
    "softplus": (functional.softplus, nn.Softplus),
    "relu": (functional.relu, nn.ReLU),
    "gelu": (nn.GELU,),
    "silu": (nn.SiLU,),
    "elu": (nn.ELU,),
    "erf": (torch.special.erf,),
}


def _built_in_form(function: Sigma) -> Activation | None:
    sigma: Any = function.module if isinstance(function, _FixedModule) else function
    for name, activation in _BUILT_IN.items():
        for form in (activation.function, *_TORCH_FORMS.get(name, ())):
            if sigma is form or (type(sigma) is form and repr(sigma) == repr(form())):
                return activation
    return None


def get(activation: str | Activation | Sigma) -> Activation:
    """Turn a name or a function into an ``Activation``, as every ``activation=`` argument does.

    Args:
        activation: A built-in name: ``"gaussian"``, ``"tanh"``, ``"sigmoid"``, ``"softplus"``, ``"relu"``, ``"step"``,
            ``"gelu"``, ``"silu"``, ``"elu"`` or ``"erf"``, which ``geomnn.activations.NAMES`` lists. Or an elementwise
            function of tensors, which goes to ``Activation.from_function``. Or an ``Activation``, which is returned as
            it is.

    Returns:
        An ``Activation``.

    Example:
        >>> relu = gm.activations.get("relu")
        >>> relu.fourier(torch.tensor([1.0, 2.0]))  # -1 / w^2
        tensor([-1.0000, -0.2500])
        >>> gm.activations.get(torch.nn.ReLU()) is relu
        True
    """
    if isinstance(activation, Activation):
        return activation
    if callable(activation):
        return Activation.from_function(activation)
    if not isinstance(activation, str) or activation not in NAMES:
        raise ValueError(f"activation must be one of {', '.join(NAMES)}, or a function of tensors, not {activation!r}")
    return _BUILT_IN[activation]
