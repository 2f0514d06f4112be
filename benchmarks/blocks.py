"""One residual block, forward plus backward, against the direct form with the same weights."""

from collections.abc import Callable, Iterator

import torch
from torch import Tensor, nn

import geomnn as gm

from .growth import peak_megabytes
from .timing import least_seconds

HEADER = ("block, forward and backward", "direct ms", "geomnn ms", "ratio", "compiled ratio", "direct MB", "geomnn MB")

Block = Callable[[Tensor], Tensor]


def direct_horosphere_block(field: gm.nn.InducedField, x: Tensor, mix: Block = lambda features: features) -> Tensor:
    """Every point meets every boundary point in an ``n x k x d`` tensor, and autograd finds the field."""
    omega = nn.functional.normalize(field.features.normals, dim=-1)
    gap = 1 - (x**2).sum(-1, keepdim=True)
    features = torch.log(((x[:, None] - omega) ** 2).sum(-1) / gap) + field.features.bias
    (covector,) = torch.autograd.grad(features, x, field.net(mix(features)), create_graph=True)
    v = gap**2 / 4 * covector
    length = v.norm(dim=-1, keepdim=True).clamp(min=1e-15)
    y = torch.tanh(length / gap) * v / length
    overlap, square = 2 * (x * y).sum(-1, keepdim=True), (y**2).sum(-1, keepdim=True)
    return ((1 + overlap + square) * x + gap * y) / (1 + overlap + (1 - gap) * square)


def through_eigh(matrix: Tensor, function: Callable[[Tensor], Tensor]) -> Tensor:
    values, vectors = torch.linalg.eigh(matrix)
    return vectors @ torch.diag_embed(function(values)) @ vectors.mT


def direct_spectral_block(field: gm.nn.SpectralField, x: Tensor) -> Tensor:
    """The spectrum, the square root, its inverse and the exponential each take their own ``eigh``."""
    v = field.frame @ torch.diag_embed(field.net(torch.linalg.eigvalsh(x).flip(-1))) @ field.frame.T
    root, inverse_root = through_eigh(x, torch.sqrt), through_eigh(x, torch.rsqrt)
    return root @ through_eigh(inverse_root @ v @ inverse_root, torch.exp) @ root


def _row(name: str, field: nn.Module, direct: Block, x: Tensor) -> tuple[str, ...]:
    x, weights = x.requires_grad_(), torch.rand_like(x)
    torch.testing.assert_close(field.step(x), direct(x), rtol=1e-4, atol=1e-5)
    torch.compiler.reset()
    blocks = (direct, field.step, torch.compile(field.step, fullgraph=True))
    works = [lambda b=block: torch.autograd.grad(b(x), [x, *field.parameters()], weights) for block in blocks]
    seconds = torch.tensor([[least_seconds(work, x.device, 2) for work in works] for _ in range(6)]).amin(0)
    slow, ours, compiled = (1e3 * seconds).tolist()
    memory = (f"{peak_megabytes(work, x.device):.0f}" for work in works[:2])
    return name, f"{slow:.3g}", f"{ours:.3g}", f"{slow / ours:.1f}", f"{slow / compiled:.1f}", *memory


def rows(device: torch.device) -> Iterator[tuple[str, ...]]:
    torch.manual_seed(0)
    ball = gm.PoincareBall(16)
    field = gm.nn.InducedField(gm.nn.Horospheres(ball, 250), hidden=16).to(device)
    for count in (3188, 20_000):
        x = ball.sample(count, radius=2, dtype=torch.float32, device=device)
        name = f"horospheres, N = {count:,}, d = 16, k = 250, float32"
        yield _row(name, field, lambda x: direct_horosphere_block(field, x), x)
    for n in (20, 50):
        spectral = gm.nn.SpectralField(gm.SPD(n), nn.Sequential(nn.Linear(n, n), nn.Tanh())).double().to(device)
        frames = torch.randn(256, n, 4 * n, dtype=torch.float64, device=device)
        name, x = f"spectral, SPD({n}), batch 256, float64", frames @ frames.mT / (4 * n)
        yield _row(name, spectral, lambda x, spectral=spectral: direct_spectral_block(spectral, x), x)
