"""``check_point`` and the classifier refuse singular covariances, and accept well-posed ones in any units."""

import numpy as np
import pytest
import torch

import geomnn as gm
from geomnn.data import check_covariances

both_metrics = pytest.mark.parametrize("kind", [gm.SPD, gm.SPDLogEuclidean])
both_dtypes = pytest.mark.parametrize("dtype", [np.float32, np.float64])
# From subnormal entries to nearly the largest.
SCALES = {np.float32: (1e-41, 1e-26, 1, 1e37), np.float64: (1e-315, 1e-26, 1, 1e307)}


def singular_covariances(n, dtype, count=20):
    """Of an average reference, of one channel that mixes the others, and of too few frames; summed in ``dtype``."""
    random = np.random.default_rng(n)
    frames = random.normal(size=(count, n, 200)).astype(dtype)
    mixture = random.normal(size=(count, 1, n - 1)).astype(dtype) @ frames[:, 1:] / n
    for each in (
        frames - frames.mean(1, keepdims=True),
        np.concatenate([mixture, frames[:, 1:]], 1),
        frames[..., : n - 1],
    ):
        yield from each @ each.swapaxes(1, 2) / each.shape[-1]


@both_metrics
@both_dtypes
@pytest.mark.parametrize("n", [2, 3, 8, 64])
def test_singular_covariances_are_refused_at_any_scale(kind, dtype, n):
    for matrix in singular_covariances(n, dtype):
        for scale in SCALES[dtype]:
            scaled = (matrix.astype(np.float64) * scale).astype(dtype)
            with pytest.raises(ValueError, match="x is not positive definite"):
                kind(n).check_point(torch.from_numpy(scaled))
            with pytest.raises(ValueError, match="not positive definite"):
                check_covariances(scaled[None], "X")


def test_the_refusal_names_the_row_and_the_way_out():
    x = np.stack([np.eye(8), next(singular_covariances(8, np.float64))])
    with pytest.raises(ValueError, match=r"x\[1\] is not positive definite: it is singular.*shrinkage"):
        gm.SPD(8).check_point(x)


@both_metrics
@pytest.mark.parametrize(("dtype", "condition", "decades"), [(np.float32, 1e6, 15), (np.float64, 1e14, 140)])
@pytest.mark.parametrize("n", [2, 3, 8, 64])
def test_well_posed_matrices_are_accepted_in_any_units(kind, dtype, condition, decades, n):
    random = np.random.default_rng(n)
    rotations = np.linalg.qr(random.normal(size=(20, n, n))).Q
    units = 10 ** random.uniform(-decades, decades, size=(20, n, 1))
    factors = units * rotations * np.geomspace(1, condition**-0.5, n)
    x = (factors @ factors.swapaxes(1, 2)).astype(dtype)
    assert kind(n).check_point(x) is None
    assert check_covariances(x, "X").shape == x.shape


def test_the_threshold_follows_the_points_and_not_a_learnt_curvature():
    product = gm.Product(gm.PoincareBall(1, learnable=True), gm.SPD(2)).float()
    x = torch.tensor([0, 1, 1 - 1e-7, 1 - 1e-7, 1], dtype=torch.float64)
    product.check_point(x)
    with pytest.raises(ValueError, match=r"in factor 1.*singular"):
        product.check_point(x.float())


@both_metrics
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float32, torch.float64], ids=str)
@pytest.mark.parametrize("n", [2, 3, 8])
def test_exp_gives_valid_points_on_both_sides_of_the_threshold(kind, dtype, n):
    direction = torch.randn(2000, n, 1, dtype=torch.float64, generator=torch.Generator().manual_seed(n))
    direction /= direction.norm(dim=1, keepdim=True)
    v = -torch.linspace(0, 45, 2000)[:, None, None] * direction * direction.mT
    assert kind(n).check_point(kind(n).exp(torch.eye(n, dtype=dtype), v.to(dtype))) is None
