import copy
import dataclasses
import functools
import pickle
import subprocess
import sys

import pytest
import torch

import geomnn as gm
from tests.helpers import BLACK_BOXES, DISK, at_distance, ball_points, largest, neuron_sum, on_disk, seeded


@functools.cache
def network(name, activation, tol, device):
    space, f = BLACK_BOXES[name]
    center = space.sample(1, radius=0.8, generator=seeded(2))[0]
    return gm.reconstruct(space, f, radius=0.9, center=center, tol=tol, activation=activation, device=device).network


@pytest.mark.parametrize("name", BLACK_BOXES)
@pytest.mark.parametrize(
    ("activation", "tol"),
    [("tanh", 1e-2), ("tanh", 1e-6), ("gaussian", 1e-4), ("softplus", 1e-4), ("relu", 1e-3), ("step", 1e-2)],
)
def test_network_is_the_sum_of_its_neurons_everywhere(name, activation, tol, device):
    net = network(name, activation, tol, device)
    distances = [0, 0.3, 0.9, 0.9089, 0.9091, 1.5, 4]
    x = torch.cat([at_distance(net.space, 3, distance, net.center.cpu()) for distance in distances])
    a, u, b, c = net.neurons()
    assert net._tables is not None
    assert (a.shape, u.shape) == ((net.width, net.space.rank), (net.width, *net.space.boundary_shape))
    assert b.shape == c.shape == (net.width,)
    assert largest(net(x) - neuron_sum(net, x)) <= 2e-14 * float(c.abs().sum())


def test_only_points_past_one_percent_of_the_rim_take_the_literal_sum():
    sizes = []

    def counted(z):
        sizes.append(z.numel())
        return z.tanh()

    tanh = gm.Activation(counted, gm.activations.get("tanh").fourier, 1, "odd")
    net = gm.reconstruct(DISK, on_disk, tol=1e-3, activation=tanh).network
    sizes.clear()
    net(torch.cat([at_distance(DISK, 50, 1.0099), at_distance(DISK, 3, 1.0101)]))
    assert sum(sizes) == 3 * net.width


@pytest.mark.parametrize(("name", "activation"), [("disk", "tanh"), ("spd", "gaussian"), ("disk", "relu")])
def test_gradient_reaches_the_points(name, activation, device):
    net = network(name, activation, 1e-4, device)
    x = ball_points(net.space, 1.2, net.center.cpu(), count=6).requires_grad_()
    (fast,) = torch.autograd.grad(net(x).sum(), x)
    (literal,) = torch.autograd.grad(neuron_sum(net, x).sum(), x)
    assert largest(literal) > 0.1
    assert largest(fast - literal) < 1e-10


@pytest.mark.parametrize("name", BLACK_BOXES)
def test_results_follow_the_shape_dtype_and_device_of_the_input(name, device):
    net = network(name, "gaussian", 1e-4, device)
    x = ball_points(net.space, 0.5, net.center.cpu(), count=4)
    values = net(x)
    assert net(x.to(device)).device.type == device.type
    assert net(x[0]).shape == ()
    assert net(x[:0]).shape == (0,)
    assert torch.equal(net(x.unflatten(0, (2, 3))), values.view(2, 3))
    assert torch.equal(net(x.tolist()), values)
    assert torch.equal(net(x.numpy()), values)
    assert net(x.float()).dtype == torch.float32
    assert largest(copy.deepcopy(net).float()(x.float()) - values) < 1e-5


def test_copies_compute_the_same(device):
    net = network("disk", "softplus", 1e-4, device)
    x = ball_points(DISK, 1.5, count=10)
    assert torch.equal(copy.deepcopy(net)(x), net(x))
    assert torch.equal(pickle.loads(pickle.dumps(net))(x), net(x))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
def test_a_state_dict_loads_into_another_network_of_the_same_shape(dtype, device):
    first = gm.reconstruct(DISK, gm.targets.bump(DISK, 8), tol=1e-6, device=device)
    grid = dataclasses.replace(first.grid, radius=1 - 1e-9, center=[0.2, 0])
    other = gm.reconstruct(DISK, gm.targets.heat_kernel(DISK, 2), grid=grid, tol=1.0, device=device).network.to(dtype)
    other.load_state_dict(first.network.state_dict())
    x = ball_points(DISK, 1.5, count=10)
    assert other.radius == 1
    assert largest(other(x) - first.network(x)) <= 100 * torch.finfo(dtype).eps


def test_a_point_off_the_manifold_is_named(device):
    with pytest.raises(ValueError, match=r"x\[1\] is outside"):
        network("disk", "tanh", 1e-2, device)([[0, 0], [1, 1]])


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory in Linux's units")
def test_memory_does_not_grow_with_points_times_neurons():
    """Unblocked, the tables would take 4 GB here and the literal sum 3 GB."""
    program = """
import resource, geomnn as gm
disk = gm.PoincareBall(2)
net = gm.reconstruct(disk, gm.targets.bump(disk)).network
x = disk.sample(500_000)
before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
net(x), net(x[:1000], literal=True)
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before)
"""
    kilobytes = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout
    assert int(kilobytes) < 200_000
