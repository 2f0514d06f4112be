"""The studies behind ``geomnn figures``.

Each module has ``measure(device, report)``, which returns the rows of its CSV, and ``draw(rows)``, which makes the
figure from those rows alone.
"""

import csv
import importlib
import time
from typing import Any

from ..._util.progress import Report
from ...storage import OutputFolder, atomic_path


def make_figure(name: str, device: str, out: OutputFolder, report: Report) -> dict[str, Any]:
    """Run the study of this name, write its figure and its numbers into ``out``, and return where they are."""
    started = time.perf_counter()
    study = importlib.import_module(f".{name}", __name__)
    out.reserve(f"{name}.png", f"{name}.csv")
    rows = study.measure(device, report)
    figure, numbers = out.place(f"{name}.png"), out.place(f"{name}.csv")
    with atomic_path(numbers) as draft, draft.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows({key: _cell(value) for key, value in row.items()} for row in rows)
    with atomic_path(figure) as draft:
        study.draw(rows).savefig(draft, dpi=150, metadata={"Software": None})
    seconds = time.perf_counter() - started
    return {"name": name, "figure": str(figure), "numbers": str(numbers), "rows": len(rows), "seconds": seconds}


def _cell(value: Any) -> Any:
    return f"{value:.5g}" if isinstance(value, float) else value
