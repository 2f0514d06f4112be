"""The results file of ``geomnn reproduce``."""

from pathlib import Path

from .._util.journal import Journal
from .._util.journal import Record as Record


class Results(Journal):
    """A run is known by its row, its seed, its settings and a hash of its data."""

    def __init__(self, path: Path | None, score: str = "score") -> None:
        super().__init__(path, ("row", "seed", "settings", "data"), score, "geomnn reproduce")

    def latest_data(self, row: str) -> str | None:
        """The hash of the data on which this row was last run."""
        return next((record["data"] for record in reversed(self._records.values()) if record["row"] == row), None)
