"""Replacing a file in one step.

A draft lies in a folder of its own, which also catches whatever a writer leaves beside it. The writer locks a file of
the folder's name before it makes the folder, so a draft whose lock is free was left by a process that was killed.
"""

import contextlib
import os
import re
import secrets
import shutil
from collections.abc import Iterator
from pathlib import Path

from ._lock import Lock, try_lock

FilePath = str | os.PathLike[str]

_PREFIX = ".draft-"
_LOCK = re.compile(r"\.draft-[0-9a-f]{16}\.lock")
_FOLDER_WITHOUT_LOCK = re.compile(r"\.draft-[0-9a-z_]{8}")  # As geomnn 0.1.0 named them.


@contextlib.contextmanager
def atomic_path(path: FilePath) -> Iterator[Path]:
    """Yield a draft of the same name to write to, which becomes ``path`` only if the block succeeds.

    As with ``open(path, "w")``, a link is followed and an old file's permissions stay. The drafts that killed
    processes left in the same folder are removed.
    """
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise OSError(f"cannot write {path}: it is a folder or a device; give the name of a file")
    try:
        _remove_abandoned_drafts(target)
        with _draft_folder(target.parent) as folder:
            draft = folder / target.name
            draft.touch()
            if target.exists():
                shutil.copymode(target, draft)
            mode = draft.stat().st_mode
            yield draft
            with draft.open("r+b") as stream:
                os.fsync(stream.fileno())
            draft.chmod(mode)
            draft.replace(target)
    except OSError as error:
        if error.errno is None or not str(error.filename or target.parent).startswith(str(target.parent)):
            raise
        raise OSError(error.errno, error.strerror, os.fspath(path)) from error


@contextlib.contextmanager
def _draft_folder(parent: Path) -> Iterator[Path]:
    while True:
        folder = parent / f"{_PREFIX}{secrets.token_hex(8)}"
        with try_lock(folder.with_suffix(".lock")) as lock:
            if lock is Lock.BUSY:
                # Another save found the new file before we locked it, and is removing it.
                continue
            folder.mkdir(mode=0o700)
            try:
                yield folder
            finally:
                shutil.rmtree(folder, ignore_errors=True)
            return


def _remove_abandoned_drafts(target: Path) -> None:
    """What cannot be listed or removed, such as another user's draft, is no reason for a save to fail."""
    drafts = []
    with contextlib.suppress(OSError):
        drafts = [target.parent / name for name in os.listdir(target.parent) if name.startswith(_PREFIX)]
    for path in drafts:
        with contextlib.suppress(OSError):
            if _LOCK.fullmatch(path.name):
                _remove_if_free(path)
            elif _FOLDER_WITHOUT_LOCK.fullmatch(path.name) and (path / target.name).is_file():
                shutil.rmtree(path)


def _remove_if_free(lock_file: Path) -> None:
    with try_lock(lock_file) as lock:
        if lock is Lock.HELD:
            shutil.rmtree(lock_file.with_suffix(""), ignore_errors=True)
