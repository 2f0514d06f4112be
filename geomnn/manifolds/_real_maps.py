"""The entry to every map of a built-in manifold, which reads arrays as tensors and refuses complex numbers."""

import functools
import inspect
from collections.abc import Callable, Iterable
from typing import Any

from torch import Tensor

from .._util.arguments import as_tensor, is_complex

# The number of points and vectors that each map takes, as its first arguments. The methods that also check shapes, such
# as cdist and mean, read their arguments themselves.
MAPS = {
    "amplitude": 1,
    "centered_chart": 4,
    "chart_radial_coordinates": 2,
    "composite_distance": 2,
    "congruence": 2,
    "dist": 2,
    "exp": 2,
    "heat_kernel": 3,
    "horospherical_chart": 3,
    "horospherical_density": 1,
    "inner": 3,
    "log": 2,
    "mobius_add": 2,
    "normal_point": 2,
    "project_tangent": 2,
    "radial_coordinates": 1,
    "riemannian_gradient": 2,
    "section": 2,
    "section_position": 2,
    "sqdist": 2,
    "to_ball": 1,
    "to_hyperboloid": 1,
    "translate": 2,
    "translate_boundary": 2,
    "transport": 3,
}


def guard_maps(manifold_class: type, names: Iterable[str] = MAPS) -> None:
    """Make the maps that this class itself defines take real tensors only."""
    for name in names:
        if inspect.isfunction(method := vars(manifold_class).get(name)):
            setattr(manifold_class, name, _taking_real_tensors(method, MAPS[name]))


def _taking_real_tensors(method: Callable[..., Any], count: int) -> Callable[..., Any]:
    """It looks at types and dtypes alone, so no device waits and nothing enters a compiled graph."""
    names = tuple(inspect.signature(method).parameters)[1 : count + 1]

    def checked(self: Any, *arguments: Any, **options: Any) -> Any:
        for value in (*arguments, *options.values()):
            if not isinstance(value, Tensor) or value.is_complex():
                arguments, options = _read(names, arguments, options)
                break
        return method(self, *arguments, **options)

    # torch.compile allows only a few compilations for each code object, so each map needs its own.
    checked.__code__ = checked.__code__.replace(co_name=getattr(method, "__qualname__", "checked"))
    return functools.wraps(method)(checked)


def _read(
    names: tuple[str, ...], arguments: tuple[Any, ...], options: dict[str, Any]
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """The arguments, with the named arrays as tensors on the device of the first tensor. Plain numbers stay."""
    devices = [value.device for value in (*arguments, *options.values()) if isinstance(value, Tensor)]

    def read(name: str, value: Any) -> Any:
        is_array = isinstance(value, list | tuple) or (hasattr(value, "__array__") and not isinstance(value, Tensor))
        if is_array or is_complex(value):
            return as_tensor(value, devices[0] if devices else None, name=name)
        return value

    leading = [read(name, value) for name, value in zip(names, arguments, strict=False)]
    options = {name: read(name, value) if name in names else value for name, value in options.items()}
    return (*leading, *arguments[len(names) :]), options
