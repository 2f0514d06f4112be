"""A symmetric space written from outside, with nothing but what the contract asks."""

import torch

import geomnn as gm

_DISK = gm.PoincareBall(2)


class Torus(gm.manifolds.Boundary):
    """Two unit vectors as the rows of a matrix, which has the shape of a flag and is none."""

    dim, shape = 2, (2, 2)

    def project(self, value):
        return value / value.norm(dim=-1, keepdim=True)

    def rule(self, resolution):
        nodes, weights = _DISK.boundary_rule(resolution)
        return nodes[torch.cartesian_prod(*[torch.arange(resolution)] * 2)], weights.outer(weights).flatten()

    def rule_size(self, resolution):
        return resolution**2


class Bidisk(gm.SymmetricSpace):
    """H² × H². A point is two points of the disk, as the rows of a matrix."""

    dim, point_shape = 4, (2, 2)
    roots = gm.RootSystem([[1, 0], [0, 1]], [1, 1])
    boundary = Torus()

    def origin(self, *, dtype=torch.float64, device=None):
        return torch.zeros(2, 2, dtype=dtype, device=device)

    def project_tangent(self, x, v):
        return _DISK.project_tangent(x, v)

    def inner(self, x, u, v):
        return _DISK.inner(x, u, v).sum(-1)

    def exp(self, x, v):
        return _DISK.exp(x, v)

    def log(self, x, y):
        return _DISK.log(x, y)

    def composite_distance(self, x, u):
        return _DISK.composite_distance(x, u)[..., 0]

    def translate(self, center, x, *, inverse=False):
        return _DISK.mobius_add(-center if inverse else center, x)

    def translate_boundary(self, center, u, *, inverse=False):
        rows = [_DISK.translate_boundary(center[i], u[..., i, :], inverse=inverse) for i in range(2)]
        return torch.stack(rows, -2)

    def radial_coordinates(self, x):
        return _DISK.dist(0 * x, x)

    def horospherical_chart(self, height, offset, u):
        rows = [_DISK.horospherical_chart(height[:, i, None], offset[:, i, None], u[:, i]) for i in range(2)]
        return torch.stack(rows, -2)

    def horospherical_density(self, offset):
        return torch.cosh(offset / 2).prod(-1)
