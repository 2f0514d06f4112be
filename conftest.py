"""Options and fixtures that tests/ and verify/ share."""

import contextlib
import importlib
import os
from pathlib import Path

import pytest
import torch

from geomnn._util.arguments import usable_device

# What a machine with a GPU may lack. A test, or a whole file, that imports one of these is skipped there.
OPTIONAL = ("IPython", "chardet", "clevercsv", "flint", "nbclient", "nbformat", "pandas", "pyarrow", "pyriemann")
OPTIONAL += ("geoopt", "torch_geometric")


def pytest_addoption(parser):
    parser.addoption("--device", default="cpu", help="the torch device to compute on, or 'simulated'; see docs/gpu.md")
    parser.addoption("--slow", action="store_true", help="also run the checks that take minutes")
    parser.addoption("--data", type=Path, metavar="DIR", help="the folder of the datasets; see docs/experiments.md")


def pytest_configure(config):
    config.addinivalue_line("markers", "accelerator: compares the device with the CPU, so is left out on the CPU")
    # The programs that tests start must find this checkout too, though it is not installed.
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(Path(__file__).parent), os.getenv("PYTHONPATH")]))
    name = config.getoption("--device")
    if name == "simulated":
        importlib.import_module("tests.simulated").install()
    try:
        usable_device(name)
    except ValueError as error:
        raise pytest.UsageError(str(error)) from None


@contextlib.contextmanager
def _skipping_what_is_not_installed():
    try:
        yield
    except (ModuleNotFoundError, pytest.Collector.CollectError) as error:
        cause = error if isinstance(error, ModuleNotFoundError) else error.__cause__
        if not isinstance(cause, ModuleNotFoundError) or cause.name not in OPTIONAL:
            raise
        pytest.skip(f"needs {cause.name}, which is not installed")


class _Module(pytest.Module):
    def collect(self):
        with _skipping_what_is_not_installed():
            return super().collect()


def pytest_pycollect_makemodule(module_path, parent):
    return _Module.from_parent(parent, path=module_path)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup():
    with _skipping_what_is_not_installed():
        return (yield)


pytest_runtest_call = pytest_runtest_setup


def pytest_collection_modifyitems(config, items):
    if config.getoption("--device") == "cpu":
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("accelerator")])
        items[:] = [item for item in items if not item.get_closest_marker("accelerator")]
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
