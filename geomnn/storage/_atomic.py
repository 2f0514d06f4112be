"""Replacing a file in one step."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

FilePath = str | os.PathLike[str]


@contextlib.contextmanager
def atomic_path(path: FilePath) -> Iterator[Path]:
    """Yield a draft of the same name to write to, which becomes ``path`` only if the block succeeds.

    As with ``open(path, "w")``, a link is followed and an old file's permissions stay.
    """
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise OSError(f"cannot write {path}: it is a folder or a device; give the name of a file")
    try:
        # A folder of its own also catches whatever a writer leaves beside the draft.
        with tempfile.TemporaryDirectory(prefix=".draft-", dir=target.parent) as folder:
            draft = Path(folder, target.name)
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
