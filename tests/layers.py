"""One of every layer, field and feature map, and a training step's results for each."""

import torch

import geomnn as gm
from geomnn import nn
from tests.helpers import DISK, SPD2, seeded
from tests.zoo import ZOO

BALL, SHEET, SPHERE, FLAT = gm.PoincareBall(6, -0.7), gm.Hyperboloid(3, -2.0), gm.Sphere(3), gm.Euclidean(5)
SPD3, SPD4, LOG3, LOG4 = gm.SPD(3), gm.SPD(4), gm.SPDLogEuclidean(3), gm.SPDLogEuclidean(4)
COUNT = 5


class OnRing(torch.nn.Module):
    """A graph network, with its graph made once for each device."""

    def __init__(self, network):
        super().__init__()
        self.network = network
        self._apply(lambda tensor: tensor)

    def _apply(self, convert):
        nodes = convert(torch.arange(COUNT))
        self.graph = nn.Graph(torch.stack([nodes, nodes.roll(1)]), COUNT)
        return super()._apply(convert)

    def forward(self, x):
        return self.network(x, self.graph)


class Quadrant(gm.Manifold):
    """A user's manifold, which inherits all the maps that it can."""

    dim, point_shape = 2, (2,)

    def origin(self, *, dtype=torch.float64, device=None):
        return torch.ones(2, dtype=dtype, device=device)

    def exp(self, x, v):
        return x * torch.exp(v / x)

    def log(self, x, y):
        return x * torch.log(y / x)

    def inner(self, x, u, v):
        return (u * v / x**2).sum(-1)

    def project_tangent(self, x, v):
        return v


class Links(nn.FermiDirac):
    def forward(self, x):
        return super().forward(x[1:], x[:-1])


class Anchors(torch.nn.Module):
    """How near each point is to a row of an embedding. One row serves twice, and one not at all."""

    def __init__(self, manifold):
        super().__init__()
        self.embedding, self.decoder = nn.Embedding(manifold, COUNT), nn.FermiDirac(manifold)
        self.register_buffer("rows", torch.arange(COUNT).flip(0).clamp(min=1))

    def forward(self, x):
        return self.decoder.logits(x, self.embedding(self.rows))


class TwoBands(nn.Bank):
    def forward(self, x):
        return super().forward(torch.as_tensor(x)[:, None].expand(-1, 2, -1, -1, -1))


def _block(field):
    return nn.RResNet([field])


def _induced(kind, *arguments, **options):
    return lambda manifold: _block(nn.InducedField(kind(manifold, *arguments, **options), hidden=3))


def _learnt(manifold):
    return type(manifold)(manifold.dim, manifold.curvature, learnable=True)


def _fitted(layer, manifold):
    return layer.fit(manifold.sample(8, generator=seeded(1)))


def _node_classifier(flat):
    field = nn.InducedField(nn.Horospheres(BALL, 4), nn.BatchNormNet(4, 3, slope=0.1, gain=0.3), graph_power=1)
    entry = _fitted(nn.Standardize(flat.dim), flat), nn.FromEuclidean(flat.dim, BALL)
    return OnRing(nn.Chain(*entry, _block(field), nn.LinearDecoder(BALL, 2)))


_OTHERS = [gm.ComplexBall(2), gm.HPD(2), gm.Siegel(2), gm.Product(DISK, SPD2)]

# From a name to the manifolds of the input, and to what builds the layer for one of them.
_KINDS = {
    "horospheres": ([BALL, SHEET, FLAT, SPD2, SPD4, *_OTHERS], _induced(nn.Horospheres, 4)),
    "learnt curvature": ([BALL, SHEET], lambda m: _induced(nn.Horospheres, 4)(_learnt(m))),
    "coordinate gradient": ([BALL], lambda m: _block(nn.InducedField(nn.Horospheres(m, 4), gradient="coordinate"))),
    "graph": ([BALL], lambda m: OnRing(_block(nn.InducedField(nn.Horospheres(m, 4), hidden=3, graph_power=2)))),
    "waves": ([BALL, SPD2], _induced(nn.LaplaceEigenfunctions, 3)),
    "hyperplanes": ([FLAT, gm.Euclidean(1)], _induced(nn.Hyperplanes, 3)),
    "pseudo-hyperplanes": ([DISK, SPHERE], _induced(nn.PseudoHyperplanes, 2, radius=0.5)),
    "searched pseudo-hyperplanes": ([gm.Product(gm.Euclidean(2))], _induced(nn.PseudoHyperplanes, 2, radius=0.5)),
    "eigenvalues": ([SPD2, SPD3, LOG4], _induced(nn.Eigenvalues)),
    "own features": ([SPHERE], _induced(nn.FeatureMap, torch.sin, size=4)),
    "own manifold": ([Quadrant()], _induced(nn.FeatureMap, torch.sin, size=2)),
    "embedded": ([ZOO[-1], LOG3], lambda m: _block(nn.EmbeddedField(m, hidden=3))),
    "structured": ([SPD2], lambda m: _block(nn.StructuredField(m, hidden=3))),
    "constant": ([LOG3], lambda m: _block(nn.ConstantField(m, log_coordinates=True))),
    "spectral": ([SPD2, SPD4], lambda m: _block(nn.SpectralField(m, hidden=3))),
    "convolution": ([SPD2], lambda m: _block(nn.SpectralField(m, nn.SpectralConvolution()))),
    "horospherical network": (
        [BALL, SHEET, FLAT, SPD3, *_OTHERS],
        lambda m: nn.HorosphericalNetwork(m, 4, out_features=2),
    ),
    "unweighted network": ([BALL], lambda m: nn.HorosphericalNetwork(m, 4, weighted=False)),
    "shared flags": ([SPD3], lambda m: nn.HorosphericalNetwork(m, 6, weighted=False, boundary_points=2)),
    "linear map": ([SPHERE], lambda m: nn.LinearMap(m, SPD2)),
    "from Euclidean": ([FLAT], lambda m: nn.FromEuclidean(m.dim, BALL)),
    "from Euclidean, bounded": ([FLAT], lambda m: nn.FromEuclidean(m.dim, BALL, max_radius=0.7)),
    "BiMap": ([SPD3], lambda m: nn.BiMap(m, SPD2)),
    "congruence": ([SPD2, LOG4, gm.HPD(2)], nn.Congruence),
    "batch norm": ([SPD2, LOG3], nn.SPDBatchNorm),
    "ReEig": ([SPD3, SPD4], lambda m: torch.nn.Sequential(nn.ReEig(0.9), nn.LogEig())),
    "gyro": ([BALL, SPD2], lambda m: nn.GyroResidual(m, hidden=3)),
    "Möbius linear": ([BALL], lambda m: nn.MobiusLinear(m, m)),
    "Möbius bias": ([BALL], lambda m: torch.nn.Sequential(nn.MobiusBias(m), nn.MobiusActivation(m, "tanh"))),
    "linear decoder": ([SPD2], lambda m: nn.LinearDecoder(m, 2)),
    "Busemann decoder": ([SPD2, SPD4], lambda m: nn.BusemannDecoder(m, 3, m.n, 2)),
    "bank of decoders": (
        [gm.HPD(2)],
        lambda m: TwoBands(*[nn.Chain(nn.RealForm(m), nn.LinearDecoder(SPD4, 2)) for _ in range(2)]),
    ),
    "links": ([SHEET], Links),
    "embedding": ([BALL, SPHERE, SPD3, gm.Siegel(1)], Anchors),
    "standardize": ([FLAT], lambda m: _fitted(nn.Standardize(m.dim), m)),
    "whiten": ([SPD2, LOG4], lambda m: _fitted(nn.Whiten(m, 0.5), m)),
    "normalised net": ([BALL], lambda m: _block(nn.InducedField(nn.Horospheres(m, 4), nn.BatchNormNet(4, 3)))),
    "chain to a decoder": ([FLAT], _node_classifier),
}
LAYERS = {
    f"{name} on {repr(manifold).partition('(')[0]}({getattr(manifold, 'n', manifold.dim)})": (manifold, build)
    for name, (manifolds, build) in _KINDS.items()
    for manifold in manifolds
}

# These iterate until they converge, and must look to know.
SEARCHES = ("batch norm on SPD(2)", "searched pseudo-hyperplanes on Product(2)")


def make(name, device="cpu", dtype=torch.float32):
    """The same layer and points on every call. The weights are shaken, so that no gradient starts at zero."""
    manifold, build = LAYERS[name]
    with torch.random.fork_rng([]), torch.no_grad():
        torch.default_generator.manual_seed(0)
        layer = build(manifold)
        for parameter in layer.parameters():
            parameter += 0.1 * torch.randn_like(parameter)
    return layer.to(device, dtype), manifold.sample(COUNT, generator=seeded(), dtype=dtype).to(device)


def step(function, x, parameters=()):
    """The value, and a loss's gradients in the points and the parameters."""
    x = x.detach().requires_grad_()
    y = function(x)
    return [y.detach(), *torch.autograd.grad(y.sin().sum(), [x, *parameters])]
