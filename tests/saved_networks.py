"""Small networks that between them use every class that a file can name, each with its input.

``python -m tests.saved_networks`` writes those that tests/saved/format-1 lacks. A file that is there never changes.
"""

from pathlib import Path

import torch
from torch import nn

import geomnn as gm
from tests.helpers import DISK, SPD2, polar, seeded

FOLDER = Path(__file__).parent / "saved" / "format-1"
FIXTURES = sorted(FOLDER.glob("*.safetensors"))


def points(manifold, radius=0.8):
    return manifold.sample(6, radius=radius, generator=seeded(1)).detach()


def on_the_ball():
    ball, small = gm.PoincareBall(3, -0.7, learnable=True), gm.PoincareBall(2, -0.7, learnable=True)
    features = gm.nn.FeatureMap(ball, nn.Sequential(nn.Linear(3, 2), nn.Tanh()).double())
    fields = [
        gm.nn.InducedField(gm.nn.Horospheres(ball, 3), hidden=2),
        gm.nn.InducedField(gm.nn.LaplaceEigenfunctions(ball, 2), hidden=2, gradient="coordinate"),
        gm.nn.InducedField(features, torch.tanh),
        gm.nn.InducedField(gm.nn.PseudoHyperplanes(ball, 2), nn.functional.gelu),
    ]
    layers = [gm.nn.MobiusLinear(ball, small), gm.nn.MobiusActivation(small, "softplus"), gm.nn.MobiusBias(small)]
    ends = [gm.nn.GyroResidual(small, hidden=2), gm.nn.LinearDecoder(small, 2)]
    model = nn.Sequential(gm.nn.FromEuclidean(4, ball), gm.nn.RResNet(fields), *layers, *ends)
    return model, [points(gm.Euclidean(4))]


def on_matrices():
    large, small, flat = gm.SPD(3), gm.SPD(2), gm.SPDLogEuclidean(2)
    fields = [
        gm.nn.SpectralField(large, gm.nn.SpectralConvolution((2,), 3)),
        gm.nn.StructuredField(small, hidden=2),
        gm.nn.InducedField(gm.nn.Eigenvalues(small), hidden=2),
        gm.nn.ConstantField(flat, log_coordinates=True),
    ]
    maps = [None, gm.nn.BiMap(large, small), gm.nn.SPDBatchNorm(small, 0.3), gm.nn.LinearMap(small, flat, bias=False)]
    return nn.Sequential(gm.nn.RResNet(fields, maps), gm.nn.ReEig(0.9), gm.nn.LogEig()), [points(large)]


def on_a_product():
    product = gm.Product(gm.Sphere(2, 0.5), gm.Hyperboloid(1, torch.tensor(-1.3, dtype=torch.float64)), gm.Euclidean(1))
    return gm.nn.RResNet([gm.nn.EmbeddedField(product), gm.nn.EmbeddedField(product, hidden=2)]), [points(product)]


def on_a_graph():
    plane = gm.Euclidean(2)
    field = gm.nn.InducedField(gm.nn.Hyperplanes(plane, 3, signed=False), hidden=2, graph_power=2)
    return gm.nn.RResNet([field]), [points(plane), torch.tensor([[0, 1, 2, 4], [1, 2, 5, 3]])]


def trained_on_a_graph():
    ball, x = gm.PoincareBall(2), 50 * points(gm.Euclidean(3)) + 7
    field = gm.nn.InducedField(gm.nn.Horospheres(ball, 3), gm.nn.BatchNormNet(3, 2, slope=0.5), graph_power=2)
    model = gm.nn.Chain(gm.nn.Standardize(3).fit(x), gm.nn.FromEuclidean(3, ball), gm.nn.RResNet([field]))
    return model.double(), [x, torch.tensor([[0, 1, 2, 4], [1, 2, 5, 3]])]


def whitened():
    return gm.nn.Chain(gm.nn.Whiten(SPD2, 0.5).fit(3 * points(SPD2)), gm.nn.LogEig()), [points(SPD2)]


def congruences():
    real, hermitian = gm.SPD(3), gm.HPD(2)
    blocks = gm.nn.RResNet([gm.nn.InducedField(gm.nn.Horospheres(real, 2), hidden=2)], [gm.nn.Congruence(real)])
    return gm.nn.Chain(blocks, gm.nn.LinearMap(real, hermitian), gm.nn.Congruence(hermitian)), [points(real)]


def links():
    space = gm.Hyperboloid(2, -0.3)
    return gm.nn.FermiDirac(space, 1.5, 0.7), [points(space), points(space).flip(0)]


def embedding():
    space = gm.Product(gm.PoincareBall(2, -0.7, learnable=True), gm.Sphere(2), gm.Siegel(2))
    return gm.nn.Embedding(space, 7, sparse=True).double(), [torch.tensor([[6, 0, 3], [3, 1, 2]])]


def torch_layers():
    convolution = nn.Conv1d(2, 4, 3, padding=2, dilation=2, groups=2, padding_mode="circular", bias=False)
    model = nn.Sequential(
        *(nn.Linear(3, 6), nn.BatchNorm1d(6, 1e-3, None), nn.LeakyReLU(0.3), nn.Unflatten(1, (2, 3)), convolution),
        *(nn.PReLU(4, 0.1), nn.Flatten(), nn.LayerNorm(12, 1e-2, bias=False), nn.Dropout(0.25), nn.Identity()),
        *(nn.ELU(0.7), nn.CELU(1.5), nn.SELU(), nn.GELU("tanh"), nn.SiLU(), nn.Mish(), nn.Hardtanh(-0.02, 0.8)),
        *(nn.Softsign(), nn.Softplus(2.0), nn.Sigmoid(), nn.Softmax(0), nn.ReLU(), nn.LogSoftmax(1)),
    )
    return model.double(), [points(gm.Euclidean(3))]


def horospherical():
    return gm.nn.HorosphericalNetwork(SPD2, 4, out_features=2, activation="sigmoid"), [points(SPD2)]


def horospherical_complex():
    a, u, b, c = gm.nn.HorosphericalNetwork(DISK, 4).double().neurons()
    return gm.nn.HorosphericalNetwork.from_neurons(DISK, a, u, b, c + 1j * b, activation="step"), [points(DISK)]


def horospherical_unweighted():
    return gm.nn.HorosphericalNetwork(SPD2, 6, out_features=2, weighted=False, boundary_points=2), [points(SPD2)]


def synthesis(space, activation, factor=1.0, **changes):
    def gamma(a, u, b):
        return (
            factor
            * torch.exp(-((a - 0.2) ** 2).sum(-1) - (b - 0.3) ** 2)
            * (2 + u.flatten(-len(space.boundary_shape))[..., 0])
        )

    grid = {"boundary": 2, "directions": 1, "scale_step": 1, "scale_max": 0.5, "bias_step": 1, "bias_margin": 2}
    return gm.synthesize(space, gamma, gm.Grid(**grid | changes), activation=activation), [
        points(space, 1.3 * changes.get("radius", 1))
    ]


def on_a_symmetric_product():
    space = gm.Product(gm.ComplexBall(2), SPD2)
    model = nn.Sequential(
        gm.nn.RResNet([gm.nn.InducedField(gm.nn.Horospheres(space, 2), hidden=2)]), gm.nn.HorosphericalNetwork(space, 3)
    )
    return model, [points(space)]


def on_complex_matrices():
    space = gm.Product(gm.HPD(3), gm.Siegel(2))
    model = nn.Sequential(
        gm.nn.RResNet([gm.nn.InducedField(gm.nn.Horospheres(space, 2), hidden=2)]), gm.nn.HorosphericalNetwork(space, 3)
    )
    return model, [points(space)]


def on_a_complex_bank():
    space = gm.HPD(2)
    bands = [gm.nn.Chain(gm.nn.RealForm(space), gm.nn.BusemannDecoder(gm.SPD(4), 3, 2, 2)) for _ in range(2)]
    return gm.nn.Bank(*bands), [points(space).unflatten(0, (3, 2))]


def quadrature_complex():
    return synthesis(DISK, "tanh", 1 - 2j, center=polar(0.4, 1.0))


def quadrature_knots():
    return synthesis(gm.Hyperboloid(2, -0.5), "relu", knot_step=0.5)


def quadrature_cube():
    return synthesis(SPD2, "gaussian", radius=0.3, scale_base=0.1, scale_max=0.1)


def quadrature_mixed():
    """With this many boundary points, the network stores a few and the matrix that mixes the others from them."""
    grid = gm.Grid(boundary=1000, scale_step=1, scale_max=0.5, bias_step=1, bias_margin=2, radius=0.8)
    transform = gm.ridgelet_transform(DISK, gm.targets.bump(DISK, 2), gm.GaussianDerivative(2, 1.0), tol=1e-3)
    return gm.synthesize(DISK, transform, grid, activation="gaussian"), [points(DISK, 1.1)]


NETWORKS = [
    embedding,
    *(on_the_ball, on_matrices, on_a_product, on_a_graph, trained_on_a_graph, whitened, links, torch_layers),
    *(horospherical, horospherical_complex, quadrature_complex, quadrature_knots, quadrature_cube, quadrature_mixed),
    *(on_a_symmetric_product, on_complex_matrices, on_a_complex_bank, congruences, horospherical_unweighted),
]


def used(make):
    """The network and its input, with every weight and running mean moved from where a constructor leaves it."""
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        torch.manual_seed(0)
        network, inputs = make()
        for parameter in network.parameters():
            parameter.add_(0.1 * torch.randn_like(parameter))
        network(*inputs)
    return network, inputs


def as_lists(tensor):
    return (torch.view_as_real(tensor) if tensor.is_complex() else tensor).tolist()


if __name__ == "__main__":
    for make in NETWORKS:
        if not (path := FOLDER / f"{make.__name__}.safetensors").exists():
            network, inputs = used(make)
            given = [{"dtype": str(x.dtype).removeprefix("torch."), "values": x.tolist()} for x in inputs]
            gm.save(network.eval(), path, notes={"inputs": given, "output": as_lists(network(*inputs))})
