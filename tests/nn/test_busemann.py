import numpy as np
import pytest
import torch
from scipy import linalg

import geomnn as gm
from geomnn.nn import log_pivots
from tests.helpers import seeded


@pytest.mark.parametrize("space", [gm.SPD(5), gm.HPD(3)], ids=str)
def test_the_pivots_of_a_flags_first_rows_begin_its_composite_distance(space):
    x, u = space.sample(7, generator=seeded(0)), space.boundary.sample(4, generator=seeded(1))
    expected = space.composite_distance(x[:, None], u)[..., :2]
    x, u = (each if isinstance(space, gm.SPD) else torch.view_as_complex(each.contiguous()) for each in (x, u))
    torch.testing.assert_close(log_pivots(x, u[:, :2]), expected)


def test_the_decoder_is_linear_in_log_minors_and_the_logarithm():
    x = gm.SPD(4).sample(6, generator=seeded(0))
    decoder = gm.nn.BusemannDecoder(gm.SPD(4), 3, 2, 5).double().requires_grad_(False)
    filters = decoder.filters.numpy()
    small = filters @ x.numpy()[:, None] @ filters.swapaxes(1, 2)
    pivots = np.stack([small[..., 0, 0], np.linalg.det(small) / small[..., 0, 0]], -1)
    features = np.hstack([np.log(pivots).reshape(6, -1) / 2, [linalg.logm(each).ravel() for each in x.numpy()]])
    expected = decoder.linear(torch.tensor(features))
    torch.testing.assert_close(decoder(x.unflatten(0, (2, 3))), expected.unflatten(0, (2, 3)))
    assert decoder(x[:0]).shape == (0, 5)


def test_the_real_form_stretches_distances_by_the_root_of_two():
    space, layer = gm.HPD(3), gm.nn.RealForm(gm.HPD(3))
    x, y = space.sample(2, generator=seeded(0))
    torch.testing.assert_close(gm.SPD(6).dist(layer(x), layer(y)), 2**0.5 * space.dist(x, y))


def test_a_bank_adds_its_bands():
    bank = gm.nn.Bank(torch.nn.Identity(), torch.nn.ReLU())
    assert bank(torch.tensor([[[-1.0, 2.0], [-10.0, 20.0]]])).tolist() == [[-1, 22]]


def test_bad_arguments():
    with pytest.raises(ValueError, match="depth must be at most 3"):
        gm.nn.BusemannDecoder(gm.SPD(3), 2, 4, 2)
    with pytest.raises(ValueError, match=r"\(count, 1, ...\)"):
        gm.nn.Bank(torch.nn.Identity())(torch.ones(3, 2, 4))
    with pytest.raises(TypeError, match="HPD"):
        gm.nn.RealForm(gm.SPD(2))
