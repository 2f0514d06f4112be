"""Describes the public API and the command's flags, and lists what has broken since the last release.

At a release, ``python -m tests.public_api [CHECKOUT]`` writes the snapshot, from this checkout or the one given.
"""

import ast
import functools
import importlib
import inspect
import json
import pkgutil
import re
import sys
from pathlib import Path

import click

SNAPSHOT = Path(__file__).parent / "saved" / "public_api.json"


def describe():
    """Map each public name to a list of parameters if it can be called, and each flag to its settings."""
    api = {}
    for module in _public_modules(importlib.import_module("geomnn")):
        for name in module.__all__:
            api |= _describe_item(f"{module.__name__}.{name}", getattr(module, name))
    return api | _describe_command("geomnn", importlib.import_module("geomnn.cli").main)


def breaks(released, current):
    """One line for each entry of ``released`` that a program could no longer use as it did."""
    found = []
    for name, old in released.items():
        if name not in current:
            found.append(f"{name} is gone")
        elif isinstance(old, list):
            found += [f"{name}: {fault}" for fault in _signature_breaks(old, current[name])]
        elif isinstance(old, dict):
            found += [f"{name}: {fault}" for fault in _setting_breaks(old, current[name])]
    return found


def _public_modules(module):
    yield module
    for child in pkgutil.iter_modules(getattr(module, "__path__", [])):
        if not child.name.startswith("_"):
            yield from _public_modules(importlib.import_module(f"{module.__name__}.{child.name}"))


def _is_ours(item):
    return getattr(item, "__module__", "").startswith("geomnn")


def _describe_item(name, item):
    if not inspect.isclass(item):
        return {name: _parameters(item) if inspect.isroutine(inspect.unwrap(item)) else "attribute"}
    ours = [base for base in item.__mro__ if _is_ours(base)]
    has_constructor = any("__init__" in vars(base) or "__new__" in vars(base) for base in ours)
    api = {name: _parameters(item) if has_constructor and not _needs_private_object(item) else "class"}
    for member in sorted({member for base in ours for member in _members(base)}):
        value = inspect.getattr_static(item, member, None)
        if inspect.isfunction(value):
            api[f"{name}.{member}"] = _parameters(value)[1:]
        elif isinstance(value, classmethod | staticmethod):
            api[f"{name}.{member}"] = _parameters(getattr(item, member))
        else:
            api[f"{name}.{member}"] = "attribute"
    # What another library's class brings depends on that library's version, so the base stands for its members.
    bases = {base for each in ours for base in each.__bases__}
    api[f"{name} (class)"] = {"bases": sorted(base.__name__ for base in bases if _is_public_base(base))}
    abstract = sorted(getattr(item, "__abstractmethods__", ()))
    if not any(member.startswith("_") for member in abstract):
        api[f"{name} (class)"]["abstract"] = abstract
    return api


def _needs_private_object(cls):
    """No user can call a constructor that requires an instance of a private class."""
    required = [each.annotation for each in inspect.signature(cls).parameters.values() if each.default is each.empty]
    ours = [kind for kind in required if inspect.isclass(kind) and _is_ours(kind)]
    return any(not any(kind in public.__mro__ for public in _public_classes()) for kind in ours)


def _is_public_base(base):
    if not _is_ours(base):
        return base.__module__ not in ("abc", "typing") and base is not object
    return base in _public_classes()


@functools.cache
def _public_classes():
    modules = _public_modules(importlib.import_module("geomnn"))
    return {item for module in modules for name in module.__all__ if inspect.isclass(item := getattr(module, name))}


_OPERATORS = ("__call__", "__getitem__", "__iter__", "__len__", "__add__", "__radd__", "__sub__", "__rsub__")
_OPERATORS += ("__mul__", "__rmul__", "__truediv__", "__neg__", "__pow__", "__matmul__", "__float__", "__bool__")


def _members(cls):
    """The public names that the class defines, annotates, assigns to ``self`` or registers with torch."""
    names = {*vars(cls), *inspect.get_annotations(cls), *_assigned(cls.__module__, cls.__name__)}
    # scikit-learn generates its set_*_request methods.
    names = {name for name in names if not re.fullmatch(r"set_\w+_request", name)}
    return {name for name in names if not name.startswith("_") or name in _OPERATORS}


@functools.cache
def _assigned(module, name):
    tree = ast.parse(inspect.getsource(sys.modules[module]))
    definitions = [node for node in ast.walk(tree) if isinstance(node, ast.ClassDef) and node.name == name]
    names = set()
    for node in (node for definition in definitions for node in ast.walk(definition)):
        match node:
            case ast.Attribute(ast.Name("self"), attribute, ast.Store()):
                names.add(attribute)
            case ast.Call(ast.Attribute(_, "register_buffer" | "register_parameter"), [ast.Constant(attribute), *_]):
                names.add(attribute)
    return names


def _parameters(function):
    """As a ``def`` would list them, with its ``/`` and ``*`` but without annotations."""
    listed = []
    for each in inspect.signature(function).parameters.values():
        if each.kind is each.KEYWORD_ONLY and not any(text.startswith("*") for text in listed):
            listed.append("*")
        stars = {each.VAR_POSITIONAL: "*", each.VAR_KEYWORD: "**"}.get(each.kind, "")
        listed.append(stars + each.name + ("" if each.default is each.empty else f"={_spelling(each.default)}"))
        if each.kind is each.POSITIONAL_ONLY:
            listed = [text for text in listed if text != "/"] + ["/"]
    return listed


def _spelling(default):
    return default.__name__ if inspect.isroutine(default) or inspect.isclass(default) else repr(default)


def _signature(listed):
    """The inverse of ``_parameters``. Each default comes back as its spelling."""
    parts = (text.partition("=") for text in listed)
    header = ", ".join(f"{name}={default!r}" if default else name for name, _, default in parts)
    return inspect.signature(eval(f"lambda {header}: None")).parameters


def _signature_breaks(released, current):
    if not isinstance(current, list):
        yield "can no longer be called"
        return
    old, new = _signature(released), _signature(current)
    kind = inspect.Parameter
    variadic = (kind.VAR_POSITIONAL, kind.VAR_KEYWORD)
    for position, (name, was) in enumerate(old.items()):
        now = new.get(name)
        if was.kind in variadic:
            if not any(each.kind is was.kind for each in new.values()):
                yield f"{was} is gone"
        elif now is None:
            yield f"the parameter {name} is gone"
        elif now.kind not in (was.kind, kind.POSITIONAL_OR_KEYWORD):
            yield f"{name} is now {now.kind.description}"
        elif was.kind is not kind.KEYWORD_ONLY and list(new).index(name) != position:
            yield f"{name} has moved"
        elif was.default is not kind.empty and now.default != was.default:
            yield f"the default of {name} is no longer {was.default}"
    for name, now in new.items():
        if name not in old and now.default is kind.empty and now.kind not in variadic:
            yield f"{name} is new and required"


def _describe_command(name, command):
    arguments = [each for each in command.params if isinstance(each, click.Argument)]
    api = {name: {"required flags": sorted(each.opts[0] for each in command.params if each.required)}}
    for each in command.params:
        # click 8.3 marks a missing default with a sentinel, where 8.2 has None, and False for a switch.
        is_switch = getattr(each, "is_flag", False)
        default = None if "UNSET" in repr(each.default) else each.default
        settings = {
            "type": "switch" if is_switch else each.type.name,
            "default": _spelling(bool(default) if is_switch else default),
        }
        if isinstance(each.type, click.Choice):
            settings["choices"] = [str(choice) for choice in each.type.choices]
        if isinstance(each.type, click.IntRange | click.FloatRange):
            settings["range"] = [each.type.min, each.type.max]
        if each.nargs != 1 or each.multiple:
            settings["values"] = "repeated" if each.multiple else each.nargs
        flags = [f"argument {arguments.index(each) + 1}"] if each in arguments else each.opts + each.secondary_opts
        api |= {f"{name} {flag}": settings for flag in flags}
    for subname, subcommand in getattr(command, "commands", {}).items():
        api |= _describe_command(f"{name} {subname}", subcommand)
    return api


def _setting_breaks(old, new):
    for key, was in old.items():
        now = new.get(key)
        if key in ("bases", "choices"):
            is_kept = set(was) <= set(now or ())
        elif key in ("abstract", "required flags"):
            is_kept = now is not None and set(now) <= set(was)
        else:
            is_kept = now == was
        if not is_kept:
            yield f"{key} changed from {was} to {now}"


if __name__ == "__main__":
    sys.path[:0] = sys.argv[1:]
    lines = [f"{json.dumps(name)}: {json.dumps(entry)}" for name, entry in describe().items()]
    SNAPSHOT.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
    print(f"wrote {len(lines)} entries of {Path(sys.modules['geomnn'].__file__).parent} to {SNAPSHOT}")
