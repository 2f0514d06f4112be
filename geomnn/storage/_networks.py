"""Saving and loading networks."""

import os
from typing import Any

import torch
from torch import Tensor, nn

from .._util.arguments import Device
from ..nn import QuadratureNetwork
from ._atomic import FilePath
from ._describe import Inventory
from ._files import Description, Source, file_bytes, naming, read_description, read_file, write_file
from ._fill import Match
from ._rebuild import Saved, well_formed

_FORMAT: dict[str, Any] = {"kind": "network", "version": 1}


def save(net: nn.Module, path: FilePath, *, notes: dict[str, Any] | None = None) -> None:
    """Write a network, a layer or a manifold to a safetensors file.

    The write is atomic: if it fails, an earlier file of that name is left whole. Of a module or function that is your
    own, only the ``state_dict`` is written; see ``load``. A network that would load as something else is refused.

    Args:
        net: The torch module.
        path: The file to write.
        notes: Anything that JSON can hold, such as the names of classes. ``geomnn.storage.read_notes`` returns it.

    Example:
        >>> gm.save(gm.PoincareBall(3, curvature=-2.0), "ball.safetensors")
        >>> gm.load("ball.safetensors").dim
        3
    """
    net = _unwrapped("net", net)
    with naming("save", os.fspath(path)):
        contents = _contents(net, notes)
    write_file(path, *contents, **_FORMAT)


def load(path: FilePath, *, device: Device = None, into: nn.Module | None = None) -> Any:
    """Read a network that ``save`` wrote. No code in the file is run.

    Args:
        path: The file.
        device: Where to put it. The default is the CPU, or wherever ``into`` is.
        into: A model built as the saved one was, which is filled and returned. A network with a module, function or
            ``Activation`` of your own needs it, unless that is a manifold that you ``register``. A
            model that differs from the file is refused, and left as it was.

    Returns:
        The module, with the same dtypes, training mode and shared parts, and the same outputs to the last bit.

    Example:
        >>> net = gm.nn.HorosphericalNetwork(gm.PoincareBall(2), 8)
        >>> gm.save(net, "net.safetensors")
        >>> x = torch.tensor([[0.1, 0.2]])
        >>> torch.equal(gm.load("net.safetensors")(x), net(x))
        True
    """
    return _load(os.fspath(path), device, into)


def read_notes(path: FilePath) -> dict[str, Any]:
    """Read the ``notes`` that were saved with a network, without reading its weights.

    Args:
        path: A file that ``save`` wrote.

    Returns:
        The notes; an empty dict if there are none.

    Example:
        >>> gm.save(torch.nn.Linear(4, 2), "net.safetensors", notes={"classes": ["rest", "move"]})
        >>> gm.storage.read_notes("net.safetensors")
        {'classes': ['rest', 'move']}
    """
    return read_description(os.fspath(path), **_FORMAT).get("notes", {})


def to_bytes(net: nn.Module) -> bytes:
    """The contents of the file that ``save`` would write."""
    with naming("save", b""):
        return file_bytes(*_contents(_unwrapped("net", net), None), **_FORMAT)


def from_bytes(data: bytes, *, device: Device = None, into: nn.Module | None = None) -> Any:
    """``load``, from the contents of a file."""
    return _load(data, device, into)


def _contents(net: nn.Module, notes: dict[str, Any] | None) -> tuple[dict[str, Tensor], Description]:
    if not isinstance(notes, dict | None):
        raise TypeError(f"notes must be a dict, not {type(notes).__name__}")
    for network in _with_tables(net):
        network._refresh()
    inventory = Inventory(net)
    return inventory.tensors, {**inventory.description(), "notes": notes or {}}


def _load(source: Source, device: Device, into: nn.Module | None) -> nn.Module:
    device = None if device is None else torch.device(device)
    contents = read_file(source, **_FORMAT)
    with naming("load", source):
        if into is None:
            with well_formed():
                into = Saved(*contents).module("")
        else:
            with well_formed():
                saved = Saved(*contents)
                unregistered = {node["own"] for node in saved.nodes.values() if "own" in node}
            model = Inventory(_unwrapped("into", into), unregistered)
            with well_formed():
                match = Match(model, saved)
            match.fill()
        with well_formed():
            for network in _with_tables(into):
                network._stamp = network._take_stamp()
    return into if device is None else into.to(device)


def _with_tables(net: nn.Module) -> list[QuadratureNetwork]:
    """Their tables are brought up to date before a file is written, and so are trusted after it is read."""
    return [module for module in net.modules() if isinstance(module, QuadratureNetwork)]


def _unwrapped(name: str, net: Any) -> nn.Module:
    """The module inside the wrappers of ``torch.compile`` and ``DistributedDataParallel``."""
    if not isinstance(net, nn.Module):
        hint = "; pass its .network" if hasattr(net, "network") else ""
        raise TypeError(f"{name} must be a torch module, not {type(net).__name__}{hint}")
    if isinstance(net, nn.parallel.DistributedDataParallel):
        return _unwrapped(name, net.module)
    return _unwrapped(name, net._orig_mod) if "_orig_mod" in net._modules else net
