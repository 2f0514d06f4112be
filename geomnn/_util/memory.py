"""Reusing large arrays on the CPU, where torch has no cache of its own."""

import contextlib
import ctypes
import platform
from collections.abc import Iterator

# The options of mallopt(3), and the values that they reach by themselves in a process that has freed large arrays.
_TRIM_THRESHOLD, _MMAP_THRESHOLD, _MMAP_MAX = -1, -3, -4
_USUAL = {_TRIM_THRESHOLD: 64 << 20, _MMAP_THRESHOLD: 32 << 20, _MMAP_MAX: 65536}
_REUSING = {_TRIM_THRESHOLD: -1, _MMAP_MAX: 0}


@contextlib.contextmanager
def reusing_memory() -> Iterator[None]:
    """A context in which the process keeps the memory that it frees. It is given back at the end.

    glibc returns every array over 32 MiB to the system, which must clear and map each page again for the next one. That
    takes longer than the arithmetic on them.

    Use it only in a process that geomnn owns. The options of malloc are global and cannot be read, so what the context
    leaves behind are the usual values, and not those that it found.
    """
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    library = ctypes.CDLL(None)
    for option, value in _REUSING.items():
        library.mallopt(option, value)
    try:
        yield
    finally:
        for option, value in _USUAL.items():
            library.mallopt(option, value)
        library.malloc_trim(0)
