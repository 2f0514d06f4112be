"""Which fits run on the host. Those marked for an accelerator also run with ``--device simulated``."""

import pytest
import torch

import geomnn as gm
from geomnn.approximation import _domain, _entry
from tests.helpers import DISK, largest, on_disk, polar, seeded


class MyDisk(gm.PoincareBall):
    pass


@pytest.mark.parametrize(
    ("space", "activation", "most", "expected"),
    [
        (DISK, "tanh", None, True),
        (gm.Product(DISK, gm.SPD(2)), "relu", 256, True),
        (DISK, "tanh", 257, False),
        (DISK, torch.sin, None, False),
        (MyDisk(2), "tanh", None, False),
        (gm.Product(DISK, MyDisk(2)), "tanh", None, False),
    ],
)
def test_only_small_fits_without_code_of_the_users_own_suit_the_host(space, activation, most, expected):
    assert _entry._suits_host(space, gm.activations.get(activation), most) is expected


@pytest.mark.accelerator
@pytest.mark.parametrize("on_points", [False, True])
def test_a_small_fit_calls_f_on_the_device_and_returns_the_hosts_network_there(on_points, device):
    x, seen = DISK.sample(100, radius=0.4, generator=seeded()), set()

    def f(points):
        seen.add(points.device.type)
        return on_disk(points.cpu()).to(points.device)

    def fit(f, device):
        ball = {"center": polar(0.1, 1.0).to(device), "landmarks": x[:2].to(device)}
        return gm.approximate(DISK, f, width=4, method="greedy", **({"points": x.to(device)} if on_points else ball))

    found, expected = fit(f, device), fit(on_disk, "cpu")
    assert seen == {part.device.type for part in found.network.neurons()} == {device.type}
    assert found.error == expected.error
    assert largest(found.network(x.to(device)).cpu() - expected.network(x)) < 1e-12


@pytest.mark.accelerator
@pytest.mark.parametrize("on_points", [False, True])
def test_a_large_fit_stays_on_the_device(on_points, device, monkeypatch):
    x, seen, geqrf = DISK.sample(100, radius=0.4, generator=seeded()), set(), torch.geqrf
    monkeypatch.setattr(torch, "geqrf", lambda system: seen.add(system.device.type) or geqrf(system))
    monkeypatch.setattr(_domain, "_MOST_POINTS_ON_HOST", 99)
    options = {"points": x} if on_points else {"radius": 0.4, "max_width": 257}
    result = gm.approximate(DISK, on_disk, tol=0.1, method="refined", device=device, **options)
    assert seen == {device.type}
    assert largest(result.network(x.to(device)).cpu() - on_disk(x)) <= 0.1
