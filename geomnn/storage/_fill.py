"""Loading a file into a model that the user has built."""

from typing import Any

import torch
from torch import Tensor, nn

from ._assembly import Parts
from ._describe import Inventory, join, place
from ._files import Description, RefusalError
from ._rebuild import Saved
from ._table import CLASSES


class Match:
    """Each module and tensor of the model, with its counterpart in the file. Making it changes nothing."""

    def __init__(self, model: Inventory, saved: Saved) -> None:
        self._model, self._saved = model, saved
        self._tensors: dict[str, str] = {}
        self._owners: dict[str, str] = {}
        self._modules: dict[tuple[str, str], bool] = {}
        self._states: list[tuple[nn.Module, dict[str, Any]]] = []
        self._derived: list[tuple[nn.Module, str, nn.Module | None]] = []
        self._module("", "", "")

    def fill(self) -> None:
        """Tensors stay the same objects on the same devices, so an optimiser keeps them. All else is the file's."""
        for ours, theirs in self._tensors.items():
            tensor, source = self._model.tensors[ours], self._saved.tensors[theirs]
            if tensor.is_leaf:
                tensor.grad = None
                tensor.data = source.detach().to(tensor.device)
                tensor.requires_grad_(source.requires_grad)
        for module, state in self._states:
            versioned = module.state_dict()
            versioned.update(state)
            module.load_state_dict(versioned)
        for module, name, part in self._derived:
            setattr(module, name, None if part is None else part.to(next(module.buffers()).device))
        for (path, _), training in self._modules.items():
            self._model.modules[path].training = training

    def _module(self, ours: str, theirs: str, path: str) -> None:
        if (ours, theirs) in self._modules:
            return
        module, own, node = self._model.modules[ours], self._model.nodes[ours], self._saved.nodes[theirs]
        self._modules[ours, theirs] = bool(node["training"])
        if own.get("class") != node.get("class"):
            raise _differs(place(path), _label(own), _label(node))
        derived = CLASSES[own["class"]].derived if "class" in own else ()
        for group in ("modules", "arguments", "state", *Parts._fields[1:]):
            first, second = ({k: v for k, v in each.get(group, {}).items() if k not in derived} for each in (own, node))
            # The order of a Sequential's layers is part of what it computes.
            if first.keys() != second.keys() or (isinstance(module, nn.Sequential) and list(first) != list(second)):
                raise _differs(place(path), *(f"one with the {group} {list(each)}" for each in (first, second)))
            for key in first:
                compare = {"arguments": self._value, "modules": self._module, "state": self._state}.get(group)
                (compare or self._tensor)(first[key], second[key], join(path, key))
        if "state" in node:
            self._states.append((module, self._saved.values(node["state"], path)))
        for name in derived:
            if (part := node.get("modules", {}).get(name)) is not None or name in module._modules:
                self._derived.append((module, name, None if part is None else self._saved.module(part)))

    def _state(self, ours: Any, theirs: Any, path: str) -> None:
        """Extra state is whatever its module makes of it."""
        if not path.endswith("_extra_state"):
            self._value(ours, theirs, path, state=True)

    def _value(self, ours: Any, theirs: Any, path: str, *, state: bool = False) -> None:
        match ours, theirs:
            case {"module": first}, {"module": second}:
                self._module(first, second, path)
            case {"tensor": first}, {"tensor": second}:
                self._tensor(first, second, path)
                if not state:
                    _check_constant(self._model.tensors[first], self._saved.tensors[second], path)
            case _ if ours != theirs:
                raise _differs(path, ours, theirs)

    def _tensor(self, ours: str, theirs: str, path: str) -> None:
        tensor, source = self._model.tensors[ours], self._saved.tensors[theirs]
        if tensor.shape != source.shape:
            raise _differs(path, *(f"of shape {tuple(each.shape)}" for each in (tensor, source)))
        if self._tensors.setdefault(ours, theirs) != theirs:
            raise _differs(path, f"tied to {ours}", "apart from it")
        if isinstance(source, nn.Parameter) and self._owners.setdefault(theirs, ours) != ours:
            raise _differs(path, f"apart from {theirs}", "tied to it")


def _check_constant(ours: Tensor, theirs: Tensor, path: str) -> None:
    """A curvature that is given as a tensor, and that no optimiser can move, counts as a fixed one."""
    trained = isinstance(ours, nn.Parameter) or (ours.requires_grad and ours.is_leaf)
    if ours.ndim == 0 and not trained and not torch.equal(ours.cpu(), theirs):
        raise _differs(path, ours.item(), theirs.item())


def _label(node: Description) -> str:
    return f"a {node['class']}" if "class" in node else f"your own {node['own']}"


def _differs(where: str, ours: Any, theirs: Any) -> RefusalError:
    return RefusalError(f"{where} is {ours} in the model given as into=, but {theirs} in the file")
