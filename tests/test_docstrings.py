"""The docstrings of the public names, from which the API reference is made."""

import doctest
import inspect
from pathlib import Path
from unittest import mock

import pytest
import torch
from matplotlib import pyplot

import geomnn as gm
from docs import public
from geomnn.storage import _table


def documented():
    """Each public function, class, method and property. A method that several classes inherit comes once."""
    names = {}
    for name, item in public.items().items():
        names[item] = name
        for attribute, member in public.members(item).items() if inspect.isclass(item) else ():
            names.setdefault(member, f"{name}.{attribute}")
    return {name: item for item, name in names.items()}


DOCUMENTED = documented()
WITH_EXAMPLES = [name for name, item in DOCUMENTED.items() if ">>>" in (item.__doc__ or "")]


@pytest.fixture
def isolated(tmp_path, monkeypatch):
    """An example may write files, draw random numbers, register a class and open figures. None of that outlasts it."""
    monkeypatch.chdir(tmp_path)
    with torch.random.fork_rng(devices=[]), mock.patch.dict(_table.CLASSES), mock.patch.dict(_table.NAMES):
        torch.manual_seed(0)
        yield
    pyplot.close("all")


@pytest.mark.usefixtures("isolated")
@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_an_example_prints_what_it_shows(name):
    example = doctest.DocTestParser().get_doctest(DOCUMENTED[name].__doc__, {"gm": gm, "torch": torch}, name, None, 0)
    results = doctest.DocTestRunner(verbose=False).run(example)
    assert results.attempted > 0
    assert results.failed == 0


def test_the_reference_lists_every_module_with_public_names():
    listed = Path(public.__file__).with_name("modules.rst").read_text(encoding="utf-8").split()
    assert {name.rpartition(".")[0] for name in public.items()} <= set(listed)
