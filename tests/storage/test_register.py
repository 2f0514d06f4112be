"""Saving and loading networks on a space of the user's own."""

import pytest
import torch

import geomnn as gm
from geomnn.storage import _table
from tests.helpers import DISK, seeded
from tests.own_spaces import Bidisk


@pytest.fixture(autouse=True)
def forget():
    """Returns the function that undoes every registration."""
    before = [(table, dict(table)) for table in (_table.CLASSES, _table.NAMES)]

    def restore():
        for table, contents in before:
            table.clear()
            table.update(contents)

    yield restore
    restore()


class Wide(gm.ComplexBall):
    def __init__(self, half, *, label="wide"):
        super().__init__(2 * half)
        self.half, self.label = half, label
        self.weights = torch.arange(float(half))


def model_on(space):
    block = gm.nn.RResNet([gm.nn.InducedField(gm.nn.Horospheres(space, 2), hidden=2)])
    return torch.nn.Sequential(block, gm.nn.HorosphericalNetwork(space, 4)).double().eval()


@pytest.mark.parametrize("make", [Bidisk, lambda: Wide(2, label="mine"), lambda: gm.Product(Bidisk(), DISK)])
def test_a_registered_space_loads_to_the_bit_and_trains_on(make, tmp_path):
    assert (gm.storage.register(Bidisk), gm.storage.register(Wide)) == (Bidisk, Wide)
    space = make()
    model, x = model_on(space), space.sample(5, generator=seeded())
    gm.save(model, tmp_path / "model.safetensors")
    for loaded in (
        gm.load(tmp_path / "model.safetensors"),
        gm.load(tmp_path / "model.safetensors", into=model_on(make())),
    ):
        assert (type(loaded[1].space), vars(loaded[1].space).get("label")) == (type(space), vars(space).get("label"))
        assert torch.equal(loaded(x), model(x))
        loaded(x).sum().backward()
        torch.optim.SGD(loaded.parameters(), 0.1).step()
        space.check_boundary(loaded[1].u)


def test_loading_needs_the_registration(tmp_path, forget):
    gm.storage.register(Bidisk, name="H2xH2")
    gm.save(model_on(Bidisk()), tmp_path / "model.safetensors")
    forget()
    with pytest.raises(ValueError, match=r"is a H2xH2, .* pass its class to geomnn\.storage\.register"):
        gm.load(tmp_path / "model.safetensors")


def test_without_it_the_model_is_filled_in(tmp_path):
    model, x = model_on(Bidisk()), Bidisk().sample(5, generator=seeded())
    gm.save(model, tmp_path / "model.safetensors")
    with pytest.raises(ValueError, match=r"into=model.*geomnn\.storage\.register"):
        gm.load(tmp_path / "model.safetensors")
    assert torch.equal(gm.load(tmp_path / "model.safetensors", into=model_on(Bidisk()))(x), model(x))
    gm.storage.register(Bidisk)
    assert torch.equal(gm.load(tmp_path / "model.safetensors", into=model_on(Bidisk()))(x), model(x))


def test_what_would_load_as_something_else_is_refused(tmp_path):
    class Forgetful(gm.ComplexBall):
        def __init__(self, size):
            super().__init__(size)

    gm.storage.register(Forgetful)
    with pytest.raises(ValueError, match="must keep each argument of its constructor"):
        gm.save(Forgetful(2), tmp_path / "space.safetensors")
    space = gm.storage.register(Wide)(2)
    space.weights += 1
    with pytest.raises(ValueError, match="its weights is"):
        gm.save(space, tmp_path / "space.safetensors")


def test_bad_registrations_are_refused():
    class Variadic(Bidisk):
        def __init__(self, *sizes):
            super().__init__()

    gm.storage.register(Bidisk)
    with pytest.raises(ValueError, match="the name Bidisk belongs to Bidisk"):
        gm.storage.register(Wide, name="Bidisk")
    with pytest.raises(ValueError, match="already registered"):
        gm.storage.register(gm.SPD)
    with pytest.raises(TypeError, match=r"unlike \*sizes"):
        gm.storage.register(Variadic)
    with pytest.raises(TypeError, match=r"subclass of geomnn\.Manifold"):
        gm.storage.register(Bidisk())
