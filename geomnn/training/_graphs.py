"""The networks for graphs, and a run on one. They are our variants of those of Katsman et al. 2023, and baselines."""

import contextlib
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from sklearn import metrics
from torch import Tensor, nn

from .. import nn as layers
from .._util.memory import reusing_memory
from .._util.program import IS_COMMAND
from ..data import GraphData, LinkSplit, Split, random_links, stratified
from ..manifolds import Euclidean, Hyperboloid, Manifold, PoincareBall, Sphere
from ..nn import Linear
from ._loop import Run, Schedule, seeded, train
from ._tasks import LinkTask, Metric, NodeTask

MANIFOLDS: dict[str, Any] = {"ball": PoincareBall, "hyperboloid": Hyperboloid, "euclidean": Euclidean, "sphere": Sphere}

_MANY_FEATURES = 100  # From so many on, a model is chosen against overfitting; see graph_settings.
_FEW_LABELS = 0.5  # The share of the nodes that train. Empirical, as is the model below, from Cora's validation part.


@dataclass(frozen=True)
class GraphModel:
    """A linear map onto the manifold, blocks, and for classes a linear decoder.

    Attributes:
        design: The field: ``horospheres`` (hyperplanes in flat space), ``pseudo-hyperplanes`` or ``embedded``. Or the
            baseline that takes the place of the blocks: ``gyrovector``, ``hnn`` or ``mlp``.
        powers: The ``graph_power`` of each block. With no block the model is the control.
        count: The features of a block.
        gain: The length of a new block's step.
        dropout: On the inputs.
        lasso: The weight of a penalty on the norm of each input's weights, which lets the model ignore inputs.
        ridge: The weight of a penalty on their squares.
    """

    design: str = "horospheres"
    manifold: str = "ball"
    dim: int = 8
    powers: tuple[int, ...] = (0, 0, 0)
    count: int = 32
    hidden: int = 32
    slope: float = 0.0
    gain: float = 1.0
    dropout: float = 0.0
    lasso: float = 0.0
    ridge: float = 0.0

    def space(self) -> Manifold:
        return MANIFOLDS[self.manifold](self.dim)

    def build(self, features: int, classes: int | None) -> layers.Chain:
        """Without ``classes`` the output is the point on the manifold."""
        space = self.space()
        body = {"hnn": self._hnn, "mlp": self._mlp}.get(self.design, self._residual)(features, space)
        decoder = [] if classes is None else [layers.LinearDecoder(space, classes)]
        return layers.Chain(nn.Dropout(self.dropout), *body, *decoder)

    def penalty(self, model: nn.Module) -> Tensor:
        weight = next(layer for layer in model.modules() if isinstance(layer, Linear)).weight
        return self.lasso * weight.norm(dim=0).sum() + self.ridge * weight.square().sum()

    def _net(self, size: int) -> nn.Module:
        return layers.BatchNormNet(size, self.hidden, slope=self.slope, gain=self.gain)

    def _residual(self, features: int, space: Any) -> list[nn.Module]:
        entry = layers.FromEuclidean(features, space)
        if not self.powers:
            return [entry]
        if self.design == "gyrovector":
            return [entry, *(layers.GyroResidual(space, self._net(self.dim)) for _ in self.powers)]
        return [entry, layers.RResNet(self._field(space, power) for power in self.powers)]

    def _field(self, space: Any, power: int) -> nn.Module:
        if self.design == "embedded":
            return layers.EmbeddedField(space, self._net(space.point_shape[0]), graph_power=power)
        flat = layers.Hyperplanes if isinstance(space, Euclidean) else layers.Horospheres
        kind: Any = {"horospheres": flat, "pseudo-hyperplanes": layers.PseudoHyperplanes}[self.design]
        return layers.InducedField(kind(space, self.count), self._net(self.count), graph_power=power)

    def _mlp(self, features: int, space: Manifold) -> list[nn.Module]:
        body: list[nn.Module] = []
        for size in (features, *[self.hidden] * (len(self.powers) - 1)):
            body += [Linear(size, self.hidden), nn.BatchNorm1d(self.hidden), nn.ReLU()]
        return [*body, layers.FromEuclidean(self.hidden, space)]

    def _hnn(self, features: int, space: Any) -> list[nn.Module]:
        wide = PoincareBall(self.hidden)
        body: list[nn.Module] = [layers.FromEuclidean(features, wide)]
        for target in (*[wide] * (len(self.powers) - 1), space):
            body += [layers.MobiusActivation(wide, torch.nn.ReLU()), layers.MobiusLinear(wide, target)]
        return body


def graph_settings(task: str, manifold: str, features: int) -> tuple[GraphModel, Schedule]:
    """Several blocks that learn which of a few features matter, or one that does not overfit many.

    For classes one block sees the neighbours. For links none does: it would learn the training edges by heart.
    """
    if features < _MANY_FEATURES and task == "nc":
        model, schedule = GraphModel(powers=(0, 2, 0), lasso=0.003), Schedule(1000, 0.03)
    elif features < _MANY_FEATURES:
        model, schedule = GraphModel(dim=16, powers=(0, 0), lasso=0.003), Schedule(400, 0.03)
    else:
        for_classes = GraphModel(dim=32, powers=(2,), dropout=0.5, ridge=0.3)
        model = for_classes if task == "nc" else GraphModel(dim=16, powers=(0,), gain=0.1, dropout=0.5, ridge=0.01)
        # Adam moves every weight by about the rate, and the first layer's weights are of size 1 / sqrt(features).
        schedule = Schedule(200, 0.08 / features**0.5, every=5)
    return replace(model, manifold=manifold, design="embedded" if manifold == "sphere" else model.design), schedule


@dataclass(frozen=True)
class GraphProblem:
    """Nodes to classify or, with a ``LinkSplit``, links to predict. ``edges`` are those that the model may see.

    With ``by_range`` the standardised features are scaled again, to equal ranges and a mean square of one for a node.
    """

    features: np.ndarray
    edges: np.ndarray
    labels: np.ndarray
    split: Split | LinkSplit
    standardize: bool = True
    metric: Metric = metrics.accuracy_score
    by_range: bool = False


def default_model(problem: GraphProblem, manifold: str) -> tuple[GraphProblem, GraphModel, Schedule]:
    """That of ``graph_settings``, unless there are many features and few labels.

    Then standardising would let a rare word identify its node, and the model would learn the labels by heart.
    """
    (nodes, features), task = problem.features.shape, "lp" if isinstance(problem.split, LinkSplit) else "nc"
    model, schedule = graph_settings(task, manifold, features)
    if task == "lp" or features < _MANY_FEATURES or len(problem.split.train) >= _FEW_LABELS * nodes:
        return problem, model, schedule
    model = replace(model, dim=64, count=64, hidden=64, ridge=0.01)
    return replace(problem, by_range=True), model, Schedule(120, 0.02, every=5)


def _by_range(x: Tensor) -> layers.Standardize:
    """The layer that gives the centred columns of ``x`` equal ranges, and its rows a mean squared norm of one."""
    layer, span = layers.Standardize(x.shape[1]).to(x.device), x.amax(0) - x.amin(0)
    span = torch.where(span > 0, span, 1)
    layer.scale = span * (float((x / span).norm()) / len(x) ** 0.5 or 1.0)
    return layer


def own_problem(data: GraphData, task: str, seed: int) -> GraphProblem:
    """For a graph without a published protocol."""
    if task == "nc":
        return GraphProblem(data.features, data.edges, data.labels, stratified(data.labels, seed))
    links = random_links(data.edges, data.nodes, seed)
    return GraphProblem(data.features, links.train, data.labels, links)


def fit_graph(
    problem: GraphProblem, settings: GraphModel, schedule: Schedule, seed: int, device: torch.device, **options: Any
) -> Run:
    """Train in float32. The network that comes back takes the raw features. ``options`` go to ``train``."""
    features, split = torch.tensor(problem.features, device=device), problem.split
    units = [layers.Standardize(features.shape[1]).to(device).fit(features)] if problem.standardize else []
    if problem.by_range:
        units.append(_by_range(layers.Chain(*units)(features)))
    x, graph = layers.Chain(*units)(features).float(), layers.Graph(problem.edges.T, len(features), device=device)
    task: LinkTask | NodeTask
    if isinstance(split, LinkSplit):
        task, classes = LinkTask(x, graph, split, layers.FermiDirac(settings.space().to(device))), None
    else:
        task, classes = NodeTask(x, graph, problem.labels, split, problem.metric), int(problem.labels.max()) + 1
    with seeded(seed, device):
        model = settings.build(x.shape[1], classes).to(device)
    with reusing_memory() if IS_COMMAND and device.type == "cpu" else contextlib.nullcontext():
        history = train(model, task, schedule, seed, penalty=lambda: settings.penalty(model), **options)
        with torch.no_grad():
            return Run(layers.Chain(*units, *model).eval(), history, task.test(model))
