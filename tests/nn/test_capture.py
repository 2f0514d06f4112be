"""What a CUDA graph needs of a training step: no wait, no copy from the host, and no shape that depends on the data.

Meta tensors have no values, so a step that waits or takes such a shape fails on them. The copies are looked for.
"""

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

import geomnn as gm
from tests.layers import make, step


class HostTensors(TorchDispatchMode):
    """Lists the operations that read or make a tensor on the host."""

    def __init__(self):
        super().__init__()
        self.operations = []

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result = function(*args, **(kwargs or {}))
        if any(isinstance(leaf, torch.Tensor) and leaf.is_cpu for leaf in tree_leaves((args, kwargs, result))):
            self.operations.append(str(function))
        return result


def on_host(function, x, parameters=()):
    with HostTensors() as watch:
        step(function, x, parameters)
    return watch.operations


@pytest.mark.parametrize(
    "name",
    [
        "horospheres on PoincareBall(6)",
        "learnt curvature on PoincareBall(6)",
        "waves on PoincareBall(6)",
        "horospherical network on PoincareBall(6)",
        "horospherical network on Euclidean(5)",
    ],
)
def test_a_training_step_leaves_the_host_out(name):
    layer, x = make(name, "meta")
    assert on_host(layer, x, layer.parameters()) == []


@pytest.mark.parametrize(
    "space",
    [gm.SPD(5), gm.HPD(2), gm.Siegel(2), gm.ComplexBall(2), gm.Product(gm.Hyperboloid(2), gm.SPD(2))],
    ids=lambda space: type(space).__name__,
)
def test_varrho_is_made_on_the_device(space):
    assert on_host(space.amplitude, torch.zeros(3, space.rank, device="meta")) == []


def test_a_subclass_keeps_its_own_varrho_and_its_copy_is_seen():
    class Steep(gm.PoincareBall):
        @property
        def varrho(self):
            return torch.tensor([3.0], dtype=torch.float64)

    for space in (Steep(2), gm.Product(Steep(2))):
        assert space.amplitude(torch.ones(1)).log().item() == pytest.approx(3)
        assert "aten._to_copy.default" in on_host(space.amplitude, torch.ones(1, device="meta"))
