"""Operations with a hand-written backward pass, which still differentiate to any order."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.autograd import forward_ad


def is_transformed(*tensors: Tensor) -> bool:
    """Whether a transform of ``torch.func``, or forward-mode differentiation, is at work."""
    if torch._C._are_functorch_transforms_active():
        return True
    return not torch.compiler.is_compiling() and any(forward_ad.unpack_dual(t).tangent is not None for t in tensors)


def is_traced(*tensors: Tensor) -> bool:
    """Whether the code must not branch on the values of tensors."""
    return torch.compiler.is_compiling() or is_transformed(*tensors)


def is_differentiated(*tensors: Tensor) -> bool:
    """Whether anything may ask for a derivative with respect to these tensors."""
    return (torch.is_grad_enabled() and any(t.requires_grad for t in tensors)) or is_transformed(*tensors)


def may_hold(condition: Tensor) -> bool:
    """False only where it costs nothing to see that a guard, and its passes over the data, can be left out."""
    return not condition.is_cpu or torch.compiler.is_compiling() or bool(condition.any())


def vjp(function: Callable[[Tensor], Tensor], x: Tensor) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
    """The value and the transposed Jacobian, in inference mode too, where torch's own would give zeros."""
    if torch.compiler.is_compiling() or not torch.is_inference_mode_enabled():
        value, pull_back = torch.func.vjp(function, x)[:2]
        return value, lambda gradient: pull_back(gradient)[0]

    with torch.inference_mode(False), torch.no_grad():
        value, inner = vjp(function, x.clone())

    def outer(gradient: Tensor) -> Tensor:
        with torch.inference_mode(False), torch.no_grad():
            return inner(gradient.clone())

    return value, outer


def full_precision(like: Tensor) -> contextlib.AbstractContextManager[Any]:
    """A context in which autocast leaves matrix products alone."""
    return contextlib.nullcontext() if like.is_meta else torch.autocast(like.device.type, enabled=False)


def point_dtype(like: Tensor) -> torch.dtype:
    """The dtype of points that are made from ``like``: its own, but under autocast float32 at least."""
    is_cast = not like.is_meta and torch.is_autocast_enabled(like.device.type)
    return torch.promote_types(like.dtype, torch.float32) if is_cast else like.dtype


def batch_first(info: Any, axes: Sequence[int | None], tensors: Sequence[Tensor]) -> list[Tensor]:
    """The arguments of a rule for vmap, each with the mapped axis first."""
    return [
        tensor.expand(info.batch_size, *tensor.shape) if axis is None else tensor.movedim(axis, 0)
        for tensor, axis in zip(tensors, axes, strict=True)
    ]


def widen(tensor: Tensor, ndim: int) -> Tensor:
    """With new axes after the first, so that the others broadcast as they did without it."""
    return tensor.reshape(len(tensor), *[1] * (ndim - tensor.ndim), *tensor.shape[1:])


@contextlib.contextmanager
def nested_forward_mode(ctx: Any) -> Iterator[list[Tensor]]:
    """The saved tensors, for a ``jvp`` that an outer forward mode can differentiate. By default it would see zero."""
    with forward_ad._set_fwd_grad_enabled(True):
        yield [forward_ad.unpack_dual(tensor).primal for tensor in ctx.saved_tensors]


class Kernel(NamedTuple):
    """One function of tensors, written twice. Each part takes the same constants, as keywords.

    Attributes:
        formula: Ordinary torch code. It serves ``torch.func``, forward mode and derivatives past the first.
        forward: Returns the value and what ``backward`` needs, apart from the inputs.
        backward: From the output's gradient, the inputs and those tensors, to the inputs' gradients. A gradient may
            keep axes along which its input was broadcast. The gradients of any constants that are tensors come last.
    """

    formula: Callable[..., Tensor]
    forward: Callable[..., tuple[Tensor, Sequence[Tensor]]]
    backward: Callable[..., tuple[Tensor, ...]]

    def __call__(self, *inputs: Tensor, **constants: Any) -> Tensor:
        names = [name for name, constant in constants.items() if isinstance(constant, Tensor)]
        tensors = [*inputs, *[constants[name] for name in names]]
        if is_transformed(*tensors):
            return self.formula(*inputs, **constants)
        if not is_differentiated(*tensors):
            return self.forward(*inputs, **constants)[0]
        signature = _Signature(len(inputs), names, {name: constants[name] for name in constants if name not in names})
        # The compiler refuses an input that is passed twice. In eager mode aliases would keep autograd from summing
        # gradients in place.
        return _Fused.apply(self, signature, *(_aliases(tensors) if torch.compiler.is_compiling() else tensors))


class _Signature(NamedTuple):
    """Autograd sees only positional tensors. These are the inputs, and then the constants with these ``names``."""

    inputs: int
    names: list[str]
    others: dict[str, Any]

    def call(self, function: Callable[..., Any], tensors: Sequence[Tensor], *saved: Tensor) -> Any:
        named = dict(zip(self.names, tensors[self.inputs :], strict=True))
        return function(*tensors[: self.inputs], *saved, **named, **self.others)


def _aliases(tensors: Sequence[Tensor]) -> list[Tensor]:
    return [tensor.view_as(tensor) for tensor in tensors]


class _Fused(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, kernel: Kernel, signature: _Signature, *inputs: Tensor) -> Tensor:
        value, saved = signature.call(kernel.forward, inputs)
        ctx.kernel, ctx.signature, ctx.count = kernel, signature, len(inputs)
        ctx.save_for_backward(*inputs, *saved)
        # Compiled, torch 2.11 silently gives zero gradients if the result is the same tensor as an intermediate one,
        # as it is after an in-place operation or a conversion that changes nothing (pytorch/pytorch#180642). The
        # compiler removes the copy from its kernels.
        return value.clone() if torch.compiler.is_compiling() else value

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        saved = ctx.saved_tensors
        inputs = saved[: ctx.count]
        if torch.compiler.is_compiling() or not (torch.is_grad_enabled() or _is_batched(gradient)):
            # The compiler traces a backward pass under the autocast that surrounded the whole forward pass.
            with full_precision(gradient):
                gradients = ctx.signature.call(partial(ctx.kernel.backward, gradient), inputs, *saved[ctx.count :])
            return None, None, *[part.sum_to_size(tensor.shape) for part, tensor in zip(gradients, inputs, strict=True)]
        with torch.enable_grad():
            # An input that is passed twice, or made from another, needs a gradient of its own.
            inputs = _aliases(inputs)
            value = ctx.signature.call(ctx.kernel.formula, inputs)
        wanted = [tensor for tensor in inputs if tensor.requires_grad]
        parts = iter(torch.autograd.grad(value, wanted, gradient, create_graph=torch.is_grad_enabled()))
        return None, None, *[next(parts) if tensor.requires_grad else None for tensor in inputs]


def _is_batched(gradient: Tensor) -> bool:
    """A vectorised Jacobian sends many gradients at once, which in-place arithmetic cannot take."""
    return is_transformed(gradient) or torch._C._functorch.is_legacy_batchedtensor(gradient)


def _product_formula(rows: Tensor, matrix: Tensor) -> Tensor:
    with full_precision(rows):
        return rows @ matrix


def _product_backward(gradient: Tensor, rows: Tensor, matrix: Tensor) -> tuple[Tensor, Tensor]:
    return gradient @ matrix.T, rows.reshape(-1, len(matrix)).T @ gradient.reshape(-1, matrix.shape[1])


_product = Kernel(_product_formula, lambda *inputs: (_product_formula(*inputs), ()), _product_backward)


def full_product(rows: Tensor, matrix: Tensor) -> Tensor:
    """``(..., k) @ (k, n)``. Autocast lowers neither it nor, under the compiler, its gradients."""
    return _product(rows, matrix) if torch.compiler.is_compiling() else _product_formula(rows, matrix)
