"""The folder to which a run writes its results, without losing those of an earlier run."""

import contextlib
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from ._atomic import FilePath, atomic_path
from ._lock import Lock, try_lock

RECORD = "scores.json"
"""The record of a training run. Under ``files`` it lists the run's other results, but for its checkpoint."""

CHECKPOINT = "checkpoint.safetensors"

_LOCK = ".geomnn.lock"
_EARLIER = re.compile(r"earlier-([0-9]+)")
# Somebody else's scores.json may list files too, and those must stay.
_RESULT = re.compile(r"(model|predictions|embedding|curve)\.\w+")


class OutputFolder:
    """A run first names its files with ``reserve``, and asks for each one's path with ``place`` when it writes it.

    The first ``place`` moves whatever has a reserved name to a new folder ``earlier-N``. So a run that fails before it
    has anything to write displaces nothing, and the results of two runs are never mixed.
    """

    def __init__(self, path: Path, inputs: Iterable[FilePath], note: Callable[[str], None]) -> None:
        self.path, self._note = path, note
        self._inputs = [Path(given) for given in inputs]
        self._reserved: list[str] = []
        self._ours: set[str] = set()
        self._earlier: Path | None = None

    def reserve(self, *names: str) -> None:
        """Fail now if a file of one of these names could not be written later."""
        for name in names:
            if (given := self._as_input(name)) is not None:
                raise ValueError(f"the results would overwrite {given}; choose another --out")
            if (self.path / name).is_dir():
                raise IsADirectoryError(f"cannot write {self.path / name}: it is a folder; choose another --out")
        self._reserved += names

    def adopt(self, name: str) -> None:
        """Take over an earlier run's file, such as a checkpoint to resume from. It stays, and may be overwritten."""
        self._ours.add(name)

    def place(self, name: str) -> Path:
        """The path at which to write, now that nothing of an earlier run is there."""
        self.reserve(name)
        names = [name for name in dict.fromkeys(self._reserved) if name not in self._ours]
        if RECORD in names:
            # The record goes last, so that a run after an interruption still finds the rest by it.
            names = [*self._recorded(), *(name for name in names if name != RECORD), RECORD]
        self._move_aside([name for name in dict.fromkeys(names) if self._is_earlier(name)])
        self._ours.update(self._reserved)
        self._reserved.clear()
        return self.path / name

    def _as_input(self, name: str) -> Path | None:
        return next((given for given in self._inputs if _is_same(given, self.path / name)), None)

    def _is_earlier(self, name: str) -> bool:
        path = self.path / name
        return name not in self._ours and os.path.lexists(path) and not path.is_dir() and not self._as_input(name)

    def _record(self) -> tuple[dict[str, Any], dict[str, list[str]]]:
        """The record that is here, and the parts of the path of each kind of its files."""
        try:
            record = json.loads((self.path / RECORD).read_bytes())
            return record, {kind: re.split(r"[/\\]", path) for kind, path in record["files"].items()}
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            return {}, {}

    def _recorded(self) -> list[str]:
        """The files of the training run whose record is here."""
        record, paths = self._record()
        return [*filter(_RESULT.fullmatch, (parts[-1] for parts in paths.values())), CHECKPOINT] if record else []

    def _point_record_to(self, folder: str, moved: list[str]) -> None:
        """A record of ours that stays must not name the new files that take the place of its own."""
        record, paths = self._record()
        *place, own_name = paths.get("scores", [""])
        names = {kind: parts[-1] for kind, parts in paths.items() if parts[:-1] == place and parts[-1] in moved}
        if own_name != RECORD or not names:
            return
        home = Path(record["files"]["scores"].removesuffix(RECORD))
        record["files"] |= {kind: str(home / folder / name) for kind, name in names.items()}
        with atomic_path(self.path / RECORD) as draft:
            draft.write_text(json.dumps(record, indent=2) + "\n", encoding="utf-8")

    def _move_aside(self, names: list[str]) -> None:
        if not names:
            return
        if self._earlier is None:
            numbers = [int(match[1]) for name in os.listdir(self.path) if (match := _EARLIER.fullmatch(name))]
            self._earlier = self.path / f"earlier-{max(numbers, default=0) + 1}"
            self._earlier.mkdir()
        for name in names:
            (self.path / name).rename(self._earlier / name)
        self._point_record_to(self._earlier.name, names)
        self._note(f"the earlier results were moved to {self._earlier}: {', '.join(names)}")


def _is_same(first: Path, second: Path) -> bool:
    return first.samefile(second) if first.exists() and second.exists() else first.resolve() == second.resolve()


@contextlib.contextmanager
def output_folder(path: FilePath, inputs: Iterable[FilePath], note: Callable[[str], None]) -> Iterator[OutputFolder]:
    """Make the folder and lock it against other runs. ``inputs`` are never moved; ``note`` is told of what is."""
    folder = Path(path)
    folder.mkdir(parents=True, exist_ok=True)
    with try_lock(folder / _LOCK) as lock:
        if lock is Lock.BUSY:
            raise BlockingIOError(f"another run is writing to {folder}; wait for it to end, or choose another --out")
        if lock is Lock.UNSUPPORTED:
            note(f"the file system of {folder} has no locks, so a second run at the same time would go unnoticed")
        yield OutputFolder(folder, inputs, note)
