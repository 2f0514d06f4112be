"""Each claim here starts from the same seed, which torch's layers draw their weights from, and at 60 digits."""

import mpmath
import pytest
import torch


@pytest.fixture(autouse=True)
def _seeded():
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        yield


@pytest.fixture(autouse=True)
def _precision():
    """Room for the arithmetic that the references do between calls to ``geomnn.exact``."""
    with mpmath.workdps(60):
        yield
