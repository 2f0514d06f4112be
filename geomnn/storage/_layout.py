"""What safetensors does not keep of a tensor: whether it is trained, and its strides, on which rounding depends."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn


def layout_of(tensor: Tensor) -> dict[str, Any]:
    layout: dict[str, Any] = {"parameter": isinstance(tensor, nn.Parameter), "requires_grad": tensor.requires_grad}
    if not tensor.is_contiguous():
        compact = _is_compact(tensor.shape, tensor.stride())
        layout["strides"] = list((tensor if compact else torch.empty_like(tensor)).stride())
    return layout


def with_layout(values: Tensor, layout: dict[str, Any]) -> Tensor:
    if "strides" in layout:
        if not _is_compact(values.shape, layout["strides"]):
            raise ValueError(f"the strides {layout['strides']} do not suit the shape {tuple(values.shape)}")
        distinct = tuple(slice(None if stride else 1) for stride in layout["strides"])
        strided = values.new_empty_strided(values.shape, layout["strides"])
        strided[distinct].copy_(values[distinct])
        values = strided
    tensor = nn.Parameter(values, requires_grad=False) if layout["parameter"] else values
    return tensor.requires_grad_(layout["requires_grad"])


def _is_compact(shape: torch.Size, strides: Sequence[int]) -> bool:
    """Whether entries share a place only along expanded axes, and the gaps between them take modest room."""
    span = 1
    for stride, size in sorted(zip(strides, shape, strict=True)):
        if stride < 0 or (size > 1 and 0 < stride < span):
            return False
        span += stride * (size - 1)
    return span <= 16 * shape.numel() + 1024
