"""The paper's constructions in mpmath, from their definitions. Arithmetic here runs at the caller's precision."""

import mpmath
import numpy as np


def precise(values):
    """Nested numbers, an array or a tensor, as an array of mpf."""
    values = values.tolist() if hasattr(values, "tolist") else values
    return np.vectorize(mpmath.mpf, otypes=[object])(np.array(values, dtype=object))


def length(values):
    return mpmath.norm(precise(values).flat)


def relative_error(found, expected):
    """Refuses NaN, which Python's ``max`` of several errors could pass over."""
    found, expected = precise(found), precise(expected)
    assert found.shape == expected.shape
    assert mpmath.isfinite(length(found - expected))
    return length(found - expected) / length(expected)


def gradients(space, features, x):
    """The Riemannian gradient of each feature, along the first axis, to two thirds of the digits of ``space``.

    Central differences give the partial derivatives, so no formula for a gradient is shared with the torch side.
    """
    x, spacing = precise(x), mpmath.mpf(10) ** -(space.digits // 3)
    shifts = spacing * np.eye(x.size, dtype=int).reshape(x.size, *x.shape)
    partials = np.array([(features(x + shift) - features(x - shift)) / (2 * spacing) for shift in shifts])
    return np.array([space.riemannian_gradient(x, column.reshape(x.shape)) for column in partials.T])


def induced_field(space, features, net):
    """``x -> sum_j net(features(x))_j grad features_j(x)``."""
    return lambda x: np.tensordot(net(features(precise(x))), gradients(space, features, x), 1)


def horospheres(space, normals, offsets):
    """``x -> b_j - <x,u_j>``, flattened."""
    offsets = precise(offsets).ravel()
    return lambda x: offsets - np.concatenate([space.composite_distance(x, normal) for normal in normals])


def residual_network(space, fields, x):
    """Equation 4."""
    for field in fields:
        x = space.exp(x, field(precise(x)))
    return x


def perceptron(layers):
    """The weights of torch's linear layers, with tanh between them."""

    def net(values):
        for index, layer in enumerate(layers):
            values = np.array([mpmath.tanh(value) for value in values]) if index else values
            values = precise(layer.weight) @ values + precise(layer.bias)
        return values

    return net


def eigenvalues(x):
    """In descending order."""
    return np.array(sorted(mpmath.eigsy(mpmath.matrix(((x + x.T) / 2).tolist()), eigvals_only=True), reverse=True))
