"""How long the command takes to answer, over the time to import torch. Each runs in a new process."""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial

import torch

from .timing import timed

HEADER = ("command", "s", "over `import torch`", "target")
COMMANDS = ("--help", "train --help", "--version")
_ROUNDS = 3


def rows(device: torch.device) -> Iterator[tuple[str, ...]]:
    """The programs take turns, and the least time of each counts."""
    programs = [["-c", "import torch"], *(["-m", "geomnn", *command.split()] for command in COMMANDS)]
    runs = [partial(subprocess.run, [sys.executable, *words], capture_output=True, check=True) for words in programs]
    reference, *least = torch.tensor([[timed(run, device)[0] for run in runs] for _ in range(_ROUNDS)]).amin(0).tolist()
    for command, seconds in zip(COMMANDS, least, strict=True):
        yield f"`geomnn {command}`", f"{seconds:.2f}", f"{seconds / reference:.2f}", "0.33"
