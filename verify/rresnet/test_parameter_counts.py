"""Table 11, recounted on the architecture of appendix C.7."""

import torch

import geomnn as gm
from verify.claims import CORRECTED, COUNT, HOLDS, RRESNET, SUBSTANTIVE, claim

SOURCE, TARGET, EMOTIONS = gm.SPD(400), gm.SPD(50), 7


def count(field, device):
    """The trainable numbers in a BiMap from 400 to 50, one residual layer, and a linear map of the logarithm."""
    layer = gm.nn.RResNet([field], [gm.nn.BiMap(SOURCE, TARGET)])
    model = torch.nn.Sequential(layer, gm.nn.LinearDecoder(TARGET, EMOTIONS)).to(device)
    return sum(parameter.numel() for parameter in model.parameters() if parameter.requires_grad)


@claim(RRESNET, "Table 11", verdict=HOLDS, method=COUNT)
def test_parameter_counts_of_the_first_three_designs(device):
    """Where a net is one linear layer, designs 1 to 3 give the AFEW model 6,290,007, 1,664,407 and 38,782 weights."""
    designs = gm.nn.EmbeddedField, gm.nn.StructuredField, gm.nn.ConstantField
    assert [count(design(TARGET), device) for design in designs] == [6_290_007, 1_664_407, 38_782]


@claim(
    RRESNET,
    "Table 11",
    verdict=CORRECTED,
    method=COUNT,
    printed="with design 4 the AFEW model has 45,057 parameters",
    repaired="the model that is described has 42,557",
    grade=SUBSTANTIVE,
)
def test_parameter_count_of_the_spectral_design(measured, device):
    r"""The AFEW model of appendix C.7, with design 4 and the one linear layer that Table 12 gives it, has 42,557
    parameters, not 45,057 as printed in our copy.

    The BiMap has 20,000, $Q$ has 2,500, the layer 2,550 and the classifier 17,507. The same way of counting gives the
    table's other three figures. The gap is the size of one $50 \times 50$ matrix, and the paper does not say what that
    is.
    """
    found = count(gm.nn.SpectralField(TARGET), device)
    measured(f"{found:,}")
    assert found == 400 * 50 + 50 * 50 + (50 + 1) * 50 + (50 * 50 + 1) * EMOTIONS == 42_557
    assert 45_057 - found == 50 * 50
