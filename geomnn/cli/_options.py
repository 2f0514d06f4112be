"""What several commands share: options, checks before the work, and the form of an error."""

import contextlib
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import click

from .. import activations
from .._catalogue import SETTINGS
from .._util.arguments import usable_device

POSITIVE = click.FloatRange(min=0, min_open=True)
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
_RADII = ", ".join(f"{name} {setting.radius:g}" for name, setting in SETTINGS.items())
RADIUS = click.option("--radius", type=POSITIVE, help=f"The geodesic radius of the ball.  [default: {_RADII}]")
SPACES = click.option(
    "--space",
    "spaces",
    multiple=True,
    type=click.Choice([*SETTINGS, *_ALIASES], case_sensitive=False),
    callback=lambda context, option, names: tuple(dict.fromkeys(_ALIASES.get(name, name) for name in names)),
    metavar=f"[{'|'.join(SETTINGS)}]",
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


ACTIVATIONS = several("--activation", "names", activations.NAMES, "tanh")


def target(default: str, *, unsuitable: str | None = None) -> Callable[[Any], Any]:
    listed = (f"{space}: {', '.join(n for n in s.targets if n != unsuitable)}" for space, s in SETTINGS.items())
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


def prepare(device: str, out: Path) -> None:
    """Fail before the work if the device cannot compute or the folder cannot be written."""
    usable_device(device)
    out.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=out).close()


@contextlib.contextmanager
def one_line() -> Iterator[None]:
    """End with one line in place of a traceback, for bad input and for what the machine cannot do."""
    try:
        yield
    except (ValueError, OSError, RuntimeError, MemoryError) as error:
        raise click.ClickException(" ".join(str(error).split()) or type(error).__name__) from error
