"""Our modules in Euclidean space, against plain residual networks with the same weights."""

import torch

import geomnn as gm
from verify.claims import FLOAT64, HOLDS, OURS, RRESNET, claim
from verify.rresnet import twins


def difference(found, expected, leaves):
    """The largest relative error of the values, and of the gradients of a random combination of them."""
    weights = torch.randn(expected.shape, dtype=expected.dtype).to(expected.device)
    ours, plain = ((output, *torch.autograd.grad(output, leaves, weights)) for output in (found, expected))
    errors = [(mine - reference).norm() / reference.norm() for mine, reference in zip(ours, plain, strict=True)]
    return torch.stack(errors).max().item()


@claim(
    RRESNET,
    "Proposition 1",
    verdict=HOLDS,
    method=FLOAT64,
    bound=1e-14,
    role=OURS,
    sample=r"one random network, at 20 random points of $\mathbb{R}^4$",
)
def test_euclidean_rresnet_is_a_plain_resnet(device, bound, measured):
    """A Euclidean RResNet of widths 4, 4, 7, 7 and 2 has the outputs and gradients of a ResNet with its weights."""
    start, wide, narrow = map(gm.Euclidean, (4, 7, 2))
    spaces = [start, wide, wide, narrow]
    base_maps = [None, gm.nn.LinearMap(start, wide), None, gm.nn.LinearMap(wide, narrow)]
    nets = [twins.perceptron(space.dim).module for space in spaces]
    model = gm.nn.RResNet(list(map(gm.nn.EmbeddedField, spaces, nets)), base_maps).to(device, torch.float64)
    x = plain = torch.randn(20, 4, dtype=torch.float64).to(device).requires_grad_()
    for base_map, net in zip(base_maps, nets, strict=True):
        if base_map is not None:
            plain = plain @ base_map.linear.weight.T + base_map.linear.bias
        plain = plain + net(plain)
    assert measured(difference(model(x), plain, [x, *model.parameters()])) < bound


@claim(
    RRESNET,
    "Section 4.2.1",
    verdict=HOLDS,
    method=FLOAT64,
    bound=1e-14,
    role=OURS,
    sample=r"one random field of each kind, at 20 random points of $\mathbb{R}^4$",
)
def test_hyperplane_modules_give_the_matrix_forms(device, bound, measured):
    r"""On six hyperplanes through the origin of $\mathbb{R}^4$, our fixed field is $W^\top Wx$ and our learned field is
    $W^\top n(Wx)$.

    With the paper's absolute value the first is unchanged, and the second is
    $W^\top(\mathrm{sign}(Wx)\ n(\lvert Wx\rvert))$.
    """
    weight, net = torch.randn(6, 4, dtype=torch.float64), twins.perceptron(6).module.to(device)
    rows = (weight / weight.norm(dim=1, keepdim=True)).to(device)
    x = torch.randn(20, 4, dtype=torch.float64).to(device).requires_grad_()
    for signed in (True, False):
        features = gm.nn.Hyperplanes(gm.Euclidean(4), 6, signed=signed).to(device, torch.float64)
        with torch.no_grad():
            features.weight.copy_(weight)
            features.bias.zero_()
        assert measured(difference(gm.nn.InducedField(features)(x), x @ rows.T @ rows, [x])) < bound
        heights = x @ rows.T
        coefficients = net(heights) if signed else heights.sign() * net(heights.abs())
        assert (
            measured(difference(gm.nn.InducedField(features, net)(x), coefficients @ rows, [x, *net.parameters()]))
            < bound
        )
