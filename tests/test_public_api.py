"""A program or a command line that was written for the last release still works."""

import inspect
import json

import click
import pytest

import geomnn as gm
from geomnn.cli import main
from tests import public_api

RELEASED = json.loads(public_api.SNAPSHOT.read_text(encoding="utf-8"))


def breaks():
    return public_api.breaks(RELEASED, public_api.describe())


def test_nothing_of_the_release_has_changed():
    assert breaks() == []


def test_a_removed_name_is_found(monkeypatch):
    monkeypatch.setattr(gm.targets, "__all__", [name for name in gm.targets.__all__ if name != "bump"])
    assert breaks() == ["geomnn.targets.bump is gone"]


def test_a_removed_method_is_found_in_the_classes_that_inherit_it(monkeypatch):
    for base in gm.Sphere.__mro__:
        if "mean" in vars(base):
            monkeypatch.delattr(base, "mean")
    assert "geomnn.Sphere.mean is gone" in breaks()


@pytest.mark.parametrize(
    ("planted", "found"),
    [
        (lambda file: None, ["the parameter path is gone", "file is new and required"]),
        (lambda *, path: None, ["path is now keyword-only"]),
        (lambda strict=True, path=None: None, ["path has moved"]),
        (lambda path, strict: None, ["strict is new and required"]),
        (lambda path, strict=True: None, []),
    ],
)
def test_a_changed_parameter_is_found(monkeypatch, planted, found):
    monkeypatch.setattr(gm.storage, "read_notes", planted)
    assert breaks() == [f"geomnn.storage.read_notes: {fault}" for fault in found]


def test_a_changed_default_is_found(monkeypatch):
    signature = inspect.signature(gm.reconstruct)
    planted = [each.replace(default=2.0) if name == "radius" else each for name, each in signature.parameters.items()]
    monkeypatch.setattr(gm.reconstruct, "__signature__", signature.replace(parameters=planted), raising=False)
    assert "geomnn.reconstruct: the default of radius is no longer 1.0" in breaks()


def test_a_removed_flag_is_found(monkeypatch):
    command = main.commands["train"]
    monkeypatch.setattr(command, "params", [each for each in command.params if each.name != "seed"])
    assert breaks() == ["geomnn train --seed is gone"]


def test_a_changed_or_newly_required_flag_is_found(monkeypatch):
    command = main.commands["train"]
    monkeypatch.setattr(next(each for each in command.params if each.name == "seed"), "default", 7)
    monkeypatch.setattr(command, "params", [*command.params, click.Option(["--new"], required=True)])
    required, default = breaks()
    assert required.startswith("geomnn train: required flags changed")
    assert default == "geomnn train --seed: default changed from 0 to 7"
