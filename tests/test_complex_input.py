"""No map or layer drops an imaginary part, and each reads NumPy arrays."""

import inspect

import numpy as np
import pytest
import torch

import geomnn as gm
from geomnn import nn
from tests.helpers import DISK, SPD2, seeded
from tests.layers import BALL, FLAT, LAYERS, make
from tests.zoo import ZOO, label, maps_with_arguments

every_manifold = pytest.mark.parametrize("manifold", ZOO, ids=label)


@every_manifold
def test_every_public_method_is_tried(manifold):
    public = {name for name, _ in inspect.getmembers(type(manifold), inspect.isfunction) if name[0] != "_"}
    without_points = {"origin", "sample", "boundary_rule", *dir(torch.nn.Module)}
    without_points |= {"boundary_resolution", "largest_distance", "largest_height"}
    # The transforms, layers and plots call these on input that they have read. Not every space has them all.
    hooks = {"busemann", "centered_chart", "chart_radial_coordinates", "fast_transform", "heat_kernel", "round_point"}
    hooks |= {"horospherical_chart", "horospherical_density", "resolvable_radius", "section", "section_position"}
    if isinstance(manifold, gm.Siegel) and manifold.n > 3:
        public.remove("spherical_function")  # It refuses so large a boundary.
    assert public - without_points - hooks == set(maps_with_arguments(manifold))


@every_manifold
def test_every_map_names_its_complex_argument(manifold):
    for method, arguments in maps_with_arguments(manifold).items():
        for name, value in arguments.items():
            for wrong in (value + 0.1j, value.to(torch.complex64), value.numpy() + 0.1j):
                given = arguments | {name: wrong}
                with pytest.raises(ValueError, match=f"^{name} is complex"):
                    getattr(manifold, method)(*given.values())
                if method != "join":
                    with pytest.raises(ValueError, match=f"^{name} is complex"):
                        getattr(manifold, method)(**given)
    with pytest.raises(ValueError, match=r"^center is complex"):
        manifold.sample(1, center=manifold.origin() + 0.1j)


@every_manifold
def test_every_map_reads_arrays_as_tensors(manifold):
    for method, arguments in maps_with_arguments(manifold).items():
        function, (first, *others) = getattr(manifold, method), arguments.values()
        for given in (first, first.numpy(), first.tolist()):
            found = function(given, *[value.numpy() for value in others])
            torch.testing.assert_close(found, function(first, *others), rtol=1e-14, atol=1e-14)


def test_a_users_manifold_may_have_complex_points():
    class Plane(gm.Manifold):
        dim, point_shape = 2, (1,)

        def exp(self, x, v):
            return x + v

        def log(self, x, y):
            return y - x

        def inner(self, x, u, v):
            return (u * v.conj()).real.sum(-1)

        def project_tangent(self, x, v):
            return v

    x = torch.tensor([3 + 4j])
    assert Plane().dist(x, Plane().exp(x, x)) == 5
    with pytest.raises(ValueError, match=r"^x is complex"):
        Plane().riemannian_gradient(x, x)


def test_a_compiled_map_refuses_complex_input():
    x = torch.tensor([[2, 1j], [-1j, 2]])
    torch.compiler.reset()
    with pytest.raises(RuntimeError, match="x is complex"):
        torch.compile(SPD2.dist, fullgraph=True, backend="eager")(x, x.conj())
    with pytest.raises(ValueError, match="x is complex"):
        torch.compile(SPD2.dist, backend="eager")(x, x.conj())


def test_maps_do_not_share_one_allowance_of_compilations():
    """With ``fullgraph``, torch raises at the ninth compilation of one piece of code."""
    torch.compiler.reset()
    for manifold in (FLAT, gm.Sphere(2)):
        for method in ("exp", "log", "inner", "project_tangent", "dist"):
            function, arguments = getattr(manifold, method), maps_with_arguments(manifold)[method].values()
            compiled = torch.compile(function, fullgraph=True, backend="eager")
            assert torch.equal(compiled(*arguments), function(*arguments))


@pytest.mark.parametrize("name", LAYERS)
def test_every_layer_refuses_complex_points_and_reads_arrays(name):
    layer, x = make(name, dtype=torch.float64)
    entries = [layer]
    if isinstance(layer, nn.RResNet):
        field = layer.fields[0]
        entries += [field, field.step]
        if isinstance(field, nn.InducedField):
            entries += [field.features, lambda x: field.features.linearize(x)[0]]
    for entry in entries:
        with pytest.raises(ValueError, match="x is complex"):
            entry(x + 0.1j)
        torch.testing.assert_close(entry(x.numpy()), entry(x), rtol=1e-13, atol=1e-13)


OTHERS = {
    "expm": (lambda x: gm.manifolds.expm(1j * x[:2]), "matrix is complex"),
    "logm": (lambda x: gm.manifolds.logm(1j * x[:2]), "matrix is complex"),
    "sqrtm": (lambda x: gm.manifolds.sqrtm(1j * x[:2]), "matrix is complex"),
    "LogEig": (lambda x: nn.LogEig()(1j * x[:2]), "x is complex"),
    "BatchNormNet": (lambda x: nn.BatchNormNet(2, 3)(1j * x), "x is complex"),
    "SpectralConvolution": (lambda x: nn.SpectralConvolution()(1j * x), "spectrum is complex"),
    "Graph": (lambda x: nn.Graph([[0], [1]], 3)(1j * x), "features is complex"),
    "edges": (lambda x: nn.Graph([[0], [1 + 1j]], 3), "edge_index must be integers"),
    "a field's net": (lambda x: nn.EmbeddedField(DISK, lambda x: 1j * x)(x), "net's output is complex"),
    "a gyro net": (lambda x: nn.GyroResidual(SPD2, lambda x: 1j * x)(torch.eye(2)), "net's output is complex"),
    "own features": (lambda x: nn.FeatureMap(DISK, lambda x: 1j * x)(x), "result of function is complex"),
    "curvature": (lambda x: gm.PoincareBall(2, np.complex128(-1 + 1j)), "curvature must be real"),
    "radius": (lambda x: BALL.sample(1, radius=np.complex128(1 + 1j)), "radius must be"),
}


@pytest.mark.parametrize("name", OTHERS)
def test_other_complex_numbers_are_refused(name):
    call, message = OTHERS[name]
    with pytest.raises(ValueError, match=message):
        call(DISK.sample(3, generator=seeded()))
