"""The state of a training run, in one file, from which it goes on as if it had not stopped."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from torch import Tensor, nn
from torch.optim import Optimizer

from ..storage import read_description, read_file, write_file

_KIND: dict[str, Any] = {"kind": "checkpoint", "version": 1}
DEFAULTS = {"defaults": 2}
"""Part of every run's description but those of release 0.1.0, which chose some features and models differently."""


def is_of_first_release(path: Path) -> bool:
    return path.exists() and not DEFAULTS.keys() & read_description(path, **_KIND)["run"].keys()


@dataclass(frozen=True)
class Checkpoint:
    """``run`` describes the data and the settings, in JSON's own types. To ``resume``, the file's must match.

    ``make_room`` is called before each write.
    """

    path: Path
    run: dict[str, Any]
    resume: bool = False
    make_room: Callable[[], object] = lambda: None

    def write(self, model: nn.Module, optimizer: Optimizer, best: dict[str, Tensor], curve: Sequence[Any]) -> None:
        parts = {"model": model.state_dict(), "best": best, **optimizer.state_dict()["state"]}
        tensors = {f"{part}/{name}": tensor for part, named in parts.items() for name, tensor in named.items()}
        self.make_room()
        write_file(self.path, tensors, {"run": self.run, "curve": [list(point) for point in curve]}, **_KIND)

    def restore(self, model: nn.Module, optimizer: Optimizer, best: dict[str, Tensor]) -> list[list[Any]]:
        """Put the saved state into all three, and return the learning curve: empty, with nothing to resume."""
        if not self.resume or not self.path.exists():
            return []
        tensors, description = read_file(self.path, **_KIND)
        if changed := [name for name, value in self.run.items() if description["run"].get(name) != value]:
            raise ValueError(f"{self.path} is of a run with other {' and '.join(changed)}, so it cannot be resumed")
        parts: dict[str, dict[str, Tensor]] = {}
        for key, tensor in tensors.items():
            part, _, name = key.partition("/")
            parts.setdefault(part, {})[name] = tensor
        model.load_state_dict(parts.pop("model"))
        best.update(parts.pop("best"))
        optimizer.load_state_dict(optimizer.state_dict() | {"state": {int(part): parts[part] for part in parts}})
        return description["curve"]
