"""The public names, found from each ``__all__``. The API reference shows them, and the tests check their docstrings."""

import functools
import importlib
import inspect
import pkgutil
from collections.abc import Iterator
from types import ModuleType
from typing import Any


def _modules(name: str = "geomnn") -> Iterator[ModuleType]:
    module = importlib.import_module(name)
    yield module
    for child in pkgutil.iter_modules(getattr(module, "__path__", [])):
        if not child.name.startswith("_") and child.name != "cli":
            yield from _modules(f"{name}.{child.name}")


def is_ours(item: Any) -> bool:
    return str(getattr(item, "__module__", "")).startswith("geomnn")


@functools.cache
def items() -> dict[str, Any]:
    """Each public function and class by its full name, in the first module that exports it."""
    names: dict[Any, str] = {}
    for module in _modules():
        for name in sorted(module.__all__, key=str.lower):
            if callable(item := getattr(module, name)):
                names.setdefault(item, f"{module.__name__}.{name}")
    return {name: item for item, name in names.items()}


def public_bases(cls: type) -> dict[str, type]:
    return {name: item for name, item in items().items() if item in cls.__mro__[1:]}


def members(cls: type) -> dict[str, Any]:
    """The documented methods and properties of a class, with those of its private bases but not of its public ones."""
    elsewhere = {each for base in public_bases(cls).values() for each in base.__mro__}
    found: dict[str, Any] = {}
    for base in cls.__mro__:
        if not is_ours(base) or base in elsewhere:
            continue
        for name, member in vars(base).items():
            # Class methods, properties and cached properties hold their function.
            function = next(
                (getattr(member, key) for key in ("__func__", "fget", "func") if hasattr(member, key)), member
            )
            is_public = not name.startswith("_") or name == "__call__"
            if is_public and inspect.isfunction(function) and is_ours(function) and function.__doc__:
                found.setdefault(name, member)
    return found


def _member_kinds(cls: type) -> dict[str, str]:
    properties = (property, functools.cached_property)
    return {name: "property" if isinstance(member, properties) else "method" for name, member in members(cls).items()}


def template_context() -> dict[str, Any]:
    """What ``templates/`` needs: the names in each module, and the members and public bases of each class."""
    contents: dict[str, list[str]] = {}
    for name in items():
        module, _, short = name.rpartition(".")
        contents.setdefault(module, []).append(short)
    classes = {name: item for name, item in items().items() if inspect.isclass(item)}
    return {
        "contents": contents,
        "class_members": {name: _member_kinds(cls) for name, cls in classes.items()},
        "class_bases": {name: list(public_bases(cls)) for name, cls in classes.items()},
    }
