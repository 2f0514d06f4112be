"""Options and fixtures that tests/ and verify/ share."""

import pytest
import torch


def pytest_addoption(parser):
    parser.addoption("--device", default="cpu", help="the torch device on which transforms and networks are built")


@pytest.fixture(scope="session")
def device(request):
    return torch.device(request.config.getoption("--device"))
