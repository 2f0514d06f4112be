"""Forward plus backward on Hermitian matrices and Siegel's space, beside pyriemann and geoopt."""

from collections.abc import Iterator

import torch

from .manifolds import HEADER, Task, table

__all__ = ["HEADER", "rows"]


def tasks(generator: torch.Generator) -> Iterator[Task]:
    """Sample covariances of four times as many frames as channels. On Siegel's space they are the imaginary parts."""
    for kind, name, n, count in (
        ("hpd", "HPD", 8, 4096),
        ("siegel", "Siegel", 2, 20_000),
        ("siegel", "Siegel", 8, 2048),
    ):
        frames = torch.randn(2, count, n, 4 * n, dtype=torch.complex128, generator=generator)
        matrices = frames @ frames.mH / (4 * n)
        if kind == "siegel":
            shift = frames[..., :n].real
            matrices = torch.complex((shift + shift.mT) / (2 * n**0.5), matrices.real)
        x, y = torch.view_as_real(matrices)
        for operation, second in (("dist", y), ("exp", (y - x) / 10)):
            yield Task(f"{name}({n}) {operation}, batch {count:,}, float64", kind, operation, (x, second))


def rows(device: torch.device) -> Iterator[tuple[str, ...]]:
    return table(list(tasks(torch.Generator().manual_seed(0))), device)
