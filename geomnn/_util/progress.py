"""A progress bar: in a notebook's cell, or else on standard error."""

import html
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Report = Callable[[str, float], None]

# A notebook's server drops a cell's output if it comes too fast.
_SECONDS_BETWEEN_UPDATES = 0.1


@contextmanager
def progress_bar(shown: bool | Report) -> Iterator[Report]:
    """Yields ``report(stage, fraction of it done)``. The bar goes when the work ends. A function stands in for it."""
    if callable(shown):
        yield shown
        return
    if not shown:
        yield lambda stage, fraction: None
        return
    with _cell_bar() if _in_notebook() else _terminal_bar() as report:
        yield report


def _in_notebook() -> bool:
    """IPython's terminal has a shell too, but no kernel."""
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


@contextmanager
def _cell_bar() -> Iterator[Report]:
    """Plain HTML, so that it needs no widgets."""
    from IPython.display import HTML, DisplayHandle

    handle, last = DisplayHandle(), -_SECONDS_BETWEEN_UPDATES

    def report(stage: str, fraction: float) -> None:
        nonlocal last
        if time.monotonic() - last >= _SECONDS_BETWEEN_UPDATES:
            last = time.monotonic()
            handle.update(HTML(f'<progress value="{fraction:.3f}"></progress> {html.escape(stage)}'))

    handle.display(HTML("<progress></progress>"))
    try:
        yield report
    finally:
        handle.update(HTML(""))


@contextmanager
def _terminal_bar() -> Iterator[Report]:
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=1.0)
        yield lambda stage, fraction: bar.update(task, description=stage, completed=fraction)
