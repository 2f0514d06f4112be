"""The options that say how a user's files are to be read. ``train``, ``predict`` and ``embed`` share them."""

import functools
from collections.abc import Callable
from typing import Any

import click

_NAMED_CHARACTERS = {"tab": "\t", r"\t": "\t", "space": " "}
_OPTIONS: dict[str, dict[str, Any]] = {
    "node_column": {"metavar": "COLUMN", "help": "The nodes' names.  [default: node, id or name; or the first]"},
    "delimiter": {"metavar": "CHARACTER", "help": "The tables' separator.  [default: any of , ; | and tab]"},
    "encoding": {"metavar": "NAME", "help": "The code page of tables that are not Unicode.  [default: cp1252]"},
    "decimal": {"type": click.Choice([".", ","]), "help": "The decimal mark.  [default: as the numbers show]"},
}


def reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options. ``command`` gets those that were given as ``reading``, a dict of keywords for the readers.

    The readers themselves refuse an option of graphs for matrices, and the reverse.
    """

    @functools.wraps(command)
    def collecting(*arguments: Any, **options: Any) -> None:
        reading = {name: value for name in _OPTIONS if (value := options.pop(name)) is not None}
        if reading.get("delimiter") in _NAMED_CHARACTERS:
            reading["delimiter"] = _NAMED_CHARACTERS[reading["delimiter"]]
        command(*arguments, reading=reading, **options)

    for name, settings in reversed(_OPTIONS.items()):
        collecting = click.option(f"--{name.replace('_', '-')}", **settings)(collecting)
    return collecting
