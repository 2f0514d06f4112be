"""An epoch of the paper's graph model, against the direct autograd block and against its compiled self."""

import functools
from collections.abc import Callable, Iterator

import torch
from torch import Tensor, nn

import geomnn as gm
from geomnn.training import GraphModel

from .blocks import direct_horosphere_block
from .timing import least_seconds

HEADER = ("epoch with Adam, float32", "direct ms", "geomnn ms", "ratio", "compiled ratio")

# Airport's sizes. The time does not depend on the values.
_NODES, _EDGES, _FEATURES, _CLASSES = 3188, 18631, 11, 4
_PAPERS = GraphModel(dim=8, powers=(2, 2, 2), count=250, hidden=16, slope=0.5)


def _direct(model: gm.nn.Chain, x: Tensor, adjacency: Tensor) -> Tensor:
    """The same weights. Each block multiplies all its features twice by a sparse matrix."""
    _, entry, blocks, decoder = model
    x = entry(x)
    for field in blocks.fields:
        x = direct_horosphere_block(field, x, lambda features: adjacency @ (adjacency @ features))
    return decoder(x)


def _adjacency(edges: Tensor) -> Tensor:
    loops = torch.arange(_NODES, device=edges.device).expand(2, -1)
    pairs = torch.cat([edges, edges.flip(0), loops], 1).unique(dim=1)
    return torch.sparse_coo_tensor(pairs, 1 / pairs[0].bincount()[pairs[0]], check_invariants=True).coalesce()


def rows(device: torch.device) -> Iterator[tuple[str, ...]]:
    torch.manual_seed(0)
    x, labels = torch.randn(_NODES, _FEATURES, device=device), torch.randint(_CLASSES, (_NODES,), device=device)
    edges, model = torch.randint(_NODES, (2, _EDGES), device=device), _PAPERS.build(_FEATURES, _CLASSES).to(device)
    graph, optimizer = gm.nn.Graph(edges, _NODES), torch.optim.Adam(model.parameters(), lr=1e-4, fused=True)
    forms = [
        functools.partial(_direct, model, x, _adjacency(edges)),
        functools.partial(model, x, graph),
        functools.partial(torch.compile(model, fullgraph=True), x, graph),
    ]
    torch.testing.assert_close(forms[1](), forms[0](), rtol=1e-3, atol=1e-3)

    def epoch(forward: Callable[[], Tensor]) -> None:
        optimizer.zero_grad()
        nn.functional.cross_entropy(forward(), labels).backward()
        optimizer.step()

    seconds = [[least_seconds(functools.partial(epoch, form), device, 2) for form in forms] for _ in range(6)]
    slow, ours, compiled = (1e3 * torch.tensor(seconds).amin(0)).tolist()
    name = "G-RResNet at Airport's size: 3 blocks, d = 8, k = 250"
    yield name, f"{slow:.3g}", f"{ours:.3g}", f"{slow / ours:.1f}", f"{slow / compiled:.1f}"
