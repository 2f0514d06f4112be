"""The docstrings of the public names, from which the API reference is made."""

import doctest
import inspect
import re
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


def arguments(item):
    """A class that takes its constructor from another library has none to document."""
    if inspect.isclass(item) and not public.is_ours(item.__init__):
        return set(getattr(item, "_fields", ()))
    return set(inspect.signature(item.__init__ if inspect.isclass(item) else item).parameters) - {"self", "cls"}


def listed(text):
    """The names that head an entry under Args or Attributes."""
    sections = re.findall(r"(?m)^(?:Args|Attributes):\n((?:    .*\n?)+)", text)
    return set(re.findall(r"\w+", " ".join(re.findall(r"(?m)^    ([\w*, ]+):", "".join(sections)))))


def quoted(text):
    """The words between double backticks."""
    return set(re.findall(r"\w+", " ".join(re.findall(r"(?s)``(.+?)``", text))))


def own_text(item):
    return inspect.cleandoc(item.__doc__ or "")


@pytest.mark.parametrize("name", public.items())
def test_a_function_or_class_lists_its_arguments_and_its_result(name):
    item = public.items()[name]
    assert arguments(item) - listed(own_text(item)) == set()
    if not inspect.isclass(item) and inspect.signature(item).return_annotation is not None:
        assert "\nReturns:\n" in own_text(item)


@pytest.mark.parametrize("name", [name for name, item in public.items().items() if inspect.isclass(item)])
def test_a_method_names_its_arguments(name):
    """A sentence will do, also in the method that it overrides. The class may describe ``forward`` and ``__call__``.

    Other methods that override those of another library, such as torch's hooks, are that library's to document.
    """
    cls, missing = public.items()[name], {}
    for method, function in inspect.getmembers(cls, lambda each: inspect.isfunction(each) or inspect.ismethod(each)):
        is_call = method in ("forward", "__call__")
        is_foreign = any(method in vars(base) for base in cls.__mro__ if not public.is_ours(base))
        if not public.is_ours(function) or (not is_call and (is_foreign or method.startswith("_"))):
            continue
        versions = [getattr(base, method) for base in cls.__mro__ if method in vars(base)]
        text = "\n\n".join(map(own_text, [*versions, cls] if is_call else versions))
        if absent := arguments(function) - listed(text) - quoted(text):
            missing[method] = absent
    assert missing == {}


def test_four_in_five_functions_and_classes_have_an_example():
    without = [name for name in public.items() if name not in WITH_EXAMPLES]
    assert len(without) <= len(public.items()) / 5, without
