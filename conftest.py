"""Options and fixtures that tests/ and verify/ share."""

from pathlib import Path

import pytest
import torch


def pytest_addoption(parser):
    parser.addoption("--device", default="cpu", help="the torch device on which transforms and networks are built")
    parser.addoption("--slow", action="store_true", help="also run the checks that take minutes")
    parser.addoption("--data", type=Path, metavar="DIR", help="the folder of the papers' datasets; see paper_checks.md")


def pytest_collection_modifyitems(config, items):
    for item in items:
        if item.get_closest_marker("slow") and not config.getoption("--slow"):
            item.add_marker(pytest.mark.skip(reason="takes minutes: run with --slow"))


@pytest.fixture(scope="session")
def device(request):
    return torch.device(request.config.getoption("--device"))


@pytest.fixture(scope="session")
def data(request):
    folder = request.config.getoption("--data")
    if folder is None:
        pytest.skip("needs the datasets: run with --data=DIR")
    if not folder.is_dir():
        pytest.exit(f"--data: {folder} is not a folder", pytest.ExitCode.USAGE_ERROR)
    return folder
