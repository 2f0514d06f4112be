"""Eager code as one operation of a compiled graph, for work that reads values on the host."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch._C import DispatchKey

# Under a dispatch mode, as in the first call of every compiled graph, torch switches these off inside an operation.
# Then ``conj()`` may do nothing, and autograd loses what is written into a view. Neither raises an error.
_EAGER_KEYS = (DispatchKey.Conjugate, DispatchKey.Negative, DispatchKey.ZeroTensor, DispatchKey.ADInplaceOrView)


@contextlib.contextmanager
def _eager_dispatch() -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        for key in _EAGER_KEYS:
            stack.enter_context(torch._C._SetExcludeDispatchKeyGuard(key, False))
        yield


def host_operation(name: str) -> Callable[[Callable[..., Any]], torch.library.CustomOpDef]:
    """A decorator that registers ``geomnn::name``. Tracers do not look into it, and CUDA graphs leave it out."""
    register = torch.library.custom_op(f"geomnn::{name}", mutates_args=(), tags=(torch.Tag.cudagraph_unsafe,))
    return lambda function: register(_eager_dispatch()(function))
