"""The largest radius of FromEuclidean, and the classification head that the docs recommend."""

import pickle

import numpy as np
import pytest
import torch
from sklearn.datasets import load_digits

import geomnn as gm
from tests.helpers import seeded
from tests.zoo import ZOO


@pytest.mark.parametrize("target", ZOO, ids=repr)
def test_a_largest_radius_shortens_the_coordinates_by_tanh(target, device):
    layer = gm.nn.FromEuclidean(4, target, max_radius=0.8).to(device, torch.float64)
    x = torch.randn(6, 4, generator=seeded(0), dtype=torch.float64).to(device)
    x *= x.new_tensor([1e-3, 0.1, 1, 5, 1e3, 1e250])[:, None]
    v = layer.linear(x).detach().cpu().numpy()
    norms = np.hypot.reduce(np.abs(v), axis=1, keepdims=True)
    expected = target.normal_point(target.origin(device=device), x.new_tensor(v / norms * 0.8 * np.tanh(norms / 0.8)))
    torch.testing.assert_close(layer(x), expected)


def test_the_bound_is_smooth_at_the_origin_and_holds_in_float32():
    ball = gm.PoincareBall(3)
    layer = gm.nn.FromEuclidean(3, ball, max_radius=2)
    x = (1e30 * torch.eye(3)).requires_grad_()
    np.testing.assert_allclose(layer(x).detach().norm(dim=1), np.tanh(1), rtol=1e-6)
    assert torch.autograd.grad(layer(x).sum(), x)[0].isfinite().all()
    for size in (0.0, 1.0, 300.0):
        x = torch.full((3,), size, dtype=torch.float64, requires_grad=True)
        assert torch.autograd.gradcheck(layer.double(), x)
        assert torch.autograd.gradgradcheck(layer, x)


def test_the_largest_radius_is_saved_and_an_older_layer_has_none(tmp_path):
    layer, x = gm.nn.FromEuclidean(3, gm.SPD(2), max_radius=1.5), 9 * torch.eye(3)
    gm.save(layer, path := tmp_path / "layer.safetensors")
    assert gm.load(path).max_radius == 1.5
    assert torch.equal(gm.load(path)(x), layer(x))
    with pytest.raises(ValueError, match="max_radius"):
        gm.load(path, into=gm.nn.FromEuclidean(3, gm.SPD(2), max_radius=2.5))
    del layer.max_radius
    assert pickle.loads(pickle.dumps(layer))(x).norm() > np.exp(1.5) * 3


@pytest.mark.parametrize("space", [gm.PoincareBall(16), gm.Hyperboloid(64)], ids=repr)
def test_the_head_learns_digits_in_a_few_epochs(space):
    images, digits = map(torch.tensor, load_digits(return_X_y=True))
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        images, (train, test) = images.float() / 16, torch.randperm(len(digits)).split(1200)
        entry = gm.nn.FromEuclidean(64, space, max_radius=2)
        model = torch.nn.Sequential(entry, gm.nn.HorosphericalNetwork(space, 64, out_features=10, weighted=False))
    optimiser = torch.optim.Adam(model.parameters(), lr=0.01)
    for batch in train.repeat(6).split(100):
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(model(images[batch]), digits[batch]).backward()
        optimiser.step()
    assert (model(images[test]).argmax(-1) == digits[test]).float().mean() > 0.85
