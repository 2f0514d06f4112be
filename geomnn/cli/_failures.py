"""How a command fails."""

import contextlib
from collections.abc import Iterator

import click


@contextlib.contextmanager
def one_line() -> Iterator[None]:
    """End with one line in place of a traceback, for bad input and for what the machine cannot do."""
    try:
        yield
    except (ValueError, OSError, RuntimeError, MemoryError) as error:
        raise click.ClickException(" ".join(str(error).split()) or type(error).__name__) from error
