"""Table 11, recounted on the architecture of appendix C.7."""

import torch

import geomnn as gm
from verify.claims import COUNT, HOLDS, HOLDS_IF, RRESNET, claim

SOURCE, TARGET, EMOTIONS = gm.SPD(400), gm.SPD(50), 7


def count(field, device, *further):
    """The trainable numbers in a BiMap from 400 to 50, one residual layer, and a linear map of the logarithm."""
    layer = gm.nn.RResNet([field], [gm.nn.BiMap(SOURCE, TARGET)])
    model = torch.nn.Sequential(layer, *further, gm.nn.LinearDecoder(TARGET, EMOTIONS)).to(device)
    return sum(parameter.numel() for parameter in model.parameters() if parameter.requires_grad)


@claim(RRESNET, "Table 11", verdict=HOLDS, method=COUNT)
def test_parameter_counts_of_the_first_three_designs(device):
    """Where a net is one linear layer, designs 1 to 3 give the AFEW model 6,290,007, 1,664,407 and 38,782 weights."""
    designs = gm.nn.EmbeddedField, gm.nn.StructuredField, gm.nn.ConstantField
    assert [count(design(TARGET), device) for design in designs] == [6_290_007, 1_664_407, 38_782]


@claim(RRESNET, "Table 11", verdict=HOLDS_IF, method=COUNT)
def test_parameter_count_of_the_spectral_design_needs_one_more_matrix(device):
    """With design 4 the AFEW model has 45,057 weights, if it has one more 50 × 50 matrix than appendix C.7 describes.

    With one linear layer for its net, as Table 12 says, the model that is described has 42,557. An SPD batch norm would
    add the missing 2,500; the paper does not say what does.
    """
    assert count(gm.nn.SpectralField(TARGET), device, gm.nn.SPDBatchNorm(TARGET)) == 45_057
    assert count(gm.nn.SpectralField(TARGET), device) == 42_557
