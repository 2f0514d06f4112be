"""A file with a line of JSON for each finished run, from which interrupted work resumes."""

import json
from pathlib import Path
from typing import Any

Record = dict[str, Any]


class Journal:
    """A run is ``known_by`` these keys, the first of which starts its line. Without a path nothing is kept.

    Lines are only ever added. One that an interruption cut short is passed over, and its run is made again. Every line
    must hold a number under the key ``score``, or else the file is not that of the ``writer``.
    """

    def __init__(self, path: Path | None, known_by: tuple[str, ...], score: str, writer: str) -> None:
        self._path = path
        self._known_by = known_by
        self._records: dict[str, Record] = {}
        text = path.read_text(encoding="utf-8-sig", errors="replace") if path is not None and path.exists() else ""
        self._lead = "\n" if text and not text.endswith("\n") else ""
        start = f'{{"{known_by[0]}": "'
        for number, line in enumerate(map(str.strip, text.split("\n")), 1):
            try:
                record = json.loads(line)
                float(record[score])
                self._records[self._key(record)] = record
            except (KeyError, TypeError, ValueError) as error:
                if not (isinstance(error, json.JSONDecodeError) and start.startswith(line[: len(start)])):
                    raise ValueError(f"{path}, line {number} is no run of {writer}; use another file") from error

    def find(self, run: Record) -> Record | None:
        return self._records.get(self._key(run))

    def add(self, record: Record) -> Record:
        if self._path is not None:
            with self._path.open("a", encoding="utf-8") as file:
                file.write(f"{self._lead}{json.dumps(record)}\n")
        self._records[self._key(record)] = record
        self._lead = ""
        return record

    def _key(self, run: Record) -> str:
        return json.dumps([run[name] for name in self._known_by], sort_keys=True)
