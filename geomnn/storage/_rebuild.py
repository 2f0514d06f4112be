"""From a description and its tensors to a network, by calling nothing but what the table holds."""

import contextlib
from collections.abc import Iterator
from typing import Any

from torch import Tensor, nn

from .. import activations
from ._assembly import Parts, allowance_for, assemble
from ._describe import join, place
from ._files import Description, RefusalError
from ._layout import with_layout
from ._table import CLASSES, FUNCTIONS, USER_PREFIX

# Sharing lets a short description unfold into exponentially many paths, all of which torch walks.
_MOST_PATHS = 1_000_000


@contextlib.contextmanager
def well_formed() -> Iterator[None]:
    """Refuse a description that passes its checksum and still makes no sense."""
    try:
        yield
    except RefusalError:
        raise
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RuntimeError) as error:
        raise RefusalError(f"its description is invalid ({type(error).__name__}: {error})") from error


class Saved:
    """A file's tensors, and its modules, each built once and on demand. The network itself has the path ``""``."""

    def __init__(self, tensors: dict[str, Tensor], description: Description) -> None:
        self.nodes: dict[str, Description] = description["modules"]
        self.tensors = {name: with_layout(tensors.pop(name), layout) for name, layout in description["tensors"].items()}
        self._allowance = allowance_for(self.tensors.values())
        self._modules: dict[str, nn.Module] = {}
        self._paths: dict[nn.Module, int] = {}

    def module(self, path: str) -> nn.Module:
        if path not in self._modules:
            node = self.nodes[path]
            if "own" in node:
                raise _own(place(path), node["own"])
            entry = _look_up(CLASSES, node["class"], path)
            arguments = self.values(node.get("arguments", {}), path)
            children = {name: self.module(child) for name, child in node.get("modules", {}).items()}
            groups = [{key: self.tensors[name] for key, name in node.get(g, {}).items()} for g in Parts._fields[1:]]
            paths = 1 + sum(self._paths[child] for child in children.values())
            if paths > _MOST_PATHS:
                raise RefusalError(f"{place(path)} unfolds into more than {_MOST_PATHS:,} modules")
            module = assemble(entry, arguments, Parts(children, *groups), self._allowance)
            module.training = bool(node["training"])
            self._modules[path], self._paths[module] = module, paths
        return self._modules[path]

    def values(self, values: Description, path: str) -> dict[str, Any]:
        return {key: self._value(value, join(path, key)) for key, value in values.items()}

    def _value(self, value: Any, path: str) -> Any:
        match value:
            case None | int() | float() | str():
                return value
            case list():
                return [self._value(item, path) for item in value]
            case {"float": text}:
                return float(text)
            case {"tuple": items}:
                return tuple(self._value(items, path))
            case {"dict": values}:
                return self.values(values, path)
            case {"tensor": name}:
                return self.tensors[name]
            case {"module": name}:
                return self.module(name)
            case {"activation": name}:
                return _look_up({known: activations.get(known) for known in activations.NAMES}, name, path)
            case {"function": name}:
                return _look_up(FUNCTIONS, name, path)
            case {"own": label}:
                raise _own(path, label)
        raise ValueError(f"{path} is {value!r}")


def _look_up(table: dict[str, Any], name: str, path: str) -> Any:
    if name not in table and name.startswith(USER_PREFIX):
        raise RefusalError(
            f"{place(path)} is a {name.removeprefix(USER_PREFIX)}, which is not geomnn's; "
            "pass its class to geomnn.storage.register before you load the file"
        )
    if name not in table:
        raise RefusalError(f"{place(path)} is a {name}, which this geomnn does not know; a newer one may")
    return table[name]


def _own(where: str, label: str) -> RefusalError:
    return RefusalError(
        f"{where} is your own {label}, of which a file holds only the state_dict; "
        "build the model again, and call geomnn.load(path, into=model). A manifold can instead be given to "
        "geomnn.storage.register before it is saved"
    )
