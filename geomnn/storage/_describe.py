"""From a network to its description and its tensors."""

import contextlib
import math
from collections.abc import Container
from typing import Any

import numpy as np
from torch import Tensor, nn
from torch.nn.utils import parametrize

from .. import activations
from ._assembly import Parts, allowance_for, assemble
from ._files import Description, RefusalError, check_storable
from ._layout import layout_of
from ._table import CLASSES, FUNCTIONS, NAMES, USER_PREFIX

_HOOKS = ("_forward_pre_hooks", "_forward_hooks", "_backward_pre_hooks", "_backward_hooks")
_BOOKKEEPING = {*vars(nn.Module()), "_compiled_call_impl", "_is_torch_compile", "_stamp"}


def join(path: str, name: str) -> str:
    return f"{path}.{name}" if path else name


def place(path: str) -> str:
    """How a message names a module."""
    return path or "the network"


class Inventory:
    """A network's modules and tensors, each listed once, under the first path that leads to it.

    ``nodes`` describes the modules, each after those that it holds. Whatever would not load as it is, is refused.
    A registered class counts as the user's own if its name is among ``unregistered``.
    """

    def __init__(self, network: nn.Module, unregistered: Container[str] = ()) -> None:
        self._unregistered = unregistered
        self.modules: dict[str, nn.Module] = {}
        self.tensors: dict[str, Tensor] = {}
        self.nodes: dict[str, Description] = {}
        self._names: dict[int, str] = {}
        self._module(network, "")
        self._check_memory()
        self._check_changes()

    def description(self) -> Description:
        return {"modules": self.nodes, "tensors": {name: layout_of(tensor) for name, tensor in self.tensors.items()}}

    def _module(self, module: nn.Module, path: str) -> str:
        if id(module) not in self._names:
            self._names[id(module)], self.modules[path] = path, module
            name = _table_name(module)
            is_own = name is not None and name.startswith(USER_PREFIX) and type(module).__name__ in self._unregistered
            self.nodes[path] = self._node(path, None if is_own else name)
        return self._names[id(module)]

    def _node(self, path: str, name: str | None) -> Description:
        module = self.modules[path]
        parts = Parts.of(module)
        children = {key: self._module(child, join(path, key)) for key, child in parts.modules.items()}
        node = self._own(module, path) if name is None else self._known(module, path, name, parts)
        node = {**node, "training": module.training, "modules": children}
        return {key: value for key, value in node.items() if value != {}}

    def _known(self, module: nn.Module, path: str, name: str, parts: Parts) -> Description:
        tensors = {
            group: {key: self._tensor(tensor, join(path, key)) for key, tensor in getattr(parts, group).items()}
            for group in Parts._fields[1:]
        }
        try:
            arguments = CLASSES[name].read(module)
        except (AttributeError, TypeError) as error:
            if name.startswith(USER_PREFIX):
                raise RefusalError(
                    f"{place(path)} must keep each argument of its constructor in an attribute of that name: {error}"
                ) from error
            raise _changed(path, name, str(error)) from error
        return {"class": name, "arguments": self._values(arguments, path), **tensors}

    def _own(self, module: nn.Module, path: str) -> Description:
        """A subclass also records the arguments of its base, such as a curvature, to be compared."""
        state, arguments = self._values(module.state_dict(keep_vars=True), path), {}
        bases = (NAMES[cls] for cls in type(module).__mro__ if cls in NAMES)
        if base := next((name for name in bases if not name.startswith(USER_PREFIX)), None):
            with contextlib.suppress(AttributeError):
                entry = CLASSES[base]
                arguments = {key: value for key, value in entry.read(module).items() if key not in entry.derived}
        label = parametrize.type_before_parametrizations(module).__name__
        return {"own": label, "arguments": self._values(arguments, path), "state": state}

    def _tensor(self, tensor: Tensor, name: str) -> str:
        if id(tensor) not in self._names:
            check_storable(name, tensor)
            while name in self.tensors:
                name += "'"
            self._names[id(tensor)], self.tensors[name] = name, tensor
        return self._names[id(tensor)]

    def _values(self, values: dict[str, Any], path: str) -> Description:
        return {key: self._value(value, join(path, key)) for key, value in values.items()}

    def _value(self, value: Any, path: str) -> Any:
        """JSON's own values stand for themselves. Any other is a dict whose one key says what it is."""
        match value:
            case np.generic():
                return self._value(value.item(), path)
            case float() if not math.isfinite(value):
                return {"float": str(value)}
            case None | int() | float() | str():
                return value
            case list() | tuple():
                items = [self._value(item, f"{path}.{index}") for index, item in enumerate(value)]
                return items if isinstance(value, list) else {"tuple": items}
            case dict() if all(isinstance(key, str) for key in value):
                return {"dict": self._values(value, path)}
            case Tensor():
                return {"tensor": self._tensor(value, path)}
            case nn.Module():
                return {"module": self._module(value, path)}
            case activations.Activation(name=name):
                return {"activation": name} if value._is_built_in else {"own": f"Activation {name}"}
            case _ if callable(value):
                known_as = [name for name, function in FUNCTIONS.items() if function is value]
                return {"function": known_as[0]} if known_as else {"own": "function"}
        raise RefusalError(
            f"{path} is a {type(value).__name__}; a file holds tensors, numbers, strings, lists and dicts"
        )

    def _check_changes(self) -> None:
        """Inside the user's own module, whose code makes the same change again, a changed one is their own too."""
        allowance = allowance_for(self.tensors.values())
        inside_own = tuple(join(path, "") for path, node in self.nodes.items() if "own" in node)
        for path, node in list(self.nodes.items()):
            if "class" in node and (change := _change(self.modules[path], node["class"], allowance)):
                if not path.startswith(inside_own):
                    raise _changed(path, node["class"], change)
                self.nodes[path] = self._node(path, None)

    def _check_memory(self) -> None:
        owners: dict[int, str] = {}
        for name, tensor in self.tensors.items():
            trained = isinstance(tensor, nn.Parameter) and tensor.numel()
            if trained and (first := owners.setdefault(tensor.data_ptr(), name)) != name:
                raise RefusalError(
                    f"the parameters {first} and {name} are views of the same memory, and would load apart; "
                    "tie weights by giving both layers one Parameter"
                )


def _table_name(module: nn.Module) -> str | None:
    """None for the user's own: any other class, or a layer with a parametrization that geomnn did not put there."""
    chains: list[Any] = [module] if isinstance(module, parametrize.ParametrizationList) else []
    if parametrize.is_parametrized(module):
        chains = list(module.get_submodule("parametrizations").children())
    if any(type(step) not in NAMES for chain in chains for step in chain):
        return None
    return NAMES.get(parametrize.type_before_parametrizations(module))


def _change(module: nn.Module, name: str, allowance: int) -> str | None:
    """How the module differs from the one that loading would make."""
    if any(getattr(module, hooks) for hooks in _HOOKS):
        return "it has a hook"
    entry, parts = CLASSES[name], Parts.of(module)
    for key, tensor in (parts.parameters | parts.buffers | parts.transients).items():
        if type(tensor) not in (Tensor, nn.Parameter):
            return f"its {key} is a {type(tensor).__name__}"
    try:
        twin = assemble(entry, entry.read(module), parts, allowance)
    except (ValueError, TypeError, AttributeError, KeyError, RuntimeError) as error:
        return str(error)
    for key in sorted((vars(module).keys() | vars(twin).keys()) - _BOOKKEEPING - set(entry.derived)):
        if key not in vars(twin) and not (vars(module)[key] is None and getattr(twin, key, ...) is None):
            return f"it has an added attribute {key}"
        own, made = getattr(module, key, None), getattr(twin, key)
        if not _is_same(own, made):
            return f"its {key} is {own!r}, where its constructor gives {made!r}"
    return None


def _is_same(first: Any, second: Any) -> bool:
    if isinstance(first, Tensor | np.ndarray):
        alike = type(first) is type(second) and (first.shape, first.dtype) == (second.shape, second.dtype)
        return first is second or (alike and first.tolist() == second.tolist())
    return first is second or first == second


def _changed(path: str, name: str, change: str) -> RefusalError:
    return RefusalError(
        f"{place(path)} ({name}) was changed after it was made, and would load as something else: {change}. "
        "Undo the change, or make it in a subclass, which loads with into="
    )
