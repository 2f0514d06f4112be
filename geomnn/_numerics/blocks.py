"""Splitting work so that memory stays bounded."""

from collections.abc import Iterator

import torch

# Numbers in one temporary: small enough for a processor's cache, large enough to fill an accelerator.
_CPU_BLOCK = 1 << 19
_ACCELERATOR_BLOCK = 1 << 23
_WIDE_ACCELERATOR_BLOCK = 1 << 25

Scratch = tuple[torch.Tensor | None, torch.Tensor | None]
"""Two arrays for a block to write its results into, unless autograd has to keep those."""


def blocks(count: int, cost: int, device: torch.device, *, wide: bool = False) -> Iterator[slice]:
    """Slices of nearly equal length that cover ``range(count)``, where each item needs ``cost`` numbers.

    On an accelerator ``wide`` blocks are larger. They suit a loop whose ``cost`` counts all its temporaries together.
    """
    budget = _CPU_BLOCK if device.type == "cpu" else _WIDE_ACCELERATOR_BLOCK if wide else _ACCELERATOR_BLOCK
    parts = -(-count // max(1, budget // max(1, cost)))
    for part in range(parts):
        yield slice(part * count // parts, (part + 1) * count // parts)


def tiles(
    rows: int, columns: int, cost: int, device: torch.device, *, wide: bool = False
) -> Iterator[tuple[slice, slice]]:
    """Blocks that cover a table whose entries need ``cost`` numbers each. Rows are kept whole where they fit."""
    for across in blocks(columns, cost, device, wide=wide):
        for down in blocks(rows, cost * (across.stop - across.start), device, wide=wide):
            yield down, across
