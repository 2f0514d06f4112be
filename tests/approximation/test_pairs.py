"""The activation and the wavelet of ``approximate``."""

import pytest
import torch

import geomnn as gm
from tests.helpers import DISK, ball_points, largest, on_disk, seeded

POINTS = DISK.sample(150, radius=0.8, generator=seeded())


@pytest.mark.parametrize("activation", [torch.sin, lambda z: torch.cos(30 * z), torch.exp], ids=["sin", "fast", "exp"])
def test_an_activation_without_a_transform_is_fitted(activation, device):
    result = gm.approximate(DISK, on_disk, radius=0.6, tol=1e-3, activation=activation, method="refined", device=device)
    x = ball_points(DISK, 0.6).to(device)
    assert largest(result.network(x) - on_disk(x)) <= 1e-3
    assert (result.rho, result.norm) == (None, None)


@pytest.mark.parametrize("method", ["importance", "sampling", "ridgelet"])
def test_a_method_that_takes_the_transform_refuses_a_sine(method):
    with pytest.raises(ValueError, match=r'sin oscillates for ever.*"auto"'):
        gm.approximate(DISK, on_disk, activation=torch.sin, method=method)


def test_the_proof_is_followed_with_the_given_wavelet(device):
    rho = gm.Wavelet(lambda w: w**12 * torch.exp(-(w**4) / 4), 12, "even")
    options = {"radius": 0.6, "tol": 0.1, "activation": "gelu", "method": "ridgelet", "device": device}
    result, x = gm.approximate(DISK, on_disk, rho=rho, **options), ball_points(DISK, 0.6, count=200).to(device)
    assert result.rho is rho
    assert largest(result.network(x) - on_disk(x)) <= 0.1


def test_sampling_chooses_a_wavelet_with_a_small_norm_and_the_error_follows(device):
    options = {"points": POINTS, "width": 1000, "method": "sampling", "device": device}
    chosen, high = (gm.approximate(DISK, on_disk, rho=rho, **options) for rho in (None, gm.GaussianDerivative(19, 1.9)))
    assert chosen.norm < high.norm / 4
    assert chosen.error < high.error / 2
    # Seen from the origin, which is near the centre of the points, the weights' moduli sum to about the norm.
    assert float(chosen.network.neurons()[3].abs().sum()) == pytest.approx(chosen.norm, rel=0.05)


def test_a_wavelet_is_refused_by_a_method_that_has_no_use_for_it():
    with pytest.raises(ValueError, match="no use for rho; those that do are importance, sampling, ridgelet"):
        gm.approximate(DISK, on_disk, rho=gm.GaussianDerivative(3, 1.0))
    with pytest.raises(TypeError, match="rho must be"):
        gm.approximate(DISK, on_disk, rho=3, method="sampling")


def test_a_wrong_transform_matters_only_where_nothing_is_fitted():
    tanh = gm.activations.get("tanh")
    unitary = gm.Activation(torch.tanh, lambda w: tanh.fourier(w) / (2 * torch.pi) ** 0.5, 1, "odd")
    options = {"points": POINTS[:60], "activation": unitary}
    result = gm.approximate(DISK, on_disk, method="importance", tol=0.05, **options)
    assert largest(result.network(POINTS[:60]) - on_disk(POINTS[:60])) <= 0.05
    for method in ("sampling", "ridgelet"):
        with pytest.raises(ValueError, match="is wrong by"):
            gm.approximate(DISK, on_disk, method=method, **options)
