"""What several commands share: options, checks before the work, and the form of an error."""

import contextlib
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from . import _choices

if TYPE_CHECKING:
    from ..storage import OutputFolder

POSITIVE = click.FloatRange(min=0, min_open=True)
_KILLED_BY_SIGNAL = 128  # A shell adds the signal's number to this for the exit status.
_ALIASES = {
    "ball": "disk",
    "poincare": "disk",
    "spd2": "spd",
    "complexball": "complex-ball",
    "hpd2": "hpd",
    "siegel2": "siegel",
}

DEVICE = click.option("--device", default="cpu", show_default=True, help="A torch device, such as cuda.")
JSON = click.option("--json", "as_json", is_flag=True, help="Print JSON instead of a table.")
WEIGHTED = click.option(
    "--weighted/--unweighted",
    default=True,
    show_default=True,
    help="Whether each neuron has the factor exp(varrho . <x,u>). A large ball is easier without it.",
)
_RADII = ", ".join(f"{name} {radius:g}" for name, radius in _choices.RADII.items())
RADIUS = click.option("--radius", type=POSITIVE, help=f"The geodesic radius of the ball.  [default: {_RADII}]")
SPACES = click.option(
    "--space",
    "spaces",
    multiple=True,
    type=click.Choice([*_choices.RADII, *_ALIASES], case_sensitive=False),
    callback=lambda context, option, names: tuple(dict.fromkeys(_ALIASES.get(name, name) for name in names)),
    metavar=f"[{'|'.join(_choices.RADII)}]",
    help="The Poincaré disk, SPD(2), the complex hyperbolic plane, HPD(2) or Siegel(2).  [default: disk and spd]",
)


def several(flag: str, name: str, choices: tuple[str, ...], default: str) -> Callable[[Any], Any]:
    return click.option(
        flag,
        name,
        multiple=True,
        type=click.Choice([*choices, "all"], case_sensitive=False),
        callback=lambda context, option, given: choices if "all" in given else tuple(dict.fromkeys(given)),
        default=[default],
        show_default=True,
        help="May be repeated.",
    )


ACTIVATIONS = several("--activation", "names", _choices.ACTIVATIONS, "tanh")


def target(default: str, *, unsuitable: str | None = None) -> Callable[[Any], Any]:
    listed = (
        f"{space}: {', '.join(name for name in names if name != unsuitable)}"
        for space, names in _choices.TARGETS.items()
    )
    return click.option(
        "--target",
        default=default,
        show_default=True,
        metavar="NAME|MODULE:FUNCTION",
        help="; ".join(listed) + ". Your own function needs --space.",
    )


def folder(default: str, contents: str) -> Callable[[Any], Any]:
    kind = click.Path(file_okay=False, path_type=Path)
    return click.option("--out", type=kind, default=default, show_default=True, help=f"The folder for {contents}.")


def path_option(flag: str, text: str, *, required: bool = False) -> Callable[[Any], Any]:
    return click.option(flag, type=click.Path(path_type=Path), required=required, help=text)


def print_files(files: dict[str, str]) -> None:
    click.echo("\n".join(["", *(f"{kind.capitalize()}: {path}" for kind, path in files.items())]))


def note(text: str) -> None:
    click.echo(f"Note: {text}", err=True)


@contextlib.contextmanager
def writing_to(out: Path, device: str, *inputs: Path | None) -> Iterator["OutputFolder"]:
    """Hold ``--out`` for this run. Fail before the work if the device cannot compute or the folder cannot be had."""
    from .._util.arguments import usable_device
    from ..storage import output_folder

    usable_device(device)
    with output_folder(out, [path for path in inputs if path is not None], note) as held:
        yield held


@contextlib.contextmanager
def unwinding_on_termination() -> Iterator[None]:
    """Let a run that a scheduler or torchrun ends remove its lock file and its draft."""
    if threading.current_thread() is not threading.main_thread() or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(_KILLED_BY_SIGNAL + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


@contextlib.contextmanager
def one_line() -> Iterator[None]:
    """End with one line in place of a traceback, for bad input and for what the machine cannot do."""
    try:
        yield
    except (ValueError, OSError, RuntimeError, MemoryError) as error:
        raise click.ClickException(" ".join(str(error).split()) or type(error).__name__) from error
