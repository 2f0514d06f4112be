"""The results file: a line of JSON for each finished run."""

import json
from pathlib import Path
from typing import Any

Record = dict[str, Any]

_KNOWN_BY = ("row", "seed", "settings", "data")


class Results:
    """A run is known by its row, its seed, its settings and a hash of its data. Without a path nothing is kept.

    Lines are only ever added. One that an interruption cut short is passed over, and its run is made again. Every line
    must hold a number under the key ``score``.
    """

    def __init__(self, path: Path | None, score: str = "score") -> None:
        self._path, self._records = path, {}
        text = path.read_text(encoding="utf-8-sig", errors="replace") if path is not None and path.exists() else ""
        self._lead = "\n" if text and not text.endswith("\n") else ""
        for number, line in enumerate(map(str.strip, text.split("\n")), 1):
            try:
                record = json.loads(line)
                float(record[score])
                self._records[_key(record)] = record
            except (KeyError, TypeError, ValueError) as error:
                if not (isinstance(error, json.JSONDecodeError) and '{"row": "'.startswith(line[:9])):
                    raise ValueError(
                        f"{path}, line {number} is no run of geomnn reproduce; use another file"
                    ) from error

    def find(self, run: Record) -> Record | None:
        return self._records.get(_key(run))

    def latest_data(self, row: str) -> str | None:
        """The hash of the data on which this row was last run."""
        return next((record["data"] for record in reversed(self._records.values()) if record["row"] == row), None)

    def add(self, record: Record) -> Record:
        if self._path is not None:
            with self._path.open("a", encoding="utf-8") as file:
                file.write(f"{self._lead}{json.dumps(record)}\n")
        self._records[_key(record)], self._lead = record, ""
        return record


def _key(run: Record) -> str:
    return json.dumps([run[name] for name in _KNOWN_BY], sort_keys=True)
