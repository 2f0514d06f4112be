"""A lock that the operating system releases when its process ends, however it ends."""

import contextlib
import enum
import os
import sys
from collections.abc import Iterator
from pathlib import Path

# Windows cannot unlink an open file, but has this flag to remove it when it is closed.
_FLAGS = os.O_RDWR | os.O_CREAT | getattr(os, "O_TEMPORARY", 0)


class Lock(enum.Enum):
    HELD = enum.auto()
    BUSY = enum.auto()
    UNSUPPORTED = enum.auto()
    """The file system has no locks, so nothing is known of other processes."""


@contextlib.contextmanager
def try_lock(path: Path) -> Iterator[Lock]:
    """Lock the file ``path`` without waiting. It is made if need be, and removed at the end unless it is busy."""
    while True:
        descriptor = os.open(path, _FLAGS, 0o666)
        try:
            lock = _acquire(descriptor)
            if lock is Lock.HELD and not _is_at(descriptor, path):
                # Its last holder removed the file after we opened it.
                continue
            try:
                yield lock
            finally:
                if lock is not Lock.BUSY:
                    with contextlib.suppress(OSError):
                        path.unlink()
            return
        finally:
            os.close(descriptor)


def _acquire(descriptor: int) -> Lock:
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return Lock.BUSY
    except OSError:
        return Lock.UNSUPPORTED
    return Lock.HELD


def _is_at(descriptor: int, path: Path) -> bool:
    try:
        return os.path.samestat(os.fstat(descriptor), path.stat())
    except FileNotFoundError:
        return False
