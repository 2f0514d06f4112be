"""Torch modules with random weights, each beside the mpmath function that the paper defines by those weights."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch

import geomnn as gm
from geomnn import exact
from verify.rresnet import references
from verify.rresnet.references import precise, relative_error

DIGITS = 50


class Space(NamedTuple):
    manifold: gm.Manifold
    reference: object


class Twin(NamedTuple):
    module: torch.nn.Module
    reference: Callable


def space(name, *arguments):
    return Space(getattr(gm, name)(*arguments), getattr(exact, name)(*arguments, digits=DIGITS))


def largest_error(found, reference, points):
    """Of a batch that torch computed, relative to the reference at each point."""
    return max(relative_error(row, reference(precise(point))) for row, point in zip(found, points, strict=True))


def perceptron(width, scale=0.5):
    """A tanh net from ``width`` values to as many. ``scale`` keeps steps at lengths near 1."""
    first, last = torch.nn.Linear(width, 5, dtype=torch.float64), torch.nn.Linear(5, width, dtype=torch.float64)
    with torch.no_grad():
        last.weight *= scale
        last.bias *= scale
    return Twin(torch.nn.Sequential(first, torch.nn.Tanh(), last), references.perceptron([first, last]))


def boundary_points(on, count):
    normals = torch.randn(count, *on.manifold.boundary_shape, dtype=torch.float64)
    return torch.linalg.qr(normals).Q if normals.ndim == 3 else normals / normals.norm(dim=-1, keepdim=True)


def horospheres(on, normals, offsets=None):
    features = gm.nn.Horospheres(on.manifold, len(normals)).double()
    offsets = torch.randn_like(features.bias) if offsets is None else offsets
    with torch.no_grad():
        features.normals.copy_(normals)
        features.bias.copy_(offsets.reshape(features.bias.shape))
    return Twin(features, references.horospheres(on.reference, normals, offsets))


def eigenvalues(on):
    return Twin(gm.nn.Eigenvalues(on.manifold), references.eigenvalues)


def induced(on, features, net=None, **options):
    net = net or perceptron(features.module.size)
    field = gm.nn.InducedField(features.module, net.module, **options)
    return Twin(field, references.induced_field(on.reference, features.reference, net.reference))


def embedded(on, **options):
    """Equation 5, which on matrices is design 1."""
    net = perceptron(int(np.prod(on.reference.point_shape)))

    def field(x):
        return on.reference.project_tangent(x, net.reference(x.ravel()).reshape(x.shape))

    return Twin(gm.nn.EmbeddedField(on.manifold, net.module, **options), field)


def _symmetric(entries, n):
    """The row-major injection of an upper triangle."""
    matrix, (rows, columns) = np.empty((n, n), dtype=object), np.triu_indices(n)
    matrix[rows, columns] = matrix[columns, rows] = entries
    return matrix


def structured(on, **options):
    """Design 2."""
    net, n = perceptron(on.reference.dim), on.reference.n
    field = gm.nn.StructuredField(on.manifold, net.module, **options)
    return Twin(field, lambda x: _symmetric(net.reference(x[np.triu_indices(n)]), n))


def constant(on, **options):
    """Design 3."""
    field = gm.nn.ConstantField(on.manifold, **options).double()
    torch.nn.init.normal_(field.entries, std=0.2)
    return Twin(field, lambda x: _symmetric(precise(field.entries), on.reference.n))


def spectral(on, **options):
    """Design 4, with every parameter moved so that the frame is not the one that it starts with."""
    net = perceptron(on.reference.n)
    field = gm.nn.SpectralField(on.manifold, net.module, **options).double()
    with torch.no_grad():
        for parameter in field.parameters():
            parameter += torch.randn_like(parameter) / 10

    def reference(x):
        frame = precise(field.frame)
        assert relative_error(frame @ frame.T, np.eye(len(frame))) < 1e-14
        return frame @ np.diag(net.reference(references.eigenvalues(x))) @ frame.T

    return Twin(field, reference)


def network(on, fields):
    """Equation 4."""
    model = gm.nn.RResNet([field.module for field in fields])
    return Twin(model, lambda x: references.residual_network(on.reference, [field.reference for field in fields], x))
