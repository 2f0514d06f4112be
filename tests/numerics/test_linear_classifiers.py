import numpy as np
import pytest
import torch
from sklearn.covariance import ledoit_wolf
from sklearn.linear_model import LogisticRegression

from geomnn._numerics.discriminant import discriminants
from geomnn._numerics.logistic import logistic_path

SHAPES = pytest.mark.parametrize("size", [5, 50], ids=["tall", "wide"])


def three_classes(size):
    random, labels = np.random.default_rng(0), np.arange(30) % 3
    return 7 + (random.normal(size=(30, size)) + random.normal(size=(3, size))[labels]) * np.logspace(
        -1, 1, size
    ), labels


@SHAPES
@pytest.mark.parametrize("standardize", [False, True])
def test_discriminants_are_gaussian_log_densities_under_ledoit_and_wolfs_covariance(size, standardize):
    x, labels = three_classes(size)
    x[:, 1:] += x[:, :1] * 30
    means = np.stack([x[labels == k].mean(0) for k in range(3)])
    units = (x - means[labels]).std(0) if standardize else np.ones(size)
    covariance = ledoit_wolf((x - means[labels]) / units, assume_centered=True)[0] * np.outer(units, units)
    expected = -np.einsum("nki,ij,nkj->nk", x[:, None] - means, np.linalg.inv(covariance), x[:, None] - means) / 2
    weight, bias = discriminants(torch.tensor(x), torch.tensor(np.eye(3)[labels]), [1.0], standardize=standardize)
    found = x @ weight[0].numpy().T + bias[0].numpy()
    np.testing.assert_allclose(np.diff(found), np.diff(expected), rtol=1e-8)


@SHAPES
def test_the_logistic_path_is_scikit_learns(size):
    x, labels = three_classes(size)
    weights, penalties = np.random.default_rng(1).exponential(size=30), np.array([1, 0.01])
    for penalty, (weight, bias) in zip(penalties, logistic_path(x, labels, weights, penalties), strict=True):
        peer = LogisticRegression(C=1 / (2 * penalty * weights.sum()), solver="newton-cg", tol=1e-10)
        expected = peer.fit(x, labels, weights).predict_proba(x)
        np.testing.assert_allclose(torch.tensor(x @ weight.T + bias).softmax(1), expected, atol=3e-3)
