"""The options that say how a user's files are to be read. ``train``, ``predict`` and ``embed`` share them."""

import functools
from collections.abc import Callable
from typing import Any

import click

from ._choices import EDGE_LAYOUTS, LABEL_PLACES

_NAMED_CHARACTERS = {"tab": "\t", r"\t": "\t", "space": " "}
_OPTIONS: dict[str, dict[str, Any]] = {
    "node_column": {"metavar": "COLUMN", "help": "The nodes' names.  [default: node, id or name; or the first]"},
    "delimiter": {"metavar": "CHARACTER", "help": "The tables' separator.  [default: tab ; , | or spaces]"},
    "encoding": {"metavar": "NAME", "help": "The code page of tables that are not Unicode.  [default: cp1252]"},
    "header": {"default": None, "help": "Whether the table of nodes or labels has a header.  [default: as it shows]"},
    "edges_header": {"default": None, "help": "Whether the table of edges has one.  [default: as it shows]"},
    "edge_columns": {"metavar": "A,B", "help": "The ends of the edges.  [default: source,target; or the first two]"},
    "edge_layout": {
        "type": click.Choice(EDGE_LAYOUTS),
        "help": "An edge in each row or column, or an adjacency matrix.",
    },
    "array": {"metavar": "NAME", "help": "The edges or the matrices among the arrays of an .npz or .mat file."},
    "label_from": {"type": click.Choice(LABEL_PLACES), "help": "What gives the class of a file in a folder."},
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
        if "edge_columns" in reading:
            reading["edge_columns"] = [name.strip() for name in reading["edge_columns"].split(",")]
        command(*arguments, reading=reading, **options)

    for name, settings in reversed(_OPTIONS.items()):
        flag = name.replace("_", "-")
        flags = f"--{flag}/--no-{flag}" if name.endswith("header") else f"--{flag}"
        collecting = click.option(flags, **settings)(collecting)
    return collecting
