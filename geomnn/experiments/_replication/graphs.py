"""The networks for graphs as appendices C.2, C.5 and C.12 print them, with their baselines and controls.

The code of this file is part of the fingerprint of every run on a graph.
"""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.distributed import ProcessGroup
from torch.nn.functional import cross_entropy

from ... import nn as layers
from ...data import LinkSplit
from ...manifolds import PoincareBall
from ...nn import Combination, Features, exp_at_origin, origin_like
from ...training import MANIFOLDS, Evaluation, GraphProblem, LinkTask, NodeTask, seeded
from ...training import evaluate_classes as _classified
from .trial import Outcome, Settings, train

# Empirical: with fewer nonzero features than this, a sparse product and sparse dropout are the faster ones.
_SPARSE_SHARE = 0.15


@dataclass(frozen=True)
class Architecture:
    """A linear layer onto the manifold, then residual blocks, then the task's decoder.

    Attributes:
        design: The field: ``horospheres``, ``hyperplanes``, ``pseudo-hyperplanes`` or ``embedded``. Or ``none``, the
            control without blocks; or a baseline, ``mlp`` or ``hnn``.
        count: The number of features of an induced field.
        nonlinear: Whether a ReLU follows the induced field's linear layer.
        graph: Whether every block averages its features over the neighbours.
        gyrovector: Whether Möbius addition takes the place of the exponential map.
    """

    design: str = "horospheres"
    manifold: str = "ball"
    count: int = 250
    nonlinear: bool = True
    graph: bool = False
    gyrovector: bool = False

    def open_settings(self) -> list[str]:
        """The names of the settings that this model uses."""
        names = ["rate", "decay", "dim", "dropout"]
        if self.design != "none":
            names.append("blocks")
        if self.design not in ("none", "mlp", "hnn"):
            names.append("scale")
        if self.design in ("embedded", "mlp", "hnn"):
            names.append("width")
        if self.graph:
            names.append("power")
        return names

    def run(
        self,
        problem: GraphProblem,
        settings: Settings,
        epochs: int,
        seed: int,
        device: torch.device,
        report: Callable[[float], None],
    ) -> tuple[Outcome, Callable[[], float]]:
        """Train in float32. The function that comes back scores the test set."""
        x = _inputs(problem, device)
        graph = layers.Graph(problem.edges.T, len(x), device=device)
        task: LinkTask | NodeTask
        if isinstance(problem.split, LinkSplit):
            classes = None
            task = LinkTask(x, graph, problem.split, layers.FermiDirac(MANIFOLDS[self.manifold](settings.dim)))
        else:
            classes = int(problem.labels.max()) + 1
            task = (NodeTask if self.graph else _SeparateNodes)(x, graph, problem.labels, problem.split, problem.metric)
        with seeded(seed, device):
            model = Network(self, settings, x.shape[1], classes).to(device)
        outcome = train(model, model.scaled_layers, task, settings, epochs, seed, report)
        return outcome, torch.no_grad()(lambda: task.test(model))


def _inputs(problem: GraphProblem, device: torch.device) -> Tensor:
    x = torch.tensor(problem.features, device=device)
    if problem.standardize:
        x = layers.Standardize(x.shape[1]).to(device).fit(x)(x)
    return x.float().to_sparse() if x.count_nonzero() < _SPARSE_SHARE * x.numel() else x.float()


class _SeparateNodes(NodeTask):
    """For a model that does not see the graph, and so need not compute the nodes that a loss leaves out."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._training = self._part(self.train_rows)
        self._validation = self._part(self.validation_rows)

    def _part(self, rows: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The features of the distinct nodes, the place of each row among them, and the labels."""
        distinct, places = rows.unique(return_inverse=True)
        x = self.x.index_select(0, distinct)
        return x.coalesce() if x.is_sparse else x, places, self.labels[rows]

    def losses(self, model: nn.Module, group: ProcessGroup | None) -> Iterator[Tensor]:
        x, places, labels = self._training
        yield cross_entropy(model(x).index_select(0, places), labels)

    def validate(self, model: nn.Module) -> Evaluation:
        x, places, labels = self._validation
        return _classified(model(x)[places], labels, self.metric)


class Network(nn.Module):
    """Without ``classes`` the output is the point on the manifold. ``scaled_layers`` holds each field's last layer."""

    def __init__(self, architecture: Architecture, settings: Settings, features: int, classes: int | None) -> None:
        super().__init__()
        kind = MANIFOLDS[architecture.manifold]
        space = kind(settings.dim)
        is_baseline = architecture.design in ("mlp", "hnn")
        self.first_space = kind(settings.width) if is_baseline else space
        self.dropout = nn.Dropout(settings.dropout)
        self.entry = nn.Linear(features, self.first_space.dim)
        self.scaled_layers: list[nn.Module] = []
        self.body = layers.Chain()
        if is_baseline:
            self.body.extend(_baseline_layers(architecture.design, settings))
        elif architecture.design != "none":
            fields = [self._field(architecture, settings, space) for _ in range(settings.blocks)]
            self.body.extend(map(_GyrovectorBlock, fields) if architecture.gyrovector else [layers.RResNet(fields)])
        if classes is not None:
            self.body.append(layers.LinearDecoder(space, classes))

    def _field(self, architecture: Architecture, settings: Settings, space: Any) -> nn.Module:
        if architecture.design == "embedded":
            (size,) = space.point_shape
            net = nn.Sequential(nn.Linear(size, settings.width), nn.ReLU(), nn.Linear(settings.width, size))
            self.scaled_layers.append(net[-1])
            return layers.EmbeddedField(space, net, graph_power=settings.power)
        features = _FEATURES[architecture.design](space, architecture.count)
        linear = nn.Linear(architecture.count, architecture.count)
        self.scaled_layers.append(linear)
        net = nn.Sequential(linear, nn.ReLU(inplace=True) if architecture.nonlinear else nn.Identity())
        return layers.InducedField(features, net, graph_power=settings.power)

    def forward(self, x: Tensor, graph: layers.Graph | None = None) -> Tensor:
        if x.is_sparse:
            values = self.dropout(x.values())
            x = torch.sparse_coo_tensor(x.indices(), values, x.shape, check_invariants=False, is_coalesced=True)
        else:
            x = self.dropout(x)
        coordinates = x @ self.entry.weight.T.contiguous() + self.entry.bias
        return self.body(self.first_space.normal_point(origin_like(self.first_space, coordinates), coordinates), graph)


def _baseline_layers(design: str, settings: Settings) -> Iterator[nn.Module]:
    """What follows the first linear layer of a perceptron, or of the hyperbolic network of Ganea et al. 2018."""
    for source, target in itertools.pairwise([settings.width] * settings.blocks + [settings.dim]):
        if design == "mlp":
            yield nn.ReLU()
            yield nn.Linear(source, target)
        else:
            yield layers.MobiusActivation(PoincareBall(source), nn.ReLU())
            yield layers.MobiusLinear(PoincareBall(source), PoincareBall(target))


class _GyrovectorBlock(nn.Module):
    """``x (+) exp_0(field(x))``. The paper does not say how its tangent vector becomes a point of the ball."""

    def __init__(self, field: Any) -> None:
        super().__init__()
        self.field = field

    def forward(self, x: Tensor) -> Tensor:
        ball = self.field.manifold
        return ball.mobius_add(x, exp_at_origin(ball, self.field(x)))


class BallHyperplanes(layers.PseudoHyperplanes):
    """The unsigned distances of equation 21 on the unit ball, with no radius, by matrix products.

    On the hyperboloid a plane has a unit normal ``(time, space)``, and the sinh of the distance to it is the Minkowski
    product of the point with that normal. The general class needs ``points x count x dim`` memory, and many times as
    long.
    """

    def __init__(self, ball: PoincareBall, count: int) -> None:
        super().__init__(ball, count, signed=False)

    def forward(self, x: Tensor) -> Tensor:
        return self.linearize(x)[0]

    def linearize(self, x: Tensor) -> tuple[Tensor, Combination]:
        anchors, directions = self.planes()
        anchor_gap = 1 - anchors.square().sum(-1, keepdim=True)
        time = 4 * (anchors * directions).sum(-1, keepdim=True) / anchor_gap**2
        space = 2 * directions / anchor_gap + time * anchors
        normals = torch.cat([-time, space], -1).to(x.dtype)

        gap = (1 - x.double().square().sum(-1, keepdim=True)).to(x.dtype)
        lifted = torch.cat([2 - gap, 2 * x], -1) / gap
        sinh = lifted @ normals.T
        cosh = (1 + sinh.square()).sqrt()

        def combine(coefficients: Tensor) -> Tensor:
            weights = coefficients * sinh.detach().sign() / cosh
            normal = weights @ normals
            along_x = normal[..., :1] + (normal * lifted).sum(-1, keepdim=True)
            return gap / 2 * (normal[..., 1:] + along_x * x)

        return (sinh.abs() + cosh).log(), combine


_FEATURES: dict[str, Callable[[Any, int], Features]] = {
    "horospheres": layers.Horospheres,
    "hyperplanes": lambda space, count: layers.Hyperplanes(space, count, signed=False),
    "pseudo-hyperplanes": BallHyperplanes,
}
