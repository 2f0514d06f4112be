"""The benchmarks' tables, in Markdown."""

from collections.abc import Iterable, Sequence


def line(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"


def heading(cells: Sequence[str]) -> str:
    return f"{line(cells)}\n|{'---|' * len(cells)}"


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Each row appears as soon as it is measured."""
    print(heading(header))
    for row in rows:
        print(line(row), flush=True)
