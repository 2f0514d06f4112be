"""Refusing to convert a network to a dtype whose range is too small for its weights."""

from collections.abc import Callable, Iterable

import torch
from torch import Tensor


def check_range(convert: Callable[[Tensor], Tensor], coefficients: Iterable[Tensor], others: Iterable[Tensor]) -> None:
    """Raise a ValueError if ``convert``, the function of ``Module._apply``, would lose the network's values.

    The ``coefficients`` are added up, so their sum must fit. If the largest is a normal number, any that underflow
    lose less than its rounding error. Each of the ``others`` need only stay finite.
    """
    coefficients = [tensor.detach() for tensor in coefficients]
    source = coefficients[0]
    dtype = convert(source.new_empty(0)).dtype
    if source.is_meta or not dtype.is_floating_point:
        return
    limits = torch.finfo(dtype)
    if limits.max >= torch.finfo(source.dtype).max:
        return
    largest = max(float(tensor.abs().max()) for tensor in coefficients)
    total = sum(float(torch.linalg.vector_norm(tensor, 1, dtype=torch.float64)) for tensor in coefficients)
    size = max([total, *(float(tensor.detach().abs().max()) for tensor in others)])
    if size > limits.max:
        cause = f"its weights reach {size:.1e}, and {dtype} ends at {limits.max:.1e}"
    elif 0 < largest < limits.tiny:
        cause = f"its coefficients are at most {largest:.1e}, and {dtype} loses digits below {limits.tiny:.1e}"
    else:
        return
    raise ValueError(
        f"cannot convert the network to {dtype}: {cause}. Keep it in {source.dtype}, "
        "or build it for f divided by its typical size, and multiply its output by that"
    )
